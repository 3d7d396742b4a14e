from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import nnls

from recognition.deep.crop import CROP, crop_faces
from recognition.deep.fitting import Surface, solve_with_bounds
from recognition.deep.parameters import FaceParameters
from recognition.deep.settings import FITTING
from recognition.deep.stages.hha import hha
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.morphable.pen import PEN
from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA, turn
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics
from sensors.simulated.scenery.solids import blob
from tests.benchmarks.rendered.reconstruction import angle_deg, pen_of
from tests.sensors.test_geometry import WARPED

LENS = Intrinsics.centred(320, 320, 600)


def cropped(meshes, lens, centre):
    depth = np.rint(render(meshes, lens).depth_mm * 20).astype(np.uint16)
    return crop_faces(DepthFrame(depth, lens, 0.05), [np.array(centre, float)])


def random_shape(seed):
    return torch.randn(1, 199, generator=torch.Generator().manual_seed(seed)).numpy()


def posed(rotation, translation_mm):
    return FaceParameters(
        np.zeros((1, FITTING.shape_modes + 29), np.float32),
        np.float32([rotation]),
        np.float32([translation_mm]),
    )


def test_the_model_has_the_papers_modes_and_all_files_fit_in_25_mb(recognizer):
    assert recognizer.model.modes.shape[:2] == (199 + 29, 3)
    assert len(set(recognizer.model.expression_names)) == 29
    assert sum(path.stat().st_size for path in SHIPPED.folder.iterdir()) <= 25e6


def test_a_crop_does_not_depend_on_lens_or_place_in_the_image():
    reliefs = []
    for lens, direction in ((LENS, (0, 0, 1)), (WARPED, (-0.48, -0.36, 0.8))):
        centre = 700 * np.array(direction)
        reliefs.append(cropped([blob(centre, (90, 90, 90), steps=60)], lens, centre).relief_mm[0])
    assert (reliefs[0][64, 64], reliefs[0][0, 0]) == pytest.approx((-90, CROP.depth_mm), abs=0.2)
    np.testing.assert_allclose(reliefs[0][40:88, 40:88], reliefs[1][40:88, 40:88], atol=0.2)


def test_hha_encodes_nearness_height_and_angle_to_gravity():
    # A ramp that recedes upward at 45 degrees, so its normal is 45 degrees from up.
    relief = -2.0 * (torch.arange(128) - 63.5)[None, :, None].repeat(1, 1, 128)
    relief[0, :4, :4] = CROP.depth_mm
    disparity, height, angle = hha(relief, torch.tensor([700.0]))[0]
    assert disparity[90, 64] - disparity[40, 64] > 0.25
    assert height[40, 64] - height[90, 64] == pytest.approx(100 / 256, abs=0.01)
    assert angle[64, 64] * 180 == pytest.approx(45, abs=0.5)
    assert disparity[0, 0] == height[0, 0] == angle[0, 0] == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_pen_image_is_what_a_z_buffer_gives(recognizer, seed):
    vertices, far = recognizer.model.neutral_mm(random_shape(seed)), 1e5
    mesh = Mesh(vertices[0].T.astype(float), recognizer.model.triangles).moved(FACING_CAMERA, (0, 0, far))
    depth = render([mesh], Intrinsics.centred(PEN.size, PEN.size, far * PEN.size / PEN.width_mm)).depth_mm
    pen = pen_of(recognizer, random_shape(seed))
    both = (pen > 0) & (depth > 0)
    assert both.sum() > 0.96 * ((pen > 0) | (depth > 0)).sum()
    assert np.median(np.abs(pen - (far - depth + PEN.floor_mm))[both]) < 0.15


@pytest.mark.parametrize("covered", [False, True])
def test_refinement_recovers_the_pose_from_a_rough_start(recognizer, covered):
    model, truth, rotation = recognizer.model, random_shape(5) * 0.7, FACING_CAMERA @ turn(20, -8, 5)
    meshes = [Mesh(model.neutral_mm(truth)[0].T, model.triangles).moved(rotation, (0, 0, 680))]
    meshes += [blob((-50, -50, 660), (30, 40, 8))] * covered
    surface = Surface.of(cropped(meshes, LENS, (0, 0, 700)), np.ones((1, 128, 128)))
    start = posed(FACING_CAMERA @ turn(15, -4, 2), (2, -2, -17))
    fit, _ = recognizer.reconstructor.refine(surface, start, FITTING.cold_steps * 2)
    shape, expression = np.split(fit.coefficients, [FITTING.shape_modes], axis=1)
    neutral_mm = recognizer.reconstructor.model.neutral_mm(shape)
    arguments = *vars(surface).values(), fit.rotation, fit.translation_mm, neutral_mm, expression
    comparison = recognizer.reconstructor.runtime.run(Part.COMPARE, *arguments, model.modes[199:])[1][0]
    gap_mm, residual_mm, visibility, measured, skin = comparison
    assert angle_deg(fit.rotation[0], rotation) < 2
    assert np.corrcoef(shape, truth[:, : FITTING.shape_modes])[0, 1] > 0.5
    assert np.median(np.abs(residual_mm[skin > 0])) < 0.4
    assert (np.mean(visibility * measured * gap_mm > 12) > 0.05) == covered


def test_the_fit_ignores_whatever_is_not_skin(recognizer):
    face = Mesh(recognizer.model.neutral_mm(random_shape(2))[0].T, recognizer.model.triangles)
    crops, start = (
        cropped([face.moved(FACING_CAMERA, (0, 0, 680))], LENS, (0, 0, 700)),
        posed(FACING_CAMERA, (0, 0, -20)),
    )
    rows = np.indices((1, 128, 128))[1]
    swollen = replace(crops, relief_mm=crops.relief_mm - 3 * (rows > 76) * (crops.relief_mm < CROP.depth_mm))

    def change(skin):
        one, other = (
            recognizer.reconstructor.refine(Surface.of(each, skin), start, FITTING.cold_steps)[0]
            for each in (crops, swollen)
        )
        return np.linalg.norm(one.coefficients - other.coefficients)

    assert change(rows < 70) < 0.05 * change(rows >= 0)


def test_the_bounded_solver_agrees_with_non_negative_least_squares():
    rng = np.random.default_rng(0)
    rows, wanted = rng.normal(size=(400, 40)), rng.normal(size=400)
    # A free unknown is the difference of two that are not negative.
    split = nnls(np.hstack([-rows[:, :11], rows]), wanted)[0]
    target = rows.T @ (wanted - 0.3 * rows[:, 11:].sum(axis=1))
    solved = solve_with_bounds(*map(np.float32, (rows.T @ rows, target, np.full(29, -0.3))))
    np.testing.assert_allclose(solved, np.r_[split[11:22] - split[:11], split[22:] - 0.3], atol=1e-4)


def test_a_crop_beside_the_image_is_empty():
    crops = crop_faces(DepthFrame(np.full((320, 320), 700, np.uint16), LENS), [np.array([-600.0, 0, 700])])
    assert (crops.relief_mm == CROP.depth_mm).all()
