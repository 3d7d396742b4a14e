import os
import sys
import sysconfig
from pathlib import Path

import pytest

from sensors.cameras import usb
from tests.sensors.rig import Rig

# A developer's shell must not switch on the search for cameras on the network.
os.environ.pop("DEPTHFACE_ETHERNET", None)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
WINDOW_TESTS = ("tests/ui/", "tests/app/test_privacy.py", "tests/test_installed.py", "tests/test_manual.py")


def pytest_addoption(parser):
    installed = Path(sysconfig.get_path("scripts"), "depthface")
    parser.addoption("--depthface", default=installed, help="the command that test_installed.py runs")
    parser.addoption("--patience", type=float, default=180, help="the seconds that each run of it may take")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs a whole file, for its fixtures' sake, and all windows, which vie for the focus."""
    for item in items:
        file = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group("windows" if file.startswith(WINDOW_TESTS) else file))


@pytest.fixture(scope="session")
def shared_data():
    """Third-party frames, recordings and scans, which may not be committed."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the third-party data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """No test, and no process that it starts, may touch the real gallery or settings."""
    root = tmp_path_factory.mktemp("user")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_VIDEOS_DIR", "XDG_DOCUMENTS_DIR"):
        monkeypatch.setenv(name, str(root / name.lower()))
    for name in ("APPDATA", "LOCAL_APPDATA", "MYVIDEO", "PERSONAL"):
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(root / name.lower()))
    return root


@pytest.fixture
def rig(tmp_path_factory, monkeypatch):
    """Puts stand-in cameras in the place of real ones, for every SDK process that the test starts."""
    if sys.platform != "linux":
        pytest.skip("the stand-in cameras need Linux")
    rig = Rig(tmp_path_factory.mktemp("rig"))
    for name, value in rig.environment().items():
        monkeypatch.setenv(name, value)
    for name, folder in (("SYSFS", "sysfs"), ("DEVICE_NODES", "nodes")):
        monkeypatch.setattr(usb, name, rig.folder / folder)
    return rig
