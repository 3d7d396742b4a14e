"""Installs this checkout's wheel on other systems, and runs tests/test_installed.py against each.

It runs on x86-64 Debian or Ubuntu. torch is left out, since a CPU does without its gigabytes.
"""

import argparse
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from scripts.set_up import LIBRARIES, OLDEST_PYTHON, ROOT

CACHE = user_cache_path("depthface-systems")
UV = (sys.executable, "-m", "uv", "--quiet")
NEWEST_PYTHON = "3.14"
"""The newest for which ONNX Runtime and the RealSense SDK have wheels."""
EMULATED_PYTHON = "3.12"
PATIENCE_S = 1500
"""For one command, on an emulated processor."""


@dataclass(frozen=True)
class System:
    python: Path
    """A program that starts the system's Python."""
    depthface: Path
    """Likewise for the command that pip will install there."""
    uv_options: tuple[str | Path, ...]
    """Where its libraries go, and which are chosen."""


def run(*command: str | Path) -> None:
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True)


def require(program: str, packages: str) -> None:
    if not shutil.which(program):
        sys.exit(f"{program} is missing; install {packages}")


def conda_python(prefix: Path, version: str, *options: str) -> None:
    require("micromamba", "it from https://mamba.readthedocs.io")
    channel = ("--override-channels", "--channel=conda-forge")
    run("micromamba", "create", "-qy", "--prefix", prefix, *channel, *options, f"python={version}", "pip")


def launcher(path: Path, *command: str | Path, **environment: str | Path) -> Path:
    """Writes a script that runs `command` with its own arguments added."""
    words = ["env", *(f"{name}={value}" for name, value in environment.items()), *map(str, command)]
    path.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    path.chmod(0o755)
    return path


def native(folder: Path, version: str, *uv_options: str) -> System:
    python = folder / "bin" / "python"
    if not python.exists():
        if shutil.which("micromamba"):
            conda_python(folder, version)
        else:
            run(*UV, "venv", "--seed", "--clear", "--python", version, folder)
    return System(python, python.with_name("depthface"), ("--python", python, *uv_options))


def newest(folder: Path) -> System:
    return native(folder / NEWEST_PYTHON, NEWEST_PYTHON)


def lowest(folder: Path) -> System:
    version = "{}.{}".format(*OLDEST_PYTHON)
    return native(folder / version, version, "--resolution=lowest-direct")


def cross_install(site_packages: Path, target: str) -> tuple[str | Path, ...]:
    return "--target", site_packages, "--python-version", EMULATED_PYTHON, "--python-platform", target


