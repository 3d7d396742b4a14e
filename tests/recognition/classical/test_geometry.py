import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from recognition.classical.alignment import trimmed_icp
from recognition.classical.alignment.trimmed_icp import TrimmedIcp
from recognition.classical.detection.curvature import PEAK, PIT, Curvature
from recognition.classical.detection.hypotheses import hypotheses
from recognition.classical.geometry.range_image import MIDDLE, PIXEL_MM, SIZE, RangeImage, despeckled_mm
from sensors.frame import DepthFrame
from sensors.geometry.pose import turn
from sensors.lens import Intrinsics

X, Y = np.meshgrid(*[(np.arange(SIZE) - MIDDLE) * PIXEL_MM * sign for sign in (1, -1)])
INNER = np.hypot(X, Y) < 30


def bump(x, y, height, width=9, across=X, up=Y):
    return height * np.exp(-((across - x) ** 2 + (up - y) ** 2) / (2 * width**2))


def ball(radius):
    return np.sqrt(np.maximum(radius**2 - X**2 - Y**2, 0))


SADDLE_STRETCH = 1 + (X**2 + Y**2) / 40**2


@pytest.mark.parametrize(
    ("height", "mean", "gaussian", "region"),
    [
        (0.3 * X - 0.5 * Y, 0, 0, 0),
        (ball(50), 1 / 50, 1 / 50**2, PEAK),
        (-ball(60), -1 / 60, 1 / 60**2, PIT),
        (np.sqrt(np.maximum(50**2 - (0.6 * X + 0.8 * Y) ** 2, 0)), 1 / 100, 0, 0),
        (X * Y / 40, X * Y / 40**3 / SADDLE_STRETCH**1.5, -1 / (40 * SADDLE_STRETCH) ** 2, 0),
    ],
    ids=["plane", "ball", "bowl", "cylinder", "saddle"],
)
def test_curvature_of_analytic_surfaces(height, mean, gaussian, region):
    curvature = Curvature.of(height.astype(np.float32), PIXEL_MM)
    assert np.abs(curvature.mean_per_mm - mean)[INNER].max() < 1e-4
    assert np.abs(curvature.gaussian_per_mm2 - gaussian)[INNER].max() < 3e-6
    assert (curvature.regions[INNER] == region).all()


def test_a_region_of_one_pixel_is_no_landmark():
    height = bump(20, 0, 8)
    height[10, 10] += 0.5
    assert Curvature.of(height.astype(np.float32), PIXEL_MM).extrema(PEAK, 6).tolist() == [
        [MIDDLE + 10, MIDDLE]
    ]


def landmarks_mm(*pits):
    height = bump(0, 0, 20) - 20 + sum(bump(x, y, -8) for x, y in pits)
    image = RangeImage(
        height.astype(np.float32), np.ones((SIZE, SIZE), bool), np.array([0, 0, 1e5]), np.eye(3)
    )
    return (hypotheses(image).landmarks_px - MIDDLE) * (PIXEL_MM, -PIXEL_MM)


def test_two_pits_above_a_peak_make_one_hypothesis():
    np.testing.assert_allclose(landmarks_mm((18, 36), (-18, 36)), [[(-18, 36), (18, 36), (0, 0)]], atol=2)


@pytest.mark.parametrize(
    "pits",
    [[(18, -36), (-18, -36)], [(40, 36), (-40, 36)], [(13, 62), (-13, 62)], [(18, 36)]],
    ids=["below the nose", "too far apart", "too narrow for their distance", "one eye"],
)
def test_other_arrangements_make_none(pits):
    assert len(landmarks_mm(*pits)) == 0


@pytest.mark.parametrize("focal_px", [300, 1400])
def test_holes_and_stray_pixels_are_closed_at_any_resolution(focal_px):
    lens, rng = Intrinsics.centred(400, 400, focal_px), np.random.default_rng(0)
    depth = np.full((400, 400), 700, np.uint16)
    depth[rng.random(depth.shape) < 0.01] = 660
    cv2.circle(depth, (200, 200), round(16 * focal_px / 700), 700, cv2.FILLED)
    cv2.circle(depth, (200, 200), round(8 * focal_px / 700), 0, cv2.FILLED)
    z_mm = despeckled_mm(DepthFrame(depth, lens))
    image = RangeImage.around(z_mm, lens, np.array([0, 0, 700.0]))
    assert np.abs(image.height_mm).max() < 0.5
    assert (~image.measured).sum() * PIXEL_MM**2 == pytest.approx(np.pi * 8**2, rel=0.4)


def hills(x, y):
    shapes = ((0, 0, 25, 12), (-25, 30, -10, 12), (22, 28, -7, 10), (10, -30, 8, 15))
    return sum(bump(*shape, x, y) for shape in shapes) - x**2 / 150


def hill_reference():
    x, y = np.mgrid[-45:46:4.0, -45:46:4.0].reshape(2, -1)
    slopes = (hills(x + 0.01, y) - hills(x, y)) / 0.01, (hills(x, y + 0.01) - hills(x, y)) / 0.01
    normals = np.stack([-slopes[0], -slopes[1], np.ones_like(x)], axis=1)
    return np.stack([x, y, hills(x, y)], axis=1), normals / np.linalg.norm(normals, axis=1, keepdims=True)


def error_deg(rotation, true):
    return np.degrees(Rotation.from_matrix(rotation.T @ true).magnitude())


@pytest.fixture
def no_rotation_prior(monkeypatch):
    monkeypatch.setattr(trimmed_icp, "_ROTATION_PRIOR_MM2", 0)


@pytest.mark.parametrize("seed", range(4))
def test_trimmed_icp_recovers_a_known_motion_despite_outliers(seed, no_rotation_prior):
    rng = np.random.default_rng(seed)
    x, y = np.mgrid[-60:60:1.3, -60:60:1.3].reshape(2, -1)
    surface = np.stack([x, y, hills(x, y) + rng.normal(0, 0.1, len(x))], axis=1)
    # A hand hides a seventh of the reference, and strays fill the air.
    surface[(x > 10) & (y > 10), 2] += 12
    surface = np.concatenate([surface, rng.uniform(-60, 60, (800, 3))])
    rotation, shift = turn(*rng.uniform(-6, 6, 3)), rng.uniform(-4, 4, 3)
    points, normals = hill_reference()
    icp = TrimmedIcp(points, normals, np.empty((0, len(points))))
    fit = icp(surface @ rotation.T + shift, np.eye(3), np.zeros(3))
    assert error_deg(fit.rotation, rotation) < 0.3
    assert fit.translation_mm == pytest.approx(shift, abs=0.2)
    assert fit.error_mm < 0.2


def test_a_reference_that_may_deform_is_not_tilted_by_a_sloping_forehead(no_rotation_prior):
    points, normals = hill_reference()
    x, y = np.mgrid[-60:60:1.3, -60:60:1.3].reshape(2, -1)
    surface = np.stack([x, y, hills(x, y) - 0.15 * np.maximum(y, 0)], axis=1)
    slope = -0.15 * np.maximum(points[:, 1], 0) * normals[:, 2]
    rigid, deformable = (
        TrimmedIcp(points, normals, modes)(surface, np.eye(3), np.zeros(3))
        for modes in (slope[None][:0], slope[None])
    )
    assert error_deg(deformable.rotation, np.eye(3)) < 0.3 < 1.5 < error_deg(rigid.rotation, np.eye(3))
    assert deformable.shape_coefficients == pytest.approx([1], abs=0.1)
