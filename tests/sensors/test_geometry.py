import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sensors.errors import DepthFaceError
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


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "given", [np.asarray, read_only, lambda array: np.frombuffer(read_only(array), "u2")]
)
@pytest.mark.parametrize("unpickled", [False, True])
def test_a_frame_outlives_changes_to_the_callers_buffer(given, unpickled):
    buffer = np.full((576, 640), 700, np.uint16)
    buffer = pickle.loads(pickle.dumps(buffer, 4)) if unpickled else buffer
    frame = DepthFrame(given(buffer).reshape(576, 640), WARPED)
    buffer[:] = 0
    assert (frame.depth == 700).all()
    with pytest.raises(ValueError, match="WRITEABLE"):
        frame.depth.flags.writeable = True


def test_pixels_that_nobody_can_change_are_not_copied_but_a_crop_frees_the_rest():
    received = np.frombuffer(bytes(2 * 576 * 640), np.uint16).reshape(576, 640)
    frame = replace(DepthFrame(received, WARPED), timestamp_s=3.0)
    assert np.shares_memory(frame.depth, received)
    assert not np.shares_memory(frame.cropped(0, 0, 640, 10).depth, received)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"depth": np.ones((576, 640), np.float32)}, "uint16 array, not float32"),
        ({"depth": [[700]]}, "not list"),
        ({"depth": np.ones((640, 576), np.uint16)}, "shape"),
        ({"intrinsics": np.eye(3)}, "must be an Intrinsics"),
        *(({"unit_mm": unit}, "millimetres in one step") for unit in (0.001, 0.00025, 0, 1000, np.nan, None)),
        ({"timestamp_s": np.nan}, "finite"),
    ],
)
def test_a_frame_that_no_camera_gives_is_refused(fields, cause):
    with pytest.raises(DepthFaceError, match=cause):
        DepthFrame(**{"depth": np.ones((576, 640), np.uint16), "intrinsics": WARPED} | fields)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"fx": 0}, "positive"),
        ({"fy": 1.93}, "field of view"),
        ({"cx": np.nan}, "finite"),
        ({"fx": "505"}, "numbers"),
        ({"width": 640.5}, "whole number"),
        ({"distortion": None}, "sequence"),
        ({"distortion": [np.inf]}, "finite"),
    ],
)
def test_intrinsics_that_no_camera_has_are_refused(fields, cause):
    with pytest.raises(DepthFaceError, match=cause):
        replace(WARPED, **fields)


def test_a_crop_is_clipped_to_the_image_and_keeps_its_rays():
    crop = DepthFrame(np.ones((576, 640), np.uint16), WARPED).cropped(-20, 500, 100, 100)
    assert crop.depth.shape == (76, 80)
    np.testing.assert_allclose(crop.intrinsics.rays(np.array([70, 5])), WARPED.rays(np.array([70, 505])))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_or_mirrored_lens_sees_the_same_rays(degrees):
    lens = Intrinsics(64, 48, 60, 62, 30.5, 25, (0.2, -0.1, 0.01, -0.02))
    x, y, _ = lens.rays([5, 9])
    turned = complex(x, y) * 1j ** (degrees // 90)
    ray = lens.turned(degrees).rays(lens.turned_pixel(5, 9, degrees))
    assert ray[:2] == pytest.approx((turned.real, turned.imag), abs=1e-5)
    assert lens.mirrored().rays([58, 9])[:2] == pytest.approx((-x, y), abs=1e-5)
