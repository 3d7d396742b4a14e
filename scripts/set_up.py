"""Makes `.venv` and installs DepthFace in it, with the system libraries that it needs.

It runs before anything is installed, so it uses the standard library only.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PIP = [str(VENV / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
OLDEST_PYTHON = (3, 11)
OLDEST_TORCH = (2, 11)
TORCH_WHEELS = "https://download.pytorch.org/whl"
PYPI_BUILD = "cu130"
# torch's builds, best first, each with its oldest driver and its oldest and newest compute capability.
CUDA_BUILDS = {PYPI_BUILD: (580, 7.5, math.inf), "cu126": (525, 5.0, 9.0), "cu128": (570, 7.5, 12.1)}

# What Qt and the RealSense SDK load from the system, and the Debian package of each.
LIBRARIES = {
    "libusb-1.0.so.0": "libusb-1.0-0",
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}
# The tests play Kinect frames through these. Debian's libfreenect brings fakenect with it.
TEST_LIBRARIES = {"libfreenect.so": "libfreenect0.5", "libOpenNI2.so": "libopenni2-0"}
VIRTUAL_SCREEN = {"apt-get": ["xvfb", "xauth", "libgl1-mesa-dri"], "dnf": ["xorg-x11-server-Xvfb", "xauth"]}


def output_of(command: list[str]) -> str:
    """What a command prints; nothing if it is absent or fails."""
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ""


def shared_libraries() -> str:
    return output_of([shutil.which("ldconfig") or "/sbin/ldconfig", "-p"])


def missing_packages(manager: str, for_tests: bool) -> list[str]:
    present = shared_libraries()
    missing = [library for library in LIBRARIES if library not in present]
    # dnf finds a package by the library in it.
    packages = [LIBRARIES[name] if manager == "apt-get" else f"{name}()(64bit)" for name in missing]
    if for_tests and manager == "apt-get":
        packages += [package for library, package in TEST_LIBRARIES.items() if library not in present]
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if for_tests and not has_display and not (shutil.which("xvfb-run") and shutil.which("xauth")):
        packages += VIRTUAL_SCREEN[manager]
    if manager == "apt-get" and not importlib.util.find_spec("ensurepip"):
        packages.append(f"python3.{sys.version_info.minor}-venv")
    return packages


def install_system_packages(for_tests: bool) -> str:
    """Installs what is missing if we may, and else returns the advice that says how."""
    manager = "dnf" if shutil.which("dnf") and not shutil.which("apt-get") else "apt-get"
    packages = missing_packages(manager, for_tests) if sys.platform == "linux" else []
    if not packages:
        return ""
    if not shutil.which(manager):
        return f"Install your system's counterparts of these Debian packages: {' '.join(packages)}"
    steps = [[manager, "update"]] if manager == "apt-get" else []
    steps.append([manager, "install", "-y", *packages])
    if os.geteuid() == 0:
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        # One unreachable repository fails the update, while the install may still succeed.
        statuses = [subprocess.run([*step, "-q"], env=quiet).returncode for step in steps]
        if statuses[-1] == 0:
            return ""
    return "System packages are missing. Run:\n  " + " && ".join(f"sudo {shlex.join(step)}" for step in steps)


def fitting_build() -> str:
    """The build of torch that can use the first NVIDIA card with its driver; else `cpu`."""
    cards = output_of(["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"])
    if card := re.match(r"(\d+\.\d+), (\d+)", cards):
        capability, driver = float(card[1]), int(card[2])
        for build, (oldest_driver, oldest_card, newest_card) in CUDA_BUILDS.items():
            if driver >= oldest_driver and oldest_card <= capability <= newest_card:
                return build
    if shutil.which("nvidia-smi"):
        print("No build of torch fits this NVIDIA card and its driver, so the CPU will do the work.")
    return "cpu"


def newest_torch(build: str, listing: str) -> str | None:
    """From what `pip index versions` prints."""
    versions = [tuple(map(int, parts)) for parts in re.findall(rf"(\d+)\.(\d+)\.(\d+)\+{build}\b", listing)]
    newest = max(versions, default=())
    return "torch=={}.{}.{}+{}".format(*newest, build) if newest >= OLDEST_TORCH else None


def install_torch(build: str) -> None:
    """PyPI's torch for Linux brings gigabytes of one CUDA. Try pip's own sources, then PyTorch's index."""
    if build == PYPI_BUILD:
        return
    for index in ([], ["--index-url", f"{TORCH_WHEELS}/{build}"]):
        listing = output_of([*PIP, "index", "versions", "torch", "--retries=1", "--timeout=15", *index])
        if requirement := newest_torch(build, listing):
            # Its dependencies come from PyPI, along with ours.
            subprocess.run([*PIP, "install", "--quiet", "--no-deps", requirement, *index], check=True)
            return
    print(f"torch's {build} build is out of reach, so PyPI's build for CUDA 13 will be installed.")


def install_project(for_tests: bool) -> None:
    has_libk4a = sys.platform == "linux" and "libk4a.so" in shared_libraries()
    wanted = hashlib.sha256(
        (ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{has_libk4a}".encode()
    ).hexdigest()
    stamp, with_tools = VENV / "installed", f"{wanted} dev"
    if stamp.exists() and stamp.read_text() in (with_tools, with_tools if for_tests else wanted):
        return
    print("Installing DepthFace and its dependencies in .venv; this takes a minute or two.", flush=True)
    if not output_of([*PIP, "--version"]):
        subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
    if sys.platform == "linux" and not output_of([*PIP, "show", "torch"]):
        install_torch(fitting_build())
    install = [*PIP, "install", "--quiet", "--editable"]
    subprocess.run([*install, ".[dev]" if for_tests else "."], cwd=ROOT, check=True)
    # No marker can tell whether there is a wheel for this glibc, or one newer than pyproject.toml.
    if not output_of([*PIP, "show", "pyrealsense2"]) and not output_of(
        [*PIP, "install", "--only-binary=:all:", "pyrealsense2>=2.54"]
    ):
        print("Going on without RealSense cameras: pyrealsense2 has no wheel for this Python and system.")
    if has_libk4a and subprocess.run([*install, ".[kinect]"], cwd=ROOT).returncode:
        print("Going on without the Kinect: pyk4a needs g++, Python's headers and libk4a1.4-dev to build.")
        return
    stamp.write_text(with_tools if for_tests else wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tests",
        action="store_true",
        help="also the tests' tools and libraries, and a screen if there is none",
    )
    for_tests = parser.parse_args().tests
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("DepthFace needs Python 3.11 or newer. Install one and name it: make run PYTHON=python3.12")
    advice = install_system_packages(for_tests)
    if advice and for_tests:
        sys.exit(advice)
    try:
        install_project(for_tests)
    except subprocess.CalledProcessError as error:
        sys.exit(advice or f"Set-up failed at: {shlex.join(error.cmd)}")
    # The command line works without the window's libraries, so this is no reason to stop.
    if advice:
        print(advice, file=sys.stderr)


if __name__ == "__main__":
    main()
