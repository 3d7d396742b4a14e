import numpy as np
import pytest

from sensors.cameras import discovery
from sensors.cameras.discovery import CameraSearch, FoundCamera
from sensors.cameras.health import measure_health
from sensors.cameras.registry import FAMILIES
from sensors.cameras.sdk_process import parent
from sensors.cameras.usb import parse_pnputil
from sensors.frame import DepthFrame
from tests.sensors.samples import LENS, noise_frames


def test_no_camera(rig):
    rig.show_on_usb("046d:c077", "USB Optical Mouse")
    assert CameraSearch().first_camera() is None


def test_cameras_are_listed_with_their_links(rig):
    rig.plug_in("realsense", noise_frames(1), serials=["11", "22"], usb="2.1")
    realsense, kinect, *_ = CameraSearch().surveys()
    assert set(realsense.cameras) == {
        FoundCamera(f"realsense:{serial}", "Intel RealSense D435", "USB 2.1") for serial in ("11", "22")
    }
    assert realsense.sdk_version.startswith("pyrealsense2 2.")
    assert (realsense.problem, kinect.cameras) == ("", ())


def test_unusable_camera_is_still_found_unless_another_works(rig):
    rig.set(missing_sdk="kinect")
    rig.show_on_usb("045e:097c", "Azure Kinect Depth Camera")
    assert CameraSearch().first_camera() == "kinect"
    rig.plug_in("realsense", noise_frames(1))
    assert CameraSearch().first_camera() == "realsense"


@pytest.fixture
def survey_kinects(rig, monkeypatch):
    monkeypatch.setattr(discovery, "FAMILIES", {"kinect": FAMILIES["kinect"]})
    monkeypatch.setattr(discovery, "_ANSWER_S", 2)
    return lambda: CameraSearch().surveys()[0]


def test_a_slow_start_of_python_is_not_blamed_on_the_camera(rig, survey_kinects, monkeypatch):
    rig.plug_in("kinect", noise_frames(1))
    monkeypatch.setenv("DEPTHFACE_TEST_START_S", "2")
    survey = survey_kinects()
    assert (survey.problem, len(survey.cameras)) == ("", 1)
    monkeypatch.setattr(parent, "_LOAD_S", 0.1)
    assert survey_kinects().problem.endswith("close other programs and try again")


@pytest.mark.parametrize("plugged", [False, True])
def test_replugging_is_advised_only_for_a_camera_that_is_plugged_in(
    rig, survey_kinects, monkeypatch, plugged
):
    monkeypatch.setattr(discovery, "_ANSWER_S", 0.1)
    rig.set(while_counting="hang")
    if plugged:
        rig.show_on_usb("045e:097c", "Azure Kinect Depth Camera")
    problem = survey_kinects().problem
    assert "no answer" in problem
    assert ("unplug" in problem) == plugged


def test_windows_listing_in_another_language():
    listing = (
        "Instanz-ID:          USB\\VID_046D&PID_C077\\5&1\nGerätebeschreibung:  USB-Eingabegerät\n\n"
        "Instanz-ID:          USB\\VID_8086&PID_0B07&MI_00\\6&2\n"
        "Gerätebeschreibung:  Intel(R) RealSense(TM) 435\n\n"
        "Instanz-ID:          USB\\VID_045E&PID_097C\\0001\nGerätebeschreibung:  Azure Kinect Depth Camera\n"
    )
    found = [
        (kind, one.model) for kind, family in FAMILIES.items() for one in parse_pnputil(listing, family.usb)
    ]
    assert found == [("realsense", "Intel(R) RealSense(TM) 435"), ("kinect", "Azure Kinect")]


def test_health_of_a_wall_with_known_noise_and_holes():
    depths = np.random.default_rng(0).normal(7000, 20, (200, 48, 64)).round().astype(np.uint16)
    depths[:, :12] = 0
    health = measure_health((DepthFrame(depth, LENS, 0.1, i / 15) for i, depth in enumerate(depths)), 5)
    assert (health.fps, health.fill) == pytest.approx((15, 0.75))
    assert health.distance_mm == pytest.approx(700, abs=0.5)
    assert health.noise_mm == pytest.approx(2, rel=0.05)
