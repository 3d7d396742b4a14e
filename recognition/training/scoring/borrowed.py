"""What the shipped scorer knows of real faces, for another 3DMM that has no real people to calibrate on.

Without it the scorer would take rendered faces' small errors for granted, and name far too many strangers.
"""

from dataclasses import astuple, replace

import numpy as np
from scipy.spatial import KDTree

from recognition.models.bundle import SHIPPED
from recognition.morphable.sites import Sites
from recognition.scoring.files import load_error_model, load_plda
from recognition.scoring.thresholds import Thresholds
from recognition.training.scoring.real_faces import RealFaces

_NEIGHBOURS = 3


def borrowed_real_faces(sites: Sites) -> RealFaces:
    """Interpolated from the nearest shipped sites. The shipped mean face stands in for the real people's."""
    shipped, (extra, plda, *_) = load_error_model(SHIPPED)[0], load_plda(SHIPPED)
    distances_mm, nearest = KDTree(shipped.places_mm).query(sites.places_mm, _NEIGHBOURS)
    blend = np.zeros((len(sites), len(shipped)), np.float32)
    np.put_along_axis(blend, nearest, (distances_mm + 0.5) ** -2, axis=1)
    blend /= blend.sum(axis=1, keepdims=True)
    mean_mm = blend @ (shipped.places_mm + plda.mean_mm[:, None] * shipped.normals)
    constant, per_expression = (blend @ each for each in (extra.constant_mm, extra.per_expression))
    heights_mm = np.einsum("pd,pd->p", mean_mm - sites.places_mm, sites.normals)
    return RealFaces(heights_mm, replace(extra, constant_mm=constant, per_expression=per_expression))


def no_laxer_than_shipped(thresholds: Thresholds) -> Thresholds:
    """A few people of the model's own kind are more easily told apart than real ones."""
    return Thresholds(*map(max, astuple(thresholds), astuple(load_plda(SHIPPED)[2])))
