"""The live back end, through the real SDK and its software device."""

import json
import subprocess
import sys
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from sensors.cameras.discovery import CameraSearch, FoundCamera
from sensors.cameras.families.realsense import rank_modes
from sensors.cameras.sdks.librealsense import import_sdk, to_intrinsics
from sensors.errors import CameraError, CameraProblem, SourceError
from sensors.lens import Intrinsics
from sensors.opening import open_source
from tests.sensors.rig import PROJECT
from tests.sensors.samples import LENS, index_of, noise_frames, record, wait_until

rs = pytest.importorskip("pyrealsense2")


def first_frames(spec, count=1):
    with open_source(spec) as camera:
        return list(islice(camera, count)), camera


def problem_of(spec="realsense"):
    with pytest.raises(CameraError) as caught:
        first_frames(spec)
    return caught.value.problem, str(caught.value)


@pytest.mark.parametrize("unit_mm", [1.0, 0.1])
def test_frames_come_as_sent_with_the_cameras_own_calibration(rig, unit_mm):
    sent = noise_frames(4, unit_mm=unit_mm)
    rig.plug_in("realsense", sent)
    frames, camera = first_frames("realsense", 20)
    for frame in frames:
        np.testing.assert_array_equal(frame.depth, sent[index_of(frame)].depth)
        assert (frame.intrinsics, frame.unit_mm, frame.camera) == (LENS, unit_mm, "Intel RealSense D435")
    assert (np.diff([frame.timestamp_s for frame in frames]) > 0.033).all()
    assert (camera.mode, camera.link) == ("64x48 at 30 fps", "USB 3.2")
    assert rig.notes("option") == [["visual_preset", 1], ["visual_preset", 5], ["emitter_enabled", 1]]
    assert (rig.notes("upload_variable"), rig.notes("dds")) == (["0"], [False])
    wait_until(lambda: not rig.children_alive())


@pytest.mark.parametrize(
    ("model", "baseline_mm", "near_mm", "useful_mm"), [("D405", 18, 61, 440), ("D456", 95, 324, 1011)]
)
def test_limits_follow_the_baseline_into_recordings(rig, tmp_path, model, baseline_mm, near_mm, useful_mm):
    rig.plug_in(
        "realsense", noise_frames(1, Intrinsics.centred(64, 48, 430)), model=model, baseline_mm=baseline_mm
    )
    frames, _ = first_frames("realsense")
    limits = frames[0].limits
    noise_reaches_2_mm_at_mm = 1000 * (2 / limits.noise_at_1m_mm) ** 0.5
    assert (limits.near_mm, noise_reaches_2_mm_at_mm) == pytest.approx((near_mm, useful_mm), abs=1)
    for name in ("take.mkv", "take"):
        assert [frame.limits for frame in open_source(record(frames, tmp_path / name).path)] == [limits]


@pytest.mark.parametrize("refused", [False, True])
def test_exposure_is_metered_on_the_face_and_then_on_the_scene_again(rig, refused):
    rig.plug_in("realsense", noise_frames(1), refuse_region=refused)
    scene, face = [8, 6, 55, 41], [50, 10, 63, 29]
    with open_source("realsense") as camera:
        frames = iter(camera)
        for box, region in (((50, 10, 20, 20), face), (None, scene)):
            wait_until(
                lambda b=box, r=region: next(frames) and (camera.meter_on(b) or rig.notes("region")[-1] == r)
            )
    assert rig.notes("region")[:2] == [scene, face]


def test_the_unit_is_the_one_that_the_preset_has_set(rig):
    rig.plug_in("realsense", noise_frames(1), left_unit_mm=0.1)
    assert first_frames("realsense")[0][0].unit_mm == 1.0


def test_the_network_is_left_alone_even_if_the_sdks_own_file_enables_it(rig):
    rig.plug_in("realsense", noise_frames(1), model="D555", on_ethernet=True, dds_in_file=True)
    problem, message = problem_of()
    assert (problem, rig.notes("dds")) == (CameraProblem.NO_CAMERA, [False])
    assert "DEPTHFACE_ETHERNET=1" in message


