"""`depthface watch`, and the same events from Python."""

import csv
import errno
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from app import api
from app.cli.terminal import say
from app.live import watching
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS
from recognition.tracking import visit_file, visits
from recognition.tracking.visit_file import VisitFile
from sensors.errors import CameraError, CameraProblem
from sensors.source import DepthSource
from tests.command_line import depthface
from tests.scripted import ANN, BOB, STRANGER, ScriptedRecognizer, Seen, enroll, frame_of, video
from tests.sensors.samples import record, wait_until

SCRIPTED_PROGRAM = """
from app.cli import main
from recognition.methods import METHODS
from tests.scripted import ScriptedRecognizer
METHODS["deep"] = lambda *_: ScriptedRecognizer()
main()
"""


@pytest.fixture(autouse=True)
def scripted(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "deep", lambda *_: ScriptedRecognizer())
    monkeypatch.chdir(tmp_path)
    enroll(Gallery(), Ann=ANN, Bob=BOB)


@pytest.fixture
def take():
    return record(video(*[Seen(ANN)] * 31, *[()] * 160, *[Seen(STRANGER)] * 40), Path("take.mkv")).path


def watched(*arguments):
    return [json.loads(line) for line in depthface("watch", *arguments).stdout.splitlines()]


def logged(path="log.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_recording_gives_its_events_and_the_log_grows_by_its_visits(take):
    events = watched(take, "--log", "log.csv")
    assert all(datetime.fromisoformat(event.pop("time")).tzinfo for event in events)
    assert [event.pop("time_s") for event in events] == pytest.approx([0, 6, 7.4, 7.7], abs=0.07)
    assert [event.pop("seconds") for event in events[1::2]] == pytest.approx([1, 0.3], abs=0.05)
    assert events == [
        {"event": kind, "source": "take.mkv", "visit": visit, "name": name, "score": score}
        for visit, name, score in ((1, "Ann", 1), (2, None, None))
        for kind in ("arrived", "left")
    ]
    assert [event["event"] for event in watched(take, "--log", "log.csv", "--seconds", 2)] == [
        "arrived",
        "left",
    ]
    first, *others = logged()
    assert (first["name"], float(first["best_score"]), first["source"]) == ("Ann", 1, "take.mkv")
    assert (
        datetime.fromisoformat(first["last_seen"]) - datetime.fromisoformat(first["first_seen"])
    ).seconds == 1
    assert [row["name"] for row in others] == ["Unknown", "Ann"]
    assert os.name != "posix" or Path("log.csv").stat().st_mode & 0o077 == 0


def test_a_label_replaces_the_source_and_passers_by_are_ignored():
    record(video(*[(Seen(ANN, x=30), Seen(BOB, x=110, z=1200))] * 3), Path("two.mkv"))
    events = watched("two.mkv", "--within", 1000, "--label", "Back door", "--log", "log.csv")
    assert [(one["name"], one["source"]) for one in (*events, *logged())] == [("Ann", "Back door")] * 3
    assert [(one.name, one.source) for one in api.watch("two.mkv", within_mm=1000, label="A")] == [
        ("Ann", "A")
    ] * 2
    assert len(watched("two.mkv")) == 4
    depthface("watch", "two.mkv", "--within", 1.5, status=2)


def test_only_a_learning_watch_writes_to_the_gallery(take):
    before = Gallery().path.read_bytes()
    watched(take)
    assert Gallery().path.read_bytes() == before
    watched(take, "--learn")
    assert ["last_seen" in one for one in json.loads(depthface("people", "list", "--json").stdout)] == [
        True,
        False,
    ]
    assert depthface("people", "list").stdout.count("last seen") == 1


def test_a_person_is_erased_from_the_log_while_they_stand_before_the_camera(take, monkeypatch):
    watched(take, "--log", "log.csv")
    removing = [sys.executable, "-m", "app", "people", "remove", "Ann", "--log", "log.csv"]
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    before_each_line(monkeypatch, lambda event: event["name"] == "Ann" and subprocess.check_call(removing))
    watched(take, "--log", "log.csv")
    assert [row["name"] for row in logged()] == ["Unknown"] * 3


def test_removing_checks_the_logs_first_and_finds_someone_who_has_left_the_gallery(take):
    watched(take, "--log", "log.csv")
    depthface("people", "remove", "Ann", "--log", "log.csv", "--log", "absent.csv", status=1)
    assert Gallery().stored_name("Ann") == logged()[0]["name"] == "Ann"
    depthface("people", "remove", "Ann")
    assert depthface("people", "remove", "Ann", "--log", "log.csv").stdout == "Erased 1 visit from log.csv\n"
    depthface("people", "remove", "Ann", "--log", "log.csv", status=1)


def test_old_rows_are_dropped_and_the_rest_is_summed_up_by_day(take):
    Path("log.csv").write_bytes(
        (Path(__file__).parents[2] / "fixtures" / "visits-v1.csv").read_bytes().replace(b"2027", b"2017")
    )
    assert depthface("visits", "log.csv").stdout.startswith(
        "2017-01-04  14:50:29 to 14:50:46  1 visit     Demo A\n"
    )
    watched(take, "--log", "log.csv", "--keep-days", 30)
    ann, _ = json.loads(depthface("visits", "log.csv", "--json").stdout)
    times = {key: logged()[0][key] for key in ("first_seen", "last_seen")}
    assert ann == {"day": times["first_seen"][:10], "name": "Ann", "visits": 1} | times
    depthface("watch", take, "--keep-days", 30, status=2)


def before_each_line(monkeypatch, act):
    """`act` is given each event that the command is about to print."""
    monkeypatch.setattr("app.cli.commands.watch.say", lambda line: (act(json.loads(line)), say(line)))


def test_the_log_is_completed_when_the_reader_goes_away(monkeypatch):
    def hang_up(event):
        if event["name"] == "Bob":
            raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    before_each_line(monkeypatch, hang_up)
    record(video(*[Seen(ANN)] * 35, *[Seen(BOB)] * 60), Path("two.mkv"))
    depthface("watch", "two.mkv", "--log", "log.csv", status=1)
    assert [(row["name"], row["last_seen"] > row["first_seen"]) for row in logged()] == [
        ("Ann", True),
        ("Bob", False),
    ]


@pytest.mark.parametrize(
    ("change", "name", "warnings"),
    [
        (lambda: Gallery().rename("Ann", "Anne"), "Anne", 0),
        (lambda: Gallery().remove("Ann"), None, 0),
        (lambda: Gallery().path.unlink(), None, 1),
        (lambda: Gallery().path.write_bytes(b""), None, 1),
    ],
    ids=["renamed", "removed", "gallery deleted", "gallery emptied"],
)
def test_a_change_to_the_gallery_reaches_the_open_visit(take, monkeypatch, change, name, warnings):
    before_each_line(monkeypatch, lambda event: event["name"] == "Ann" and change())
    result = depthface("watch", take, "--log", "log.csv")
    assert result.stdout.count('"Ann"') == 1
    assert [row["name"] for row in logged()] == [name or "Unknown", "Unknown"]
    assert result.stderr.count("was deleted or emptied") == len(result.stderr.splitlines()) == warnings


def test_a_log_that_is_away_for_a_while_is_written_without_waiting_for_an_event(take, monkeypatch):
    rows_between_frames = []

    def meddle(event):
        if (event["event"], event["visit"]) == ("arrived", 1):
            Path("stick").rename("unplugged")
        elif (event["event"], event["visit"]) == ("left", 1):
            Path("unplugged").rename("stick")
            monkeypatch.setattr(VisitFile, "retry", retry_and_look)

    def retry_and_look(file, retry=VisitFile.retry):
        retry(file)
        rows_between_frames.append(logged("stick/log.csv"))

    Path("stick").mkdir()
    monkeypatch.setattr(visit_file, "RETRY_S", 0)
    before_each_line(monkeypatch, meddle)
    result = depthface("watch", take, "--log", "stick/log.csv")
    assert (len(result.stdout.splitlines()), len(result.stderr.splitlines())) == (4, 1)
    (ann,) = rows_between_frames[0]
    assert ann["last_seen"] > ann["first_seen"]
    assert [row["name"] for row in logged("stick/log.csv")] == ["Ann", "Unknown"]


def test_python_gets_the_same_events(take):
    assert [(event.kind, event.name) for event in api.watch(take)] == [
        (event["event"], event["name"]) for event in watched(take)
    ]


def test_bad_input_is_one_line_and_harms_no_file(take):
    Path("notes.csv").write_text("my notes")
    for arguments, cause in (
        ((take, "--log", "notes.csv"), "is not a log of visits"),
        ((take, "--log", "absent/log.csv"), "Cannot write"),
        (("absent.mkv", "--log", "log.csv"), "no such file"),
    ):
        (line,) = depthface("watch", *arguments, status=1).output.splitlines()
        assert cause in line
    assert (Path("notes.csv").read_text(), Path("log.csv").exists()) == ("my notes", False)


def test_a_camera_is_waited_for_with_one_event_for_each_outage_and_visits_end_meanwhile(monkeypatch):
    attempts, events = [], []

    class Flaky(DepthSource):
        live = True

        def __iter__(self):
            attempts.append(1)
            if len(attempts) == 4:
                yield frame_of(Seen(ANN))
                wait_until(lambda: "arrived" in events)
            raise CameraError(CameraProblem.NO_CAMERA, f"No camera at attempt {len(attempts)}")

    monkeypatch.setattr(watching, "open_source", lambda *_: Flaky())
    monkeypatch.setattr(watching, "Driver", lambda *parts, driver=watching.Driver: driver(*parts, 0.01))
    monkeypatch.setattr(visits, "ABSENCE_S", 0.3)
    for event in api.watch("kinect", stop=lambda: "left" in events and len(attempts) > 8):
        events.append(event.state or event.kind)
    assert events == ["lost", "back", "arrived", "lost", "left"]


@pytest.mark.parametrize("end", ["terminated", "terminated with its reader", "killed"])
def test_a_pipe_gets_each_line_at_once_and_the_log_survives_the_end(rig, end):
    pytest.importorskip("pyrealsense2")
    command = [sys.executable, "-c", SCRIPTED_PROGRAM, "watch", "realsense", "--log", "log.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
        try:
            events = map(json.loads, program.stdout)
            assert next(events)["state"] == "lost"
            rig.plug_in("realsense", [frame_of(Seen(ANN))])
            assert (next(events)["state"], next(events)["name"]) == ("back", "Ann")
            if end == "terminated with its reader":
                program.stdout.close()
        finally:
            program.kill() if end == "killed" else program.terminate()
        if end == "terminated":
            assert [event["event"] for event in events] == ["left"]
        if end != "killed":
            assert (program.wait(), program.stderr.read()) == (0, b"")
    assert [row["name"] for row in logged()] == ["Ann"]
    wait_until(lambda: not rig.children_alive())


def test_identify_is_silent_on_a_swap_of_places_and_gives_a_cameras_trouble_once(monkeypatch):
    class Stumbling(DepthSource):
        name, live = "kinect", True

        def __iter__(self):
            yield from video(*[(Seen(ANN, x=30, z=z), Seen(BOB, x=110)) for z in (690, 710, 690)])
            for _ in range(17):
                self.on_problem(CameraError(CameraProblem.UNPLUGGED, "It was unplugged"))

    monkeypatch.setattr("app.cli.job.open_source", lambda *_: Stumbling())
    result = depthface("identify", "kinect")
    assert (len(result.stdout.splitlines()), result.stderr) == (1, "Warning: It was unplugged\n")
