from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import nnls

from recognition.deep.crop import CROP, crop_faces
from recognition.deep.fitting import solve_with_bounds
from recognition.deep.hha import hha
from recognition.deep.networks.net_n import FaceParameters
from recognition.deep.settings import FITTING
from recognition.models.bundle import SHIPPED
from recognition.morphable.pen import PEN
from sensors.geometry.pose import FACING_CAMERA, line_of_sight, turn
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics
from sensors.simulated.scenery.solids import blob
from tests.benchmarks.rendered.reconstruction import angle_deg
from tests.sensors.test_geometry import WARPED

LENS = Intrinsics.centred(320, 320, 600)


def cropped(mesh, lens, centre):
    return crop_faces(torch.from_numpy(render([mesh], lens).depth_mm), lens, np.array([centre], float))


def random_shape(seed):
    return torch.randn(1, 199, generator=torch.Generator().manual_seed(seed))


def test_the_model_has_the_papers_modes_and_all_files_fit_in_25_mb(recognizer):
    assert recognizer.stages.model.basis.shape[1:] == (3, 199 + 29)
    assert len(set(recognizer.stages.model.expression_names)) == 29
    assert sum(path.stat().st_size for path in SHIPPED.folder.iterdir()) <= 25e6


def test_a_crop_does_not_depend_on_lens_or_place_in_the_image():
    reliefs = []
    for lens, direction in ((LENS, (0, 0, 1)), (WARPED, (-0.48, -0.36, 0.8))):
        centre = 700 * np.array(direction)
        reliefs.append(cropped(blob(centre, (90, 90, 90), steps=60), lens, centre).relief_mm[0])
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
    vertices, far = recognizer.stages.model.vertices_mm(random_shape(seed)), 1e5
    mesh = Mesh(vertices[0].double().numpy(), recognizer.stages.model.triangles).moved(
        FACING_CAMERA, (0, 0, far)
    )
    depth = render([mesh], Intrinsics.centred(PEN.size, PEN.size, far * PEN.size / PEN.width_mm)).depth_mm
    pen = recognizer.stages.normalizer(vertices)[0].numpy()
    both = (pen > 0) & (depth > 0)
    assert both.sum() > 0.96 * ((pen > 0) | (depth > 0)).sum()
    assert np.median(np.abs(pen - (far - depth + PEN.floor_mm))[both]) < 0.15


@pytest.mark.parametrize("covered", [False, True])
def test_refinement_recovers_the_pose_from_a_rough_start(recognizer, covered):
    model = recognizer.stages.model
    truth = torch.nn.functional.pad(random_shape(5) * 0.7, (0, 29))
    rotation = FACING_CAMERA @ turn(20, -8, 5)
    meshes = [Mesh(model.vertices_mm(truth)[0].numpy(), model.triangles).moved(rotation, (0, 0, 680))]
    meshes += [blob((-50, -50, 660), (30, 40, 8))] * covered
    crops = crop_faces(torch.from_numpy(render(meshes, LENS).depth_mm), LENS, np.array([[0, 0, 700.0]]))
    rough = torch.tensor(FACING_CAMERA @ turn(15, -4, 2)).float()[None]
    start = FaceParameters(torch.zeros(1, 228), rough, torch.tensor([[2.0, -2, -17]]))
    refiner, all_skin = recognizer.stages.reconstructor.refiner, torch.full((1, 64, 64), 9.0)
    surface = refiner.surface(crops, all_skin)
    fit = refiner(surface, start, FITTING.cold_steps * 2)
    vertices = model.vertices_mm(fit.coefficients).mT
    seen = refiner.compare(surface, fit, vertices, model.normals(vertices, vertices.shape[2]))
    assert angle_deg(fit.rotation[0].numpy(), rotation) < 2
    assert torch.cosine_similarity(fit.coefficients, truth) > 0.5
    assert seen.residual_mm[seen.skin > 0].abs().median() < 0.4
    assert ((seen.visibility * seen.measured * seen.gap_mm > 12).float().mean() > 0.05) == covered


def test_the_fit_ignores_whatever_is_not_skin(recognizer):
    model, refiner = recognizer.stages.model, recognizer.stages.reconstructor.refiner
    face = Mesh(model.vertices_mm(random_shape(2))[0].numpy(), model.triangles).moved(
        FACING_CAMERA, (0, 0, 680)
    )
    crops = crop_faces(torch.from_numpy(render([face], LENS).depth_mm), LENS, np.array([[0, 0, 700.0]]))
    start = FaceParameters(
        torch.zeros(1, 228), torch.tensor(FACING_CAMERA).float()[None], torch.tensor([[0, 0, -20.0]])
    )
    swollen = replace(
        crops,
        relief_mm=crops.relief_mm
        - 3.0 * (torch.arange(128) > 76)[:, None] * (crops.relief_mm < CROP.depth_mm),
    )
    upper_face = torch.where(torch.arange(64) < 35, 9.0, -9.0)[None, :, None].expand(1, 64, 64)

    def change(skin_logits):
        one, other = (
            refiner(refiner.surface(each, skin_logits), start, FITTING.cold_steps)
            for each in (crops, swollen)
        )
        return (one.coefficients - other.coefficients).norm()

    assert change(upper_face) < 0.05 * change(upper_face.abs())


def test_the_bounded_solver_agrees_with_non_negative_least_squares():
    rng = np.random.default_rng(0)
    rows, wanted = rng.normal(size=(400, 40)), rng.normal(size=400)
    # A free unknown is the difference of two that are not negative.
    split = nnls(np.hstack([-rows[:, :11], rows]), wanted)[0]
    lower, least = torch.linalg.cholesky(torch.tensor(rows.T @ rows)), torch.full((1, 29, 1), -0.3).double()
    target = torch.tensor(rows.T @ (wanted - 0.3 * rows[:, 11:].sum(axis=1)))
    solved = solve_with_bounds(lower[None], target[None, :, None], least)
    np.testing.assert_allclose(solved[0], np.r_[split[11:22] - split[:11], split[22:] - 0.3], atol=1e-4)


def test_the_crops_camera_is_the_one_that_poses_are_told_from():
    centre = np.array([-300.0, 200, 700])
    crops = crop_faces(torch.zeros(320, 320), LENS, centre[None])
    np.testing.assert_allclose(crops.to_camera[0], line_of_sight(centre), atol=1e-6)