def test_a_camera_on_ethernet_is_listed_and_streams_once_that_is_allowed(rig):
    rig.plug_in("realsense", noise_frames(1), model="D555", on_ethernet=True, ethernet_variable="1")
    assert CameraSearch().cameras() == [FoundCamera("realsense:1234", "D555", "Ethernet")]
    assert first_frames("realsense:1234")[1].link == "Ethernet"


def test_the_sdk_of_the_retired_models_needs_no_settings(rig):
    rig.plug_in("realsense", noise_frames(1), takes_no_settings=True)
    assert first_frames("realsense")[0]


@pytest.mark.skipif(sys.platform != "linux" or not hasattr(rs, "rum"), reason="needs a report in HOME")
def test_the_usage_report_may_not_be_uploaded_even_after_consent(tmp_path, monkeypatch):
    (tmp_path / ".realsense-config.json").write_text(json.dumps({"rum_cloud_enabled": "1"}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RS2_RUM_CLOUD_ENABLED", "1")
    assert rs.rum.is_cloud_enabled()
    assert not import_sdk().rum.is_cloud_enabled()


def test_retired_model_is_told_which_sdk_and_python_it_needs(rig):
    rig.show_on_usb("8086:0b64", "Intel(R) RealSense(TM) 515")
    problem, message = problem_of()
    assert problem == CameraProblem.NO_SDK
    assert "pyrealsense2<2.55" in message
    assert ("Python 3.11" in message) == (sys.version_info >= (3, 12))


def test_frames_that_the_camera_lost_are_counted(rig):
    rig.plug_in("realsense", noise_frames(100), skip=list(range(2, 1000, 2)))
    frames, camera = first_frames("realsense", 5)
    assert camera.dropped == index_of(frames[-1]) - index_of(frames[0]) - 4 >= 4


def test_camera_is_chosen_by_serial(rig):
    rig.plug_in("realsense", noise_frames(1), serials=["111", "222"])
    first_frames("realsense:222")
    assert rig.notes("opened") == ["222"]
    problem, message = problem_of("realsense:333")
    assert problem == CameraProblem.NO_CAMERA
    assert "111" in message and "222" in message


@pytest.mark.parametrize(
    ("model", "offered", "best"),
    [
        ("D435", [(1280, 720, 30), (848, 480, 90), (848, 480, 15), (848, 480, 30), (640, 480, 30)], 3),
        ("D415", [(848, 480, 30), (1280, 720, 6), (1280, 720, 30)], 2),
        (
            "D435 on USB 2",
            [(1280, 720, 6), (848, 480, 10), (640, 480, 30), (640, 480, 15), (480, 270, 60)],
            2,
        ),
    ],
)
def test_best_mode_for_faces(model, offered, best):
    profiles = [SimpleNamespace(width=w.__int__, height=h.__int__, fps=f.__int__) for w, h, f in offered]
    assert rank_modes(profiles, model)[0] is profiles[best]


def test_refused_mode_gives_way_to_the_next(rig):
    rig.plug_in("realsense", noise_frames(1), modes=[(64, 48, 30), (32, 24, 30)], refused_widths=[64])
    assert first_frames("realsense")[0][0].depth.shape == (24, 32)
    assert problem_of("realsense:@64x48")[0] == CameraProblem.MODE_REFUSED
    assert "64x48, 32x24" in problem_of("realsense:@99x99")[1]


@pytest.mark.parametrize(
    ("settings", "problem", "remedy"),
    [
        ({"plugged": None}, CameraProblem.NO_CAMERA, "USB 3 port"),
        ({"missing_sdk": "realsense"}, CameraProblem.NO_SDK, "apt-get install libusb-1.0-0"),
        ({"busy": True}, CameraProblem.BUSY, "close realsense-viewer"),
        ({"open_error": "xioctl failed Last Error: Device or resource busy"}, CameraProblem.BUSY, "close"),
        ({"open_error": "Cannot open '/dev/video0' Permission denied"}, CameraProblem.NO_PERMISSION, "sudo"),
        ({"open_error": "\tFormats: \n\t Z16\n\n", "platform": "win32"}, CameraProblem.BUSY, "close"),
        ({"open_takes_s": 15, "stalled": True, "platform": "win32"}, CameraProblem.BUSY, "close"),
        ({"while_opening": "crash"}, CameraProblem.SDK_FAILED, "plug it in again"),
    ],
)
def test_each_problem_has_its_state_and_remedy(rig, settings, problem, remedy):
    rig.plug_in("realsense", noise_frames(1))
    rig.set(**settings)
    found, message = problem_of()
    assert found == problem
    assert remedy in message


def test_forbidden_camera_is_not_taken_for_an_absent_one(rig):
    rig.show_on_usb("8086:0b07", "Intel(R) RealSense(TM) Depth Camera 435", accessible=False)
    problem, message = problem_of()
    assert problem == CameraProblem.NO_PERMISSION
    assert '"0b07"' in message and "udev" in message


def test_stall_is_cured_by_a_restart_and_then_a_hardware_reset(rig):
    rig.plug_in("realsense", noise_frames(2))
    problems, times_s = [], []
    with open_source("realsense") as camera:
        camera.on_problem = lambda error: problems.append((error.problem, len(rig.notes("reset"))))
        for frame in camera:
            times_s.append(frame.timestamp_s)
            if problems:
                break
            rig.set(stalled=True)
    assert problems == [(CameraProblem.STALLED, 0), (CameraProblem.STALLED, 1)]
    assert times_s == sorted(times_s)


@pytest.mark.parametrize("model", ["brown_conrady", "inverse_brown_conrady"])
def test_distortion_gives_the_rays_that_the_sdk_gives(model):
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 640, 480, 475, 476, 310, 245
    lens.model, lens.coeffs = getattr(rs.distortion, model), [0.14, 0.05, 0.004, 0.002, 0.08]
    pixels = np.random.default_rng(0).uniform(0, (640, 480), (50, 2))
    expected = [rs.rs2_deproject_pixel_to_point(lens, list(pixel), 1.0) for pixel in pixels]
    np.testing.assert_allclose(to_intrinsics(lens).rays(pixels), expected, atol=0.5 / 475)


def test_real_bag_opens_with_its_intrinsics(shared_data):
    with open_source(next((shared_data / "recordings" / "realsense-d435").glob("*.bag"))) as recording:
        first, second = recording
    lens = first.intrinsics
    assert (lens.width, lens.height, first.unit_mm, first.camera) == (640, 480, 1.0, "Intel RealSense D435")
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx(
        (390.431, 390.431, 331.388, 242.187), abs=1e-3
    )
    assert first.limits.near_mm == pytest.approx(390.431 * 50 / 126, abs=1)
    assert second.timestamp_s > first.timestamp_s


def test_db3_gives_every_frame_once_and_seeks(rig, tmp_path, monkeypatch):
    sent, path = noise_frames(45, unit_mm=0.1), tmp_path / "séance 1.db3"
    rig.plug_in("realsense", sent)
    subprocess.run(
        [sys.executable, "-c", f"import pyrealsense2 as s; s.record_db3({str(path)!r})"], check=True
    )
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    with open_source(path.rename(path.with_suffix(".DB3"))) as recording:
        frames = list(recording)
        np.testing.assert_array_equal([frame.depth for frame in frames], [frame.depth for frame in sent])
        assert (frames[0].unit_mm, frames[0].intrinsics) == (0.1, LENS)
        assert list(map(index_of, recording.frames_from(frames[30].timestamp_s))) == list(range(30, 45))


@pytest.mark.parametrize("name", ["noise.bag", "noise.db3"])
def test_damaged_recording_is_one_line(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a recording" * 100)
    with pytest.raises(SourceError, match="not a RealSense recording") as caught:
        first_frames(tmp_path / name)
    assert "\n" not in str(caught.value)
