import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensors.frame import DepthFrame
from sensors.geometry.pose import head_angles_deg, head_rotation
from sensors.lens import Intrinsics

WARPED = Intrinsics(640, 576, 504.6, 506.7, 332.8, 348.8, (0.5, 0.1, 2e-4, -1e-4, 0.004, 0.85, 0.2, 0.02))
seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.floats(40, 600), st.floats(90, 575))
def test_a_ray_projects_back_onto_its_pixel(column, row):
    assert WARPED.project(WARPED.rays(np.array([column, row])) * 700) == pytest.approx(
        (column, row), abs=0.01
    )


@seeded
@given(st.integers(-50, 500), st.integers(-50, 500), st.integers(60, 300), st.floats(0.05, 2))
def test_any_crop_measures_the_same_points(left, top, side, unit_mm):
    frame = DepthFrame(np.random.default_rng(0).integers(300, 3000, (576, 640), np.uint16), WARPED, unit_mm)

    def point_mm(image, column, row):
        return image.intrinsics.rays(np.array([column, row])) * image.millimetres()[row, column]

    in_crop = point_mm(frame.cropped(left, top, side, side), 3, 7)
    np.testing.assert_allclose(in_crop, point_mm(frame, max(left, 0) + 3, max(top, 0) + 7), atol=1e-3)


def test_projection_agrees_with_opencv():
    points = np.random.default_rng(0).uniform((-400, -400, 600), (400, 400, 900), (50, 3))
    matrix = np.array([[WARPED.fx, 0, WARPED.cx], [0, WARPED.fy, WARPED.cy], [0, 0, 1]])
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, np.array(WARPED.distortion))[0]
    np.testing.assert_allclose(np.transpose(WARPED.project(points)), expected[:, 0], atol=1e-6)


@seeded
@given(st.floats(-170, 170), st.floats(-80, 80), st.floats(-170, 170), st.floats(-500, 500))
def test_angles_survive_the_round_trip(yaw, pitch, roll, aside):
    nose = np.array([aside, aside / 2, 600])
    assert head_angles_deg(nose, head_rotation(nose, yaw, pitch, roll)) == pytest.approx(
        (yaw, pitch, roll), abs=1e-6
    )


def test_yaw_is_to_the_right_pitch_upward_and_roll_clockwise():
    nose = np.array([0, 0, 700.0])
    assert head_rotation(nose, 30, 0, 0)[0, 2] == pytest.approx(0.5)
    assert head_rotation(nose, 0, 30, 0)[1, 2] == pytest.approx(-0.5)
    assert head_rotation(nose, 0, 0, 30)[0, 1] == pytest.approx(0.5)


def test_a_frame_is_read_only_and_both_extremes_mean_no_measurement():
    frame = DepthFrame(np.array([[0, 7000, 65535]], np.uint16), Intrinsics.centred(3, 1, 500), unit_mm=0.1)
    assert frame.millimetres()[0] == pytest.approx([0, 700, 0])
    with pytest.raises(ValueError, match="read-only"):
        frame.depth[0, 0] = 1


def test_a_crop_is_clipped_to_the_image_and_keeps_its_rays():
    crop = DepthFrame(np.ones((576, 640), np.uint16), WARPED).cropped(-20, 500, 100, 100)
    assert crop.depth.shape == (76, 80)
    np.testing.assert_allclose(crop.intrinsics.rays(np.array([70, 5])), WARPED.rays(np.array([70, 505])))
