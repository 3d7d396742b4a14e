import pytest

from scripts import set_up


@pytest.mark.parametrize(
    ("listing", "requirement"),
    [
        ("Available versions: 2.16.0, 2.13.0+cpu, 2.13.0, 2.9.1+cpu", "torch==2.13.0+cpu"),
        ("Available versions: 2.16.0, 2.9.1+cpu", None),
        ("", None),
    ],
)
def test_newest_cpu_torch_that_is_new_enough(listing, requirement):
    assert set_up.newest_torch("cpu", listing) == requirement


@pytest.mark.parametrize(
    ("cards", "installed"),
    [
        ("8.9, 580.82.07\n6.1, 580.82.07\n", []),
        ("6.1, 580.82.07\n", ["torch==2.14.1+cu126"]),
        ("8.6, 535.183.01\n", ["torch==2.14.1+cu126"]),
        ("12.0, 575.64\n", ["torch==2.11.0+cu128"]),
        ("8.6, 515.65\n", ["torch==2.16.0+cpu"]),
        ("3.5, 470.256.02\n", ["torch==2.16.0+cpu"]),
        ("", ["torch==2.16.0+cpu"]),
    ],
    ids=[
        "PyPI's fits",
        "old card",
        "older driver",
        "new card, older driver",
        "old driver",
        "Kepler",
        "no card",
    ],
)
def test_torch_is_chosen_by_the_card_and_its_driver(cards, installed, monkeypatch):
    newest, calls = {"cpu": "2.16.0", "cu126": "2.14.1", "cu128": "2.11.0"}, []
    answers = {f"{set_up.TORCH_WHEELS}/{build}": f"{version}+{build}" for build, version in newest.items()}
    monkeypatch.setattr(
        set_up,
        "output_of",
        lambda command: cards if "nvidia-smi" in command else answers.get(command[-1], ""),
    )
    monkeypatch.setattr(set_up.subprocess, "run", lambda command, **options: calls.extend(command))
    set_up.install_torch(set_up.fitting_build())
    assert [word for word in calls if word.startswith("torch")] == installed


def test_a_user_who_is_not_root_gets_one_ready_command(monkeypatch):
    present = " ".join(name for name in set_up.LIBRARIES if "usb" not in name and "cursor" not in name)
    monkeypatch.setattr(set_up, "shared_libraries", lambda: present)
    monkeypatch.setattr(set_up.sys, "platform", "linux")
    monkeypatch.setattr(set_up.os, "geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr(set_up.shutil, "which", lambda name: name)
    advice = set_up.install_system_packages(for_tests=False)
    assert "sudo apt-get update && sudo apt-get install -y libusb-1.0-0 libxcb-cursor0" in advice


@pytest.fixture
def pip_calls(tmp_path, monkeypatch):
    """What would be installed on a system for which pyrealsense2 has no wheel."""
    calls = []
    monkeypatch.setattr(set_up, "VENV", tmp_path)
    monkeypatch.setattr(set_up, "output_of", lambda command: "" if "pyrealsense2" in command[-1] else "there")
    monkeypatch.setattr(set_up.subprocess, "run", lambda command, **options: calls.append(command[-1]))
    return calls


def test_running_needs_neither_the_tests_tools_nor_an_optional_wheel(pip_calls, capsys):
    for for_tests in (False, False, True, True, False):
        set_up.install_project(for_tests)
    assert pip_calls == [".", ".[dev]"]
    assert "without RealSense" in capsys.readouterr().out


def test_only_the_tests_need_the_kinects_libraries(monkeypatch):
    monkeypatch.setattr(set_up, "shared_libraries", lambda: " ".join(set_up.LIBRARIES))
    extra = set(set_up.missing_packages("apt-get", True)) - set(set_up.missing_packages("apt-get", False))
    assert extra >= {"libfreenect0.5", "libopenni2-0"}
