from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.morphable.head import load_head
from recognition.scoring.files import load_error_model, load_plda
from recognition.scoring.thresholds import Thresholds
from recognition.training.__main__ import main
from recognition.training.face_model.imported import imported_arrays
from recognition.training.recipe import Recipe
from recognition.training.scoring.borrowed import borrowed_real_faces, no_laxer_than_shipped
from sensors.errors import DepthFaceError
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.noise import SENSORS
from sensors.simulated.subjects import Subject


@pytest.fixture(scope="module")
def heads():
    return HeadModel.load(SHIPPED.path(Part.FACE_MODEL))


def save_mask(path, heads, expression_modes=12, axes=(0, 1, 2)):
    """Like BFM: the front of the head alone, elsewhere in space, with nameless principal components."""
    triangles = heads.triangles[(heads.mean_mm[heads.triangles, 2] > -120).all(axis=1)]
    kept, renumbered = np.unique(triangles, return_inverse=True)
    units = heads.expression_basis[:, kept]
    mixes = np.linalg.svd(units.reshape(len(units), -1), full_matrices=False)[0].T[:expression_modes]
    np.savez(
        path,
        mean=heads.mean_mm[kept][:, axes] + (3, -20, 130),
        identity=-heads.identity_basis[:40, kept],
        expression=np.tensordot(mixes, units, 1),
        expression_names=np.array([f"mode{index}" for index in range(expression_modes)], str),
        triangles=renumbered.reshape(-1, 3),
    )
    return path


def test_another_topology_gives_a_bundle_that_fits_faces(tmp_path, heads):
    options = ["--face-model", save_mask(tmp_path / "mask.npz", heads), "--budget", 0.0002, "--device", "cpu"]
    command = ["face-model", "detector", "net-n", "--work", str(tmp_path / "work"), *map(str, options)]
    assert "--models a new folder" in CliRunner().invoke(main, command).output
    result = CliRunner().invoke(main, [*command, "--models", str(tmp_path / "b")], catch_exceptions=False)
    assert result.exit_code == 0, result.output

    bundle = ModelBundle(tmp_path / "b")
    reconstructor, shipped = (
        Recipe(one.folder, tmp_path, None, 0, torch.device("cpu"), 1).reconstructor()
        for one in (bundle, SHIPPED)
    )
    assert reconstructor.model.shape_modes == len(load_head(bundle).shape_basis) == 40
    frame = Subject(heads, 18, 0).sit(SENSORS["azure-kinect"], 600, "neutral", 0).frame
    fits = [one.search(frame)[0] for one in (reconstructor, shipped)]
    # Its modes are the shipped ones reversed.
    for shapes in ([fit.beliefs.shape for fit in fits], [fit.parameters.coefficients for fit in fits]):
        assert np.corrcoef(*(shape[:15] for shape in shapes))[0, 1] < -0.7


@pytest.mark.parametrize("expression_modes", [12, 0])
def test_nameless_expressions_become_named_units(tmp_path, heads, expression_modes):
    other = HeadModel.from_arrays(
        imported_arrays(save_mask(tmp_path / "a.npz", heads, expression_modes), 300)
    )
    drops_mm = [model.expression_offsets_mm({"jawOpen": 1})[:, 1].min() for model in (other, heads)]
    assert drops_mm[0] == pytest.approx(drops_mm[1], rel=0.25)


def test_what_is_borrowed_for_the_shipped_sites_is_the_shipped_calibration():
    (sites, _), (extra, plda, thresholds) = load_error_model(SHIPPED), load_plda(SHIPPED)
    borrowed = borrowed_real_faces(sites)
    assert np.abs(borrowed.mean_mm - plda.mean_mm).mean() < 0.1
    assert np.square(borrowed.extra.constant_mm).sum() == pytest.approx(
        np.square(extra.constant_mm).sum(), rel=0.1
    )
    strict = Thresholds(99, 99, 99, 99)
    lax = replace(strict, still_offset=-99)
    assert no_laxer_than_shipped(lax) == replace(strict, still_offset=thresholds.still_offset)


def test_a_model_in_other_axes_is_refused(tmp_path, heads):
    with pytest.raises(DepthFaceError, match=r"toward \+z with y up"):
        imported_arrays(save_mask(tmp_path / "a.npz", heads, axes=(0, 2, 1)), 300)
