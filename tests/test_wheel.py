"""What a wheel holds. `scripts/check_systems.py` goes on to install and use one."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("app", "recognition", "sensors", "ui")


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(tmp_path):
    for name in (*PACKAGES, "tests", "scripts"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    paths = [path for name in PACKAGES for path in (tmp_path / name).rglob("*") if path.is_file()]
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("dist/*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {path.relative_to(tmp_path).as_posix() for path in paths}
