"""Kinect v1 through fakenect, and Kinect v2 through OpenNI2 and through a stand-in for kinect-next."""

import ctypes
import ctypes.util
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from sensors.cameras.discovery import CameraSearch
from sensors.cameras.sdks import native
from sensors.cameras.sdks.libfreenect import MILLIMETRE_MODE, FrameMode
from sensors.errors import CameraError, CameraProblem, SourceError
from sensors.lens import Intrinsics
from sensors.opening import open_source
from tests.sensors.kinect_files import fakenect_library, need, write_fakenect
from tests.sensors.rig import PROJECT
from tests.sensors.samples import index_of, noise_frames

V1_LENS = Intrinsics.centred(640, 480, 576)
V2_LENS = Intrinsics(512, 424, 366.1, 365.4, 259.3, 204.6, (0.09, -0.27, 0, 0, 0.095))
BACK_ENDS = {
    "libfreenect": ("kinect1", "linux", V1_LENS, "045e:02ae"),
    "openni2": ("kinect2", "linux", V2_LENS, "045e:02d8"),
    "kinect-next": ("kinect2", "win32", V2_LENS, "045e:02c4"),
}


def plug_in(rig, back_end, **usb):
    kind, platform, lens, usb_id = BACK_ENDS[back_end]
    if platform == "linux":
        need(kind)
    sent = noise_frames(8, lens)
    rig.plug_in(kind, sent, platform=platform)
    rig.show_on_usb(usb_id, "Xbox NUI", **usb)
    return kind, sent


def first_frames(spec, count=1):
    with open_source(spec) as camera:
        return list(islice(camera, count)), camera


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_depth_alone_comes_unmirrored(rig, back_end):
    kind, sent = plug_in(rig, back_end)
    frames, _ = first_frames(kind, 8)
    for frame in frames:
        np.testing.assert_array_equal(frame.depth, sent[index_of(frame)].depth)
    assert (frames[0].camera, frames[0].limits.near_mm) == (f"Kinect v{kind[-1]}", 500)
    opened = {"libfreenect": ("subdevices", 2), "openni2": ("sensor", 3), "kinect-next": ("streams", "DEPTH")}
    event, depth_only = opened[back_end]
    assert rig.notes(event) == [depth_only]


def test_kinect_for_windows_has_its_own_focal_length_and_near_mode(rig):
    plug_in(rig, "libfreenect")
    rig.set(pixel_size=0.1052, for_windows=True, skip=[1])
    frames, camera = first_frames("kinect1:0", 8)
    assert (frames[0].intrinsics.fx, frames[0].limits.near_mm) == (pytest.approx(570.34, abs=0.01), 400)
    assert camera.dropped >= 1


def test_plain_fakenect_plays_as_a_camera(tmp_path, monkeypatch):
    need("kinect1")
    sent = noise_frames(4, V1_LENS)
    monkeypatch.setenv("FAKENECT_PATH", str(write_fakenect(tmp_path, [frame.depth for frame in sent])))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path(fakenect_library()).parent))
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    frames, _ = first_frames("kinect1", 4)
    np.testing.assert_array_equal([frame.depth for frame in frames], [frame.depth for frame in sent])
    assert frames[0].intrinsics == V1_LENS


def test_our_millimetre_mode_is_the_real_librarys():
    need("kinect1")
    find = ctypes.CDLL(ctypes.util.find_library("freenect")).freenect_find_depth_mode
    find.restype = FrameMode
    assert bytes(find(1, 5)) == bytes(MILLIMETRE_MODE)


def test_the_openni_drivers_field_of_view_is_not_believed(rig):
    plug_in(rig, "openni2")
    assert first_frames("kinect2")[0][0].intrinsics == Intrinsics.centred(512, 424, 365)


@pytest.mark.parametrize(
    ("display", "chosen", "used"), [("", None, "cpu"), ("", "cl", "cl"), (":0", None, "gl")]
)
def test_libfreenect2_gets_a_pipeline_that_can_run(rig, monkeypatch, display, chosen, used):
    plug_in(rig, "openni2")
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("LIBFREENECT2_PIPELINE", raising=False)
    if chosen:
        monkeypatch.setenv("LIBFREENECT2_PIPELINE", chosen)
    assert first_frames("kinect2")[0][0].depth.shape == (424, 512)
    assert rig.notes("pipeline") == [used]


@pytest.mark.parametrize(
    ("settings", "words"), [({"opengl": False}, "PIPELINE=cpu"), ({"while_starting": "crash"}, "SDK crashed")]
)
def test_other_ends_of_libfreenect2_have_their_own_words(rig, monkeypatch, settings, words):
    plug_in(rig, "openni2")
    monkeypatch.setenv("DISPLAY", ":0")
    rig.set(**settings)
    with pytest.raises(CameraError, match=words):
        first_frames("kinect2")


