import re

import pytest
import torch
from click.testing import CliRunner

from app.cli import compute_report
from app.cli.commands import devices
from tests.sensors.samples import noise_frames


def run(*arguments):
    return CliRunner().invoke(devices.devices, arguments)


def test_missing_sdk_comes_with_its_remedy_and_is_no_failure(rig):
    rig.set(missing_sdk="kinect")
    result = run()
    assert result.exit_code == 0
    assert result.output.count("No camera found") == 2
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
    monkeypatch.setattr(compute_report, "pick_device", lambda name: torch.device("cpu"))
    monkeypatch.setattr(torch.version, "cuda", cuda)
    report = "\n".join(compute_report.describe_compute())
    assert "RTX 4060" in report
    assert advice in report
