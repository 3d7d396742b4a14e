"""The live back end, against a stand-in for pyk4a that serves a real factory calibration."""

from itertools import islice

import numpy as np
import pytest

from sensors.errors import CameraError, CameraProblem, SourceError
from sensors.files.kinect_calibration import KINECT_MODES, kinect_intrinsics
from sensors.lens import Intrinsics
from sensors.opening import open_source
from tests.sensors.samples import index_of, noise_frames


@pytest.fixture
def kinect(rig, shared_data):
    calibration = shared_data / "recordings" / "azure-kinect" / "calibration.json"
    sent = noise_frames(8, Intrinsics.centred(640, 576, 500))
    rig.plug_in("kinect", sent, factory_calibration=str(calibration))
    return sent


def first_frame(spec):
    with open_source(spec) as camera:
        return next(iter(camera))


def test_depth_alone_comes_with_the_factory_calibration(rig, kinect):
    rig.set(skip=[2])
    with open_source("kinect") as camera:
        frames = list(islice(camera, 3))
    assert list(map(index_of, frames)) == [1, 3, 4]
    assert camera.dropped == 1
    np.testing.assert_array_equal(frames[0].depth, kinect[1].depth)
    lens = frames[0].intrinsics
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((504.6076, 504.7325, 332.7811, 348.8297))
    assert lens.distortion[:4] == pytest.approx((0.547940, -0.020971, 2.0558e-5, -7.2104e-5), rel=1e-4)
    assert rig.notes("started") == [["OFF", "NFOV_UNBINNED", "FPS_30"]]
    assert rig.notes("thread_safe") == [False]


def test_wide_mode_runs_at_the_rate_that_it_allows(rig, kinect):
    rig.plug_in("kinect", noise_frames(1, Intrinsics.centred(1024, 1024, 500)))
    rig.show_on_usb("2bc5:066b", "Orbbec Femto Bolt 3D Camera")
    frame = first_frame("kinect:0@wfov_unbinned")
    assert (frame.intrinsics.cx, frame.camera) == (pytest.approx(524.7811), "Orbbec Femto Bolt")
    assert rig.notes("started") == [["OFF", "WFOV_UNBINNED", "FPS_15"]]


@pytest.mark.parametrize("rubbish", [b"1}q", b"\xe0\x91\x7f"])
def test_femto_starts_whatever_follows_its_calibration(rig, kinect, rubbish):
    rig.set(next_in_memory=list(rubbish))
    assert first_frame("kinect").intrinsics.fx == pytest.approx(504.6076)


@pytest.mark.parametrize("view", ["NFOV", "WFOV"])
@pytest.mark.parametrize(
    "name", ["azure-kinect/calibration.json", "azure-kinect-prototype/TestCalibration.json"]
)
def test_binned_pixel_looks_where_its_four_pixels_meet(shared_data, name, view):
    text = (shared_data / "recordings" / name).read_bytes()
    full, binned = (kinect_intrinsics(text, KINECT_MODES[f"{view}_{b}"]) for b in ("UNBINNED", "2X2BINNED"))
    pixels = np.array([[160.0, 144.0], [60.0, 200.0], [280.0, 90.0]])
    np.testing.assert_allclose(binned.rays(pixels), full.rays(2 * pixels + 0.5), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "usb", "problem", "remedy"),
    [
        ({"plugged": None}, None, CameraProblem.NO_CAMERA, "power supply"),
        ({"missing_sdk": "kinect"}, None, CameraProblem.NO_SDK, "pip install pyk4a"),
        ({"femto_busy": True}, {}, CameraProblem.BUSY, "in use"),
        ({"busy": True}, {}, CameraProblem.BUSY, "close k4aviewer"),
        ({"busy": True}, {"accessible": False}, CameraProblem.NO_PERMISSION, "udev"),
        ({"refuse_start": True}, {}, CameraProblem.MODE_REFUSED, "OpenGL"),
        ({"refuse_start": True}, {"speed_mbit": 480}, CameraProblem.MODE_REFUSED, "USB 2"),
    ],
)
def test_each_problem_has_its_state_and_remedy(rig, kinect, settings, usb, problem, remedy):
    rig.set(**settings)
    if usb is not None:
        rig.show_on_usb("045e:097c", "Azure Kinect Depth Camera", **usb)
    with pytest.raises(CameraError, match=remedy) as caught:
        first_frame("kinect")
    assert caught.value.problem == problem


@pytest.mark.parametrize(
    ("fault", "problem"),
    [({"stalled": True}, CameraProblem.STALLED), ({"plugged": None}, CameraProblem.UNPLUGGED)],
)
def test_stream_goes_on_after_a_stall_or_an_unplug(rig, kinect, fault, problem):
    problems = []

    def mend(error):
        problems.append(error.problem)
        rig.set(stalled=False, plugged="kinect")

    with open_source("kinect") as camera:
        camera.on_problem = mend
        for _ in camera:
            if problems:
                break
            rig.set(**fault)
    assert problems == [problem]


@pytest.mark.parametrize(("spec", "remedy"), [("kinect:0@big", "NFOV_UNBINNED"), ("kinect:left", "from 0")])
def test_wrong_spec_is_not_worth_another_try(rig, spec, remedy):
    with pytest.raises(SourceError, match=remedy) as caught:
        first_frame(spec)
    assert not isinstance(caught.value, CameraError)