def test_a_kinect_v2_is_not_reset_under_the_program_that_has_it(rig):
    plug_in(rig, "openni2")
    rig.claim_on_usb("0123")
    with pytest.raises(CameraError, match="in use") as caught:
        first_frames("kinect2")
    assert (caught.value.problem, rig.notes("reset")) == (CameraProblem.BUSY, [])


@pytest.mark.parametrize(("name", "folder"), [("freenect", "lib"), ("OpenNI2", "lib/ni2")])
def test_homebrews_libraries_are_found_on_a_mac(tmp_path, monkeypatch, name, folder):
    file = tmp_path / folder / f"lib{name}.dylib"
    file.parent.mkdir(parents=True)
    file.touch()
    monkeypatch.setenv("HOMEBREW_PREFIX", str(tmp_path))
    monkeypatch.setattr(native, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    monkeypatch.setattr(ctypes, "CDLL", Path)
    assert native.load_library(name, name, "")[0] == file


def test_microsofts_sdk_gives_the_factory_lens(rig):
    plug_in(rig, "kinect-next")
    pixels = np.random.default_rng(0).uniform(0, (511, 423), (50, 2))
    lens = first_frames("kinect2")[0][0].intrinsics
    np.testing.assert_allclose(lens.rays(pixels), V2_LENS.rays(pixels), atol=0.02 / 365)


@pytest.mark.parametrize(("back_end", "link"), [("libfreenect", 480), ("openni2", 5000)])
def test_each_camera_is_listed_once(rig, back_end, link):
    kind, _ = plug_in(rig, back_end, speed_mbit=link)
    assert [camera.spec for camera in CameraSearch().cameras()] == [f"{kind}:0"]


@pytest.mark.parametrize(
    ("back_end", "settings", "usb", "problem", "remedy"),
    [
        ("libfreenect", {"plugged": None}, {}, CameraProblem.NO_CAMERA, "power supply"),
        ("libfreenect", {"missing_sdk": "kinect1"}, {}, CameraProblem.NO_SDK, "install libfreenect0.5"),
        ("libfreenect", {"busy": True}, {}, CameraProblem.BUSY, "close freenect-glview"),
        ("libfreenect", {"busy": True}, {"accessible": False}, CameraProblem.NO_PERMISSION, "udev"),
        ("libfreenect", {"refuse_start": True}, {}, CameraProblem.MODE_REFUSED, "USB controller"),
        ("openni2", {"missing_sdk": "kinect2"}, {}, CameraProblem.NO_SDK, "install libopenni2-0"),
        ("openni2", {"plugged": None}, {}, CameraProblem.NO_SDK, "install-openni2 && sudo ldconfig"),
        ("openni2", {"plugged": None}, {"accessible": False}, CameraProblem.NO_PERMISSION, "udev"),
        ("openni2", {"busy": True}, {}, CameraProblem.BUSY, "close Protonect"),
        ("openni2", {}, {"speed_mbit": 480}, CameraProblem.MODE_REFUSED, "USB 3"),
        ("kinect-next", {"plugged": None}, {}, CameraProblem.NO_CAMERA, "power supply"),
        ("kinect-next", {"missing_sdk": "kinect2"}, {}, CameraProblem.NO_SDK, "SDK 2.0"),
    ],
)
def test_each_problem_has_its_state_and_remedy(rig, back_end, settings, usb, problem, remedy):
    kind, _ = plug_in(rig, back_end, **usb)
    rig.set(**settings)
    with pytest.raises(CameraError, match=remedy) as caught:
        first_frames(kind)
    assert caught.value.problem == problem


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("problem", [CameraProblem.STALLED, CameraProblem.UNPLUGGED])
def test_stream_goes_on_after_a_stall_or_an_unplug(rig, back_end, problem):
    kind, _ = plug_in(rig, back_end)
    problems, listed, hidden = [], rig.folder / "sysfs", rig.folder / "hidden"

    def mend(error):
        problems.append(error.problem)
        rig.set(stalled=False, plugged=kind)
        if hidden.exists():
            hidden.rename(listed)

    with open_source(kind) as camera:
        camera.on_problem, frames = mend, iter(camera)
        next(frames)
        if problem == CameraProblem.UNPLUGGED:
            listed.rename(hidden)
        rig.set(**{"stalled": True} if problem == CameraProblem.STALLED else {"plugged": None})
        next(frame for frame in frames if problems)
    assert problems == [problem]


@pytest.mark.parametrize(("spec", "remedy"), [("kinect2:0@big", "512x424"), ("kinect1:left", "from 0")])
def test_wrong_spec_is_not_worth_another_try(rig, spec, remedy):
    with pytest.raises(SourceError, match=remedy) as caught:
        first_frames(spec)
    assert not isinstance(caught.value, CameraError)
