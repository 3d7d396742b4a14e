"""The command line's own rules, on a scripted recognizer."""

import errno
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from app.cli import main
from app.cli.export_folders import source_folders
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS
from recognition.recognizer import DEFAULT_STRANGER_RATE
from sensors.source import DepthSource
from tests.command_line import depthface, identified
from tests.scripted import (
    ANN,
    BOB,
    CAT,
    SIZE,
    STRANGER,
    CosineMatcher,
    ScriptedRecognizer,
    Seen,
    blend,
    video,
)

LENS = ("--intrinsics", 100)


@pytest.fixture(autouse=True)
def scripted(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "deep", lambda *_: ScriptedRecognizer())
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def enrolled():
    save("people/Ann", Seen(ANN))
    save("people/Bob", Seen(BOB), Seen(BOB, yaw=20))
    depthface("enroll", "--folders", "people", *LENS)


def save(folder, *shots):
    Path(folder).mkdir(parents=True)
    for index, frame in enumerate(video(*shots)):
        Image.fromarray(frame.depth).save(f"{folder}/{index}.png")
    return folder


def listed(*options):
    return {
        row["name"]: row["views"]
        for row in json.loads(depthface("people", "list", "--json", *options).stdout)
    }


def plug_in_camera(monkeypatch, *shots):
    class Camera(DepthSource):
        name, live = "realsense", True

        def __iter__(self):
            yield from video(*shots)
            raise KeyboardInterrupt

    monkeypatch.setattr("app.cli.job.open_source", lambda *arguments: Camera())


def test_help_loads_no_heavy_library():
    check = "import sys, app.cli; print({'numpy', 'torch', 'cv2', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
    assert f"[default: {DEFAULT_STRANGER_RATE}]" in " ".join(depthface("identify", "--help").stdout.split())


@pytest.mark.parametrize(
    "line",
    [
        "enroll",
        "enroll Ann",
        "enroll Ann a.png --folders x",
        "enroll Ann a.png realsense",
        "identify",
        "identify a.png --stranger-rate 0",
        "identify a.png --stranger-rate nan",
        "identify a.png --depth-unit -1",
        "identify a.png --frames 0",
        "identify a.png --frames 99999999999999999999",
        "reconstruct a.png",
    ],
)
def test_wrong_usage_exits_with_2(line):
    assert "Usage:" in depthface(*line.split(), status=2).stderr


def test_json_has_the_documented_shape(enrolled):
    save("take", (Seen(STRANGER, x=20, z=900), Seen(BOB, yaw=3.14, pitch=-1)), ())
    first, second = identified("take", *LENS, "--top", 1)
    assert first.pop("ms") >= 0
    assert (first["source"], first["frame"]) == (str(Path("take/0.png")), 0)
    assert first["faces"][0] == {
        "track": 1,
        "box": [70, 19, 20, 24],
        "nose": [80, 31],
        "distance_mm": 700,
        "pose": {"yaw": 3.1, "pitch": -1, "roll": 0},
        "status": "identified",
        "name": "Bob",
        "threshold": 0.8,
        "candidates": [{"name": "Bob", "score": 1}],
    }
    assert (first["faces"][1]["status"], first["faces"][1]["name"]) == ("unknown", None)
    assert (first["time_s"], second["time_s"], second["frame"], second["faces"]) == (0, 0.033, 1, [])


def test_readable_output_has_a_line_for_each_image(enrolled):
    save("take", Seen(ANN), Seen(ANN), Seen(ANN, problem=Status.TOO_FAR), ())
    lines = depthface("identify", "take", *LENS).stdout.splitlines()
    assert lines[0] == f"{Path('take/0.png')}: Ann at 0.70 m (Ann 1.00, Bob 0.00, threshold 0.80)"
    assert [line.split(": ")[1][:7] for line in lines] == ["Ann at ", "Ann at ", "Too far", "no face"]


