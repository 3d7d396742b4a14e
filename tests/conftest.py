import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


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
    if os.name == "nt":
        for name in ("APPDATA", "LOCAL_APPDATA", "MYVIDEO", "PERSONAL"):
            monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(root / name.lower()))
    return root
