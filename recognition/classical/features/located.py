"""A face as the locator finds it, with the steps of its alignment."""

from dataclasses import dataclass

import numpy as np

from recognition.classical.alignment.trimmed_icp import Alignment
from recognition.classical.detection.hypotheses import Hypotheses
from recognition.classical.features.surface import Surface
from recognition.classical.geometry.range_image import RangeImage


@dataclass(frozen=True, eq=False)
class Candidate:
    """A coarse pose whose patch correlates with its resynthesis. Poses take head axes to view axes."""

    image: RangeImage
    hypotheses: Hypotheses
    rotation: np.ndarray
    nose_mm: np.ndarray
    features: np.ndarray
    """For the classifier's gate."""


@dataclass(frozen=True, eq=False)
class Located:
    coarse: Candidate
    fine: Alignment
    surface: Surface
    detail_mm: np.ndarray
    """On FRONT: the surface's difference from the reference, without its finest and coarsest parts."""
    features: np.ndarray
    """For the classifier's verifier."""

    @property
    def in_camera(self) -> tuple[np.ndarray, np.ndarray]:
        """The rotation and the nose tip."""
        return self.coarse.image.in_camera(self.fine.rotation, self.fine.translation_mm)