def test_sources_are_independent_and_limited_each(enrolled):
    save("take", *[Seen(ANN)] * 9)
    frames = identified("take", "take", *LENS, "--frames", 2)
    assert [(frame["frame"], frame["faces"][0]["track"]) for frame in frames] == [
        (0, 1),
        (1, 1),
        (0, 2),
        (1, 2),
    ]
    assert len(identified("take", *LENS, "--seconds", 0.15)) == 5


def test_bad_files_are_reported_and_the_rest_done(enrolled):
    save("take", Seen(ANN), Seen(ANN), Seen(BOB))
    Path("take/1.png").write_bytes(b"\x89PNG")
    result = depthface("identify", "gone\x1b[2J.png", "take", "--json", *LENS, status=1)
    assert [json.loads(line)["faces"][0]["name"] for line in result.stdout.splitlines()] == ["Ann", "Bob"]
    gone, cut = result.stderr.splitlines()
    assert gone.startswith("Error: gone\\x1b[2J.png: no such file")
    assert "1.png" in cut


def test_a_camera_prints_changes_until_it_is_stopped(enrolled, monkeypatch):
    plug_in_camera(monkeypatch, *[Seen(ANN)] * 9, *[Seen(STRANGER)] * 9)
    lines = depthface("identify", "realsense").stdout.splitlines()
    assert [line.split(" at ")[0] for line in lines] == [
        "realsense, frame 0: Ann",
        "realsense, frame 9: Unknown",
    ]


def test_enroll_counts_what_it_skips_and_warns_of_a_double(enrolled):
    result = depthface("enroll", "Annie", save("take", (), Seen(ANN)), *LENS)
    assert result.stdout == "Enrolled Annie: 1 new view, 1 in all; skipped 1 frame (no face: 1)\n"
    assert "resembles 'Ann'" in result.stderr


@pytest.mark.parametrize("people_per_index", [2, 200])
def test_a_batch_warns_of_each_look_alike_of_someone_before(enrolled, monkeypatch, people_per_index):
    monkeypatch.setattr("app.cli.commands.enroll.PEOPLE_PER_INDEX", people_per_index)
    near = blend(CAT, 0.9)
    for name, look in {"Bob": BOB, "c": CAT, "d": near, "e": near, "f": near, "g": ANN}.items():
        save(f"more/{name}", Seen(look))
    warnings = depthface("enroll", "--folders", "more", *LENS).stderr
    pairs = re.findall(r"Warning: The face of '(\w+)' resembles '(\w+)', who is already enrolled", warnings)
    assert pairs == [("d", "c"), ("e", "d"), ("f", "d"), ("g", "Ann")]
    assert len(warnings.splitlines()) == len(pairs)


def test_a_batch_indexes_the_gallery_once(enrolled, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        ScriptedRecognizer, "matcher", lambda _, people: sizes.append(len(people)) or CosineMatcher(people)
    )
    for index, look in enumerate(np.eye(SIZE)[2:]):
        save(f"more/{index}", Seen(look))
    depthface("enroll", "--folders", "more", *LENS)
    assert sizes == [SIZE - 1]


def test_one_bad_folder_does_not_stop_the_others():
    save("people/a nobody", ())
    Path("people/empty").mkdir()
    save("people/.hidden", Seen(BOB))
    save("people/Zoë", Seen(ANN))
    Path("people/notes.txt").touch()
    result = depthface("enroll", "--folders", "people", "--gallery", "own.db", *LENS, status=1)
    assert len(result.stderr.splitlines()) == 2
    assert (listed("--gallery", "own.db"), listed()) == ({"Zoë": 1}, {})


