"""What the whole product does not do: use the network, unpickle, or let others read what it writes."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.command_line import depthface
from tests.sensors.rig import PROJECT

WATCHER = Path(__file__).with_name("watcher")


def watched(folder, *arguments):
    """What the watcher notes of a Python process and its children."""
    notes, path = folder / "notes.txt", os.pathsep.join([str(WATCHER), str(PROJECT)])
    notes.touch(0o600)
    environment = os.environ | {"PYTHONPATH": path, "WATCHER_NOTES": str(notes)}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, umask=0, timeout=600)
    return done.returncode, notes.read_text().splitlines()


def test_the_watcher_sees_what_it_watches_for(tmp_path):
    code = "import pickle, socket; pickle.loads(pickle.dumps(int)); socket.socket()"
    assert watched(tmp_path, "-c", code) == (1, ["pickle.find_class __main__", "socket.__new__"])


def test_no_command_opens_a_socket_unpickles_or_writes_for_others_to_read(tmp_path, user_folders):
    assert watched(tmp_path, "-m", "tests.app.tour") == (0, [])
    files = [path for root in (tmp_path, user_folders) for path in root.rglob("*") if path.is_file()]
    assert {".sqlite", ".mkv", ".png", ".ply", ".json", ".html"} <= {path.suffix for path in files}
    if os.name == "posix":
        # Simulated people are nobody's secret.
        shared = [path for path in files if path.stat().st_mode & 0o077 and "simulated" not in path.parts]
        assert shared == []


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    "line",
    [
        "identify array.npy --intrinsics 365",
        "identify pickle.npy --intrinsics 365",
        "simulate -o out --camera d435 --people 1 --face-model model.npz",
        "people import pickle.npy",
    ],
)
def test_a_pickle_is_refused_unopened(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    array = np.array([[Marker()]])
    np.save("array.npy", array)
    np.savez("model.npz", mean=array, identity=0, expression=0, expression_names=0, triangles=0)
    Path("pickle.npy").write_bytes(pickle.dumps([Marker(), bytes(1000)]))
    assert len(depthface(*line.split(), status=1).stderr.splitlines()) == 1
    assert not Path("unpickled").exists()
