"""Resolves the dependencies to wheels alone, for every Python and system. It needs uv."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
OLDEST_MACOS = "14.0"
# With the glibc that the newest Qt asks for.
SYSTEMS = {
    "Linux x86-64": "x86_64-manylinux_2_34",
    "Linux aarch64": "aarch64-manylinux_2_39",
    "Windows x86-64": "x86_64-pc-windows-msvc",
    "macOS arm64": "aarch64-apple-darwin",
}


def resolve(python: str, platform: str, extras: list[str]) -> tuple[bool, str]:
    """Whether it resolves, and with which RealSense SDK or else why not."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:"]
    command += ["--python", sys.executable, "--python-version", python, "--python-platform", platform]
    command += [*(f"--extra={extra}" for extra in extras), str(ROOT / "pyproject.toml")]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    )
    if done.returncode:
        return False, " ".join(done.stderr.split())
    return True, " ".join(re.findall(r"^(?:torch|pyrealsense2)==\S+", done.stdout, re.MULTILINE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extra", action="append", default=[], help="an extra to include, such as dev")
    extras, failures = parser.parse_args().extra, 0
    for system, platform in SYSTEMS.items():
        for python in PYTHONS:
            resolves, details = resolve(python, platform, extras)
            print(f"{'ok' if resolves else 'FAILED'}: {system}, Python {python}: {details}", flush=True)
            failures += not resolves
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
