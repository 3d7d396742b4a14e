import re
from types import SimpleNamespace

import pytest
import torch
from click.testing import CliRunner

from app.cli import compute_report
from app.cli.commands import devices
from recognition.device import pick_device
from sensors.cameras.registry import FAMILIES
from sensors.errors import DepthFaceError
from tests.sensors.samples import noise_frames


def run(*arguments):
    return CliRunner().invoke(devices.devices, arguments)


def test_missing_sdk_comes_with_its_remedy_and_is_no_failure(rig):
    rig.set(missing_sdk="kinect")
    result = run()
    assert result.exit_code == 0
    assert result.output.count("No camera found") == len(FAMILIES)
    assert "pip install pyk4a" in result.output
    assert f"torch {torch.__version__}" in result.output
    assert run("--check").exit_code == 1


def test_check_reports_what_the_camera_sends(rig, monkeypatch):
    pytest.importorskip("pyrealsense2")
    monkeypatch.setattr(devices, "CHECK_SECONDS", 0.5)
    rig.plug_in("realsense", noise_frames(30), usb="2.1")
    result = run("--check")
    assert result.exit_code == 0
    for expected in ("realsense:1234", "use a USB 3 port", "64x48 at 30 fps", "Link: USB 2.1", "Fill: 100%"):
        assert expected in result.output
    assert re.search(r"Frame rate: \d+\.\d fps.*Noise: \d+\.\d+ mm at 1\d\d\d mm", result.output, re.DOTALL)

    rig.set(busy=True)
    result = run("--check")
    assert result.exit_code == 1
    assert "in use" in result.stderr


@pytest.mark.parametrize(("cuda", "advice"), [(None, "pip install torch"), ("13.0", "driver for CUDA 13.0")])
def test_idle_nvidia_gpu_is_pointed_out(monkeypatch, cuda, advice):
    monkeypatch.setattr(compute_report, "nvidia_gpu", lambda: "GeForce RTX 4060")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    report = "\n".join(compute_report.describe_compute())
    assert "RTX 4060" in report
    assert advice in report
    assert ("cu126" in report) == (cuda is None)


@pytest.mark.parametrize(
    ("card", "built", "advice"),
    [
        ((6, 1), "sm_75 sm_80 sm_120 compute_120", "an older CUDA"),
        ((12, 0), "sm_50 sm_86 sm_90a", "a newer CUDA"),
        ((8, 9), "sm_75 sm_86", None),
        ((12, 1), "sm_86 compute_90", None),
        ((11, 0), "gfx90a gfx1100", None),
    ],
)
def test_card_without_kernels_is_passed_over_with_the_reason(monkeypatch, card, built, advice):
    answers = {"is_available": True, "get_arch_list": built.split(), "get_device_capability": card}
    for name, answer in (answers | {"get_device_name": "GeForce"}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *device, answer=answer: answer)
    assert pick_device("auto").type == ("cpu" if advice else "cuda")
    if advice:
        assert advice in compute_report.describe_compute()[-1]
        with pytest.raises(DepthFaceError, match="no kernels for the GeForce"):
            pick_device("cuda")


@pytest.mark.parametrize(
    ("hip", "integrated", "chosen"), [("7.1", True, "cpu"), ("7.1", False, "cuda"), (None, True, "cuda")]
)
def test_integrated_radeon_is_used_only_when_named_unlike_a_jetson(monkeypatch, hip, integrated, chosen):
    answers = {"is_available": True, "get_arch_list": [], "get_device_capability": (10, 3)}
    answers |= {
        "get_device_name": "Graphics",
        "get_device_properties": SimpleNamespace(is_integrated=integrated),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *device, answer=answer: answer)
    monkeypatch.setattr(torch.version, "hip", hip)
    assert (pick_device("auto").type, pick_device("cuda").type) == (chosen, "cuda")
    assert ("--device cuda" in "".join(compute_report.describe_compute())) == (chosen == "cpu")


def test_apples_gpu_is_used_only_when_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (pick_device("auto").type, pick_device("mps").type) == ("cpu", "mps")
    assert "--device mps" in "".join(compute_report.describe_compute())