@pytest.mark.parametrize("line", ["enroll --folders people", "enroll Ann people/Ann"])
def test_a_folder_of_recordings_is_a_person_too(line):
    Path("people/Ann").mkdir(parents=True)
    depthface("record", save("take", Seen(ANN), Seen(ANN, yaw=9)), "-o", "people/Ann/one.mkv", *LENS)
    depthface(*line.split())
    assert listed() == {"Ann": 2}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("enroll Ann take", "--intrinsics"),
        ("enroll Ann take --intrinsics 100", "several faces"),
        ("enroll Unknown take --intrinsics 100", "another name"),
        ("enroll --folders take", "no subfolders"),
        ("enroll --folders gone", "not a folder"),
        ("identify take --intrinsics 100 --gallery take/0.png", "not a DepthFace gallery"),
        ("reconstruct take/1.png -o out --intrinsics 100", "no face"),
        ("reconstruct take -o take/0.png/out --intrinsics 100", "Cannot make"),
        ("people remove Ann", "not in"),
        ("people export out", "Nobody"),
        pytest.param(f"people import {'x' * 300}", "not a file", id="import, name too long"),
        pytest.param(
            f"identify take --intrinsics {'x' * 300}", "JSON or YAML file", id="intrinsics, name too long"
        ),
        ("people import take/0.png", "not a DepthFace gallery"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(line, cause):
    save("take", (Seen(ANN, x=20), Seen(BOB)), ())
    result = depthface(*line.split(), status=1)
    (message,) = result.output.splitlines()
    assert cause in message
    assert not Gallery().path.exists()
    assert not Path("out").exists()


def test_a_camera_guides_enrollment_in_the_terminal(monkeypatch):
    poses = [(0, 0), (25, 0), (-25, 0), (0, 15), (0, -15), (0, 0)]
    turns = [Seen(ANN, yaw=yaw, pitch=pitch) for yaw, pitch in poses for _ in range(15)]
    plug_in_camera(monkeypatch, *[Seen(ANN, problem=Status.TOO_FAR)] * 9, *turns)
    assert "nothing was stored" in depthface("enroll", "Ann", "realsense", "--frames", 40, status=1).stderr
    assert listed() == {}
    told = depthface("enroll", "Ann", "realsense").stderr
    order = ("straight", "Come closer", "left", "right", "up", "down", "last check", "Recognized")
    places = [told.index(words) for words in order]
    assert places == sorted(places)
    assert list(listed()) == ["Ann"]


def test_a_cancelled_enrollment_stores_nothing(monkeypatch):
    plug_in_camera(monkeypatch, *[Seen(ANN)] * 20)
    depthface("enroll", "Ann", "realsense", status=1)
    assert listed() == {}


def test_reconstruct_writes_the_best_usable_frame():
    shots = Seen(ANN, quality=0.3), Seen(ANN, quality=0.6, yaw=12), Seen(ANN, problem=Status.OCCLUDED)
    command = ("reconstruct", save("take", *shots), "-o", "a/b", *LENS)
    depthface(*command)
    parameters = json.loads(Path("a/b/parameters.json").read_text())
    assert (parameters["frame"], parameters["pose"]["yaw"], len(parameters["shape"])) == (1, 12, 199)
    assert parameters["features"] == ANN.tolist()
    heights_mm = np.asarray(Image.open("a/b/normalized.png")) * parameters["normalized_unit_mm"]
    assert heights_mm[0, :2] == pytest.approx([70, 50])
    assert np.asarray(Image.open("a/b/hha.png"))[0, 0].tolist() == [1, 2, 3]
    assert [trimesh.load(f"a/b/{name}.ply").vertices.max() for name in ("mesh", "neutral")] == [2, 1]
    assert "--force" in depthface(*command, status=1).stderr
    for name in ("mesh.ply", "parameters.json", "patch.png"):
        Path("a/b", name).write_text("mine")
        assert f"{name} exists and is not marked" in depthface(*command, "--force", status=1).stderr
        assert Path("a/b", name).read_text() == "mine"
        Path("a/b", name).unlink()
    depthface(*command, "--force")
    Path("a/b/hha.png").rename("a/b/patch.png")  # as if the other method had left it
    depthface(*command, "--force")
    assert not Path("a/b/patch.png").exists()


def test_reconstruct_mirrors_many_sources_and_carries_on():
    for folder in ("in/ann", "in/bob"):
        Path(folder).mkdir(parents=True)
    sources = save("in/ann/take", Seen(ANN), Seen(BOB)), save("in/bob/take", Seen(BOB))
    shown = depthface("reconstruct", sources[0], "in/absent.png", sources[1], "-o", "best", *LENS, status=1)
    assert "absent.png" in shown.stderr
    assert sorted(str(path.parent) for path in Path("best").rglob("*.json")) == [
        str(Path("best", name, "take")) for name in ("ann", "bob")
    ]
    depthface("reconstruct", *sources, "--every-frame", "-o", "all", *LENS)
    embeddings = [json.loads(path.read_text())["embedding"] for path in sorted(Path("all").rglob("*.json"))]
    assert embeddings[0] != embeddings[1] == embeddings[2]
    assert (
        "--force" in depthface("reconstruct", *sources, "--every-frame", "-o", "all", *LENS, status=1).stderr
    )


def test_sources_of_one_stem_keep_their_suffixes():
    folders = source_folders(Path("out"), ["a/b.ply", "a/B.obj", "a/c.abs.gz", "kinect:1"])
    assert [folder.name for folder in folders.values()] == ["b.ply", "B.obj", "c", "kinect-1"]


def test_people_are_renamed_exported_removed_and_imported(enrolled):
    depthface("people", "rename", "Ann", "<b>Anna")
    assert "<b>Anna     1 view" in depthface("people", "list").stdout
    depthface("people", "export", "all")
    depthface("people", "export", "all", status=1)
    depthface("people", "remove", "Bob")
    assert "<b>Anna" in depthface("people", "import", "all", status=1).stderr
    assert listed() == {"<b>Anna": 1}
    result = depthface("people", "import", "all", "--on-conflict", "skip")
    assert result.stdout == "Imported 1 person: Bob\nSkipped 1 person: <b>Anna\n"
    assert listed() == {"<b>Anna": 1, "Bob": 2}


def test_a_name_that_looks_like_a_path_touches_no_file(enrolled):
    before = set(Path().rglob("*"))
    depthface("enroll", "../x", "people/Ann", *LENS)
    depthface("people", "export", "one", "../x")
    assert set(Path().rglob("*")) - before == {Path("one")}
    assert not Path("../x").exists()
    assert listed("--gallery", "one") == {"../x": 1}


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_force_replaces_only_an_ordinary_file(enrolled):
    os.mkfifo("pipe")
    assert "not an ordinary file" in depthface("people", "export", "pipe", "--force", status=1).stderr
    assert Path("pipe").is_fifo()


def test_output_that_the_console_cannot_encode_is_spelled_out(enrolled, monkeypatch):
    depthface("people", "rename", "Ann", "李 Zoë")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    main(["people", "list"], standalone_mode=False)
    assert b"\\u674e Zo\xeb" in sys.stdout.buffer.getvalue()


def test_output_to_a_full_disk_is_one_line(enrolled, monkeypatch, capsys):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(sys, "stdout", Full())
    assert main(["identify", "people/Ann", "--intrinsics", "100"], standalone_mode=False) == 1
    assert capsys.readouterr().err.startswith("Error: Cannot write the output: No space")


def test_on_windows_wildcards_find_files_but_stay_whole_in_names(enrolled, monkeypatch, capsys):
    monkeypatch.setattr("click.core.os", type("Windows", (), vars(os) | {"name": "nt"}))
    for line in ("people rename Ann p*", "identify people/Bob/*.png --intrinsics 100"):
        monkeypatch.setattr(sys, "argv", ["depthface", *line.split()])
        assert not main(standalone_mode=False)
    assert capsys.readouterr().out.count(": Bob at") == 2
    assert list(listed()) == ["Bob", "p*"]


def test_a_forgotten_name_does_not_become_the_first_file(enrolled):
    assert (
        "NAME before" in depthface("enroll", "people/Bob/0.png", "people/Bob/1.png", *LENS, status=2).stderr
    )
    assert list(listed()) == ["Ann", "Bob"]