def wine(folder: Path) -> System:
    """Windows, with what Wine 8 lacks worked around. Qt's own Windows plugin does not start there."""
    for program in ("wine", "x86_64-w64-mingw32-ld"):
        require(program, "wine, wine64 and binutils-mingw-w64-x86-64")
    prefix, python = folder / "python", folder / "run-python"
    site_packages = prefix / "Lib" / "site-packages"
    environment = {
        "WINEPREFIX": str(folder / "windows"),
        "WINEPATH": f"Z:{prefix};Z:{prefix}/Library/bin",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b",
        "WINEQT_QPA_PLATFORM": "offscreen",
        "KMP_AFFINITY": "disabled",
    }
    if not python.exists():
        conda_python(prefix, EMULATED_PYTHON, "--platform=win-64")
        # micromamba puts pip in Linux's lib, which Windows cannot tell from Lib.
        shutil.copytree(next(prefix.glob("lib/*/site-packages")), site_packages, dirs_exist_ok=True)
        shutil.rmtree(prefix / "lib")
        # Wine 8 has no working WMI, CopyFile2 or ProcessPrng.
        (prefix / "DLLs" / "_wmi.pyd").unlink()
        (site_packages / "wine.pth").write_text("import _winapi; vars(_winapi).pop('CopyFile2', None)\n")
        run(launcher(folder / "configure", "wine", "winecfg", **environment), "-v", "win10")
        exports, empty = folder / "bcryptprimitives.def", folder / "empty.o"
        exports.write_text("LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n")
        library = folder / "windows/drive_c/windows/system32/bcryptprimitives.dll"
        run("x86_64-w64-mingw32-as", "-o", empty)
        run("x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, empty, exports)
    return System(
        launcher(python, "wine", prefix / "python.exe", **environment),
        launcher(folder / "run-depthface", "wine", prefix / "Scripts" / "depthface.exe", **environment),
        # Later versions of Qt need Windows' ICU library.
        (*cross_install(site_packages, "x86_64-pc-windows-msvc"), "PySide6-Essentials<6.9"),
    )


def unpack_arm_libraries(sysroot: Path) -> None:
    """Those of this distribution's arm64 port, by an apt that keeps apart from the system's."""
    with tempfile.TemporaryDirectory() as state:
        Path(state).chmod(0o755)  # apt downloads as a user of its own
        for name in ("lists", "archives"):
            Path(state, name, "partial").mkdir(parents=True)
        settings = ["APT::Architecture=arm64", "APT::Architectures=arm64", f"Dir::State::status={os.devnull}"]
        settings += [f"Dir::State={state}", f"Dir::Cache={state}", "Debug::NoLocking=1"]
        apt = ("apt-get", "-qq", *(f"-o{setting}" for setting in settings))
        run(*apt, "update")
        run(*apt, "install", "--download-only", "--no-install-recommends", *LIBRARIES.values())
        for package in Path(state).glob("archives/*.deb"):
            run("dpkg-deb", "--extract", package, sysroot)


def aarch64(folder: Path) -> System:
    """Linux on a Raspberry Pi 4's processor."""
    require("qemu-aarch64-static", "qemu-user-static")
    prefix, sysroot = folder / "python", folder / "sysroot"
    python = prefix / "bin" / "run-python"
    if not python.exists():
        conda_python(prefix, EMULATED_PYTHON, "--platform=linux-aarch64")
        unpack_arm_libraries(sysroot)
        # ONNX Runtime crashes on the host's description of an x86 processor.
        (sysroot / "proc").mkdir(exist_ok=True)
        core = "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd08\n"
        cores = (f"processor\t: {number}\n{core}\n" for number in range(os.cpu_count() or 1))
        (sysroot / "proc" / "cpuinfo").write_text("".join(cores))
    # With -0 Python takes the launcher for itself, so the processes that it starts are emulated too.
    qemu = ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", sysroot, "-0", python]
    # Or Qt would load the distribution's C++ library, which is too old for conda-forge's sqlite3.
    qemu += ["-E", f"LD_LIBRARY_PATH={prefix}/lib"]
    glibc = platform.libc_ver()[1].replace(".", "_")
    return System(
        launcher(python, *qemu, prefix / "bin" / "python"),
        prefix / "bin" / "depthface",
        cross_install(prefix / f"lib/python{EMULATED_PYTHON}/site-packages", f"aarch64-manylinux_{glibc}"),
    )


SYSTEMS = {make.__name__: make for make in (newest, lowest, wine, aarch64)}


def passes(name: str, wheel: Path) -> bool:
    print(f"== {name}, in {CACHE / name}", flush=True)
    system, left_out = SYSTEMS[name](CACHE / name), wheel.with_name("left-out.txt")
    left_out.write_text("torch")
    libraries = ("--requirements", ROOT / "pyproject.toml", "--excludes", left_out)
    run(*UV, "pip", "install", "--upgrade", "--only-binary=:all:", *libraries, *system.uv_options)
    reinstall = ("install", "-qq", "--no-index", "--no-deps", "--force-reinstall")
    # Under Wine, Python cannot start on the handles of a terminal or a file.
    pip = subprocess.run([system.python, "-m", "pip", *reinstall, wheel], input=b"", capture_output=True)
    if pip.returncode:
        sys.exit(pip.stderr.decode(errors="replace"))
    options = ("-qrs", "--tb=short", f"--depthface={system.depthface}", f"--patience={PATIENCE_S}")
    tests = subprocess.run([sys.executable, "-m", "pytest", "tests/test_installed.py", *options], cwd=ROOT)
    return tests.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "systems", nargs="*", metavar="SYSTEM", help=f"of {', '.join(SYSTEMS)}; all by default"
    )
    names = parser.parse_args().systems or list(SYSTEMS)
    if unknown := set(names) - set(SYSTEMS):
        parser.error(f"there is no system {unknown.pop()}")
    # Or the systems would import the checkout in place of the wheel.
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as dist:
        run(*UV, "build", "--out-dir", dist, ROOT)
        (wheel,) = Path(dist).glob("*.whl")
        failed = [name for name in names if not passes(name, wheel)]
    sys.exit(f"Failed on: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
