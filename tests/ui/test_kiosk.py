"""The window as a kiosk: its log and events, naming a visitor afterwards, and learning."""

import csv
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from app.live.visits import LiveVisits
from app.window.settings import load_settings
from recognition.gallery import learning
from recognition.methods import METHODS
from recognition.tracking import visits
from recognition.tracking.visits import VisitRules
from tests.command_line import depthface
from tests.scripted import ANN, BOB, CAT, CosineMatcher, ScriptedRecognizer, Seen, blend, enroll, frame_of
from tests.sensors.rig import PROJECT
from tests.sensors.samples import wait_until
from tests.ui.desk import SMALLEST_SCREEN, looking_about, stored

pytestmark = pytest.mark.usefixtures("scripted")
SCRIPTED_PROGRAM = """from app.cli import main
from recognition.methods import METHODS
from tests.scripted import ScriptedRecognizer
METHODS["deep"] = lambda *_: ScriptedRecognizer()
main()"""


@pytest.fixture(autouse=True)
def brief_visits(monkeypatch):
    monkeypatch.setattr(visits, "ABSENCE_S", 0.3)
    monkeypatch.setattr(visits, "FAIR_CHANCE_S", 0.3)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "visits.csv"


def logged(log, column="name"):
    with log.open(encoding="utf-8-sig") as file:
        return [row[column] for row in csv.DictReader(file)]


def told(events):
    return [(event.kind.value, event.name or event.state) for event in events]


def leave(desk):
    desk.camera.show(frame_of())
    sent = desk.camera.sent
    desk.until(lambda: desk.camera.sent > sent + 15)


def on_disk(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("reader_stays", [True, False])
def test_the_command_reports_until_sigterm_with_or_without_a_reader(
    qapp, gallery, tmp_path, log, reader_stays
):
    enroll(gallery, Ann=ANN, Bob=BOB)
    take = stored(tmp_path / "take.mkv", *[(Seen(ANN, x=30), Seen(BOB, x=110, z=1200))] * 5)
    options = ["--source", take, "--present", "--log", log, "--events", "--label", "door", "--within", "1000"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": PROJECT}
    with subprocess.Popen([sys.executable, "-c", SCRIPTED_PROGRAM, "gui", *options], **pipes) as window:
        try:
            if reader_stays:
                wait_until(lambda: log.exists() and logged(log))
            else:
                window.stdout.close()
                assert any("no longer printed" in line for line in window.stderr)
            assert window.poll() is None
            window.send_signal(signal.SIGTERM)
            lines, errors = window.communicate(timeout=90)
        finally:
            window.kill()
    assert (window.returncode, "Error" in errors) == (0, False), errors
    assert (logged(log), logged(log, "source")) == (["Ann"], ["door"])
    if reader_stays:
        watched = depthface("watch", take, "--label", "door", "--within", 1000).stdout
        ours, theirs = (
            [
                (list(one), one["event"], one["name"], one["source"])
                for one in map(json.loads, text.splitlines())
            ]
            for text in (lines, watched)
        )
        assert (ours, len(ours)) == (theirs, 2)


def test_the_log_goes_on_while_a_guest_enrolls_and_learning_stores_nothing_of_them(launch, log, user_folders):
    events = []
    kiosk = LiveVisits(VisitRules(learn=True), log, listener=events.append)
    desk = launch(*looking_about(CAT), guests=True, visits=kiosk)
    desk.until(lambda: events)
    desk.enroll("Visitor")
    desk.sees("Visitor")
    desk.window.close()
    desk.session.closed.result()
    assert told(events) == [("arrived", None), ("identified", "Visitor"), ("left", "Visitor")]
    assert logged(log) == ["Unknown"]
    assert b"Visitor" not in on_disk(user_folders, log.parent)
    assert not desk.session.gallery.path.exists()


def test_a_lost_camera_and_another_source_end_the_visit(launch, gallery):
    enroll(gallery, Ann=ANN)
    events = []
    desk = launch(frame_of(Seen(ANN)), visits=LiveVisits(listener=events.append))
    desk.sees("Ann")
    desk.camera.unplugged = True
    desk.until(lambda: len(events) == 3)
    enroll(gallery, Bob=BOB)  # the last frame is judged again
    desk.until(lambda: "Bob" in desk.listed())
    desk.camera.unplugged = False
    desk.until(lambda: len(events) == 5)
    desk.window.file_dropped.emit("absent.mkv")
    desk.until(lambda: len(events) == 6)
    visit = ("arrived", "Ann"), ("left", "Ann")
    assert told(events) == [visit[0], ("camera", "lost"), visit[1], ("camera", "back"), *visit]


def test_a_log_that_cannot_be_written_catches_up_and_deleting_erases_from_it(
    launch, gallery, log, monkeypatch
):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of(), visits=LiveVisits(path=log))
    log.unlink()
    log.mkdir()
    desk.camera.show(frame_of(Seen(ANN, x=30), Seen(BOB, x=110)))
    desk.is_told("The visits are kept")
    desk.sees("Ann", "Bob")
    leave(desk)
    log.rmdir()
    desk.until(lambda: log.exists() and logged(log) == ["Ann", "Bob"])
    desk.press("Ctrl+4")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(log), ""))
    desk.click(desk.window.log.export_button)
    desk.is_told("export to another file")

    desk.select("Ann")
    desk.answer(lambda: desk.click(desk.window.people.delete_button), "Delete")

    desk.is_told("Deleted Ann")
    assert logged(log) == ["Bob"]
    log.write_text("somebody's notes about Bob")
    desk.select("Bob")
    desk.answer(lambda: desk.click(desk.window.people.delete_button), "Delete")
    desk.is_told("Deleted from the gallery, but not from the log")


def test_a_stranger_who_has_left_is_enrolled_from_the_log_after_the_usual_review(
    launch, gallery, user_folders
):
    enroll(gallery, Ann=ANN)
    before = on_disk(user_folders)
    desk = launch(frame_of(Seen(CAT)))
    window, panel = desk.window, desk.window.log
    desk.until(lambda: any(entry.views for entry in desk.session.log.entries))
    leave(desk)
    desk.select_visit("Unknown")
    desk.type(panel.name, "Ann")
    desk.camera.show(frame_of(Seen(ANN)))
    desk.until(lambda: panel.table.topLevelItemCount() == 2)
    assert window.minimumSizeHint().boundedTo(SMALLEST_SCREEN) == window.minimumSizeHint()

    desk.click(panel.enroll_button)

    desk.reads(window.enroll.prompt, "Not saved yet")
    desk.click(window.enroll.cancel_button)
    assert on_disk(user_folders) == before
    desk.press("Ctrl+4")
    desk.type(panel.name, " ")
    desk.click(panel.enroll_button)
    desk.is_told("name")
    desk.type(panel.name, "Cat")
    desk.click(panel.enroll_button)
    desk.reads(window.enroll.prompt, "Cat is enrolled")
    assert [(entry.name, entry.views) for entry in desk.session.log.entries] == [("Cat", ()), ("Ann", ())]
    desk.camera.show(frame_of(Seen(CAT)))
    desk.sees("Cat")


def test_only_the_switch_lets_a_visit_add_a_view_which_is_marked_and_removable(launch, gallery, monkeypatch):
    monkeypatch.setattr(CosineMatcher, "threshold", lambda _, rate, attempts=1: 0.1 - 0.1 * np.log10(rate))
    monkeypatch.setattr(learning, "LEARNED_LOOK_PENALTY", 0.01)
    enroll(gallery, Ann=ANN)
    before, desk = gallery.path.read_bytes(), launch(frame_of())
    people = desk.window.people

    def visit():
        desk.camera.show(frame_of(Seen(blend(ANN, 0.7))))
        sent = desk.camera.sent
        desk.until(lambda: desk.camera.sent > sent + 15 and desk.labels() == ["Ann"])
        leave(desk)

    visit()
    assert gallery.path.read_bytes() == before
    desk.click(desk.window.learn)
    desk.select("Ann")

    visit()

    desk.until(lambda: "2 views, last seen" in people.list.model().index(0, 0).data())
    assert (people.selected_names(), load_settings().learn) == (["Ann"], True)
    page = desk.open_page("Ann")
    assert ["Learned" in page.views.item(row).text() for row in range(2)] == [False, True]
    page.views.setCurrentRow(1)
    desk.answer(lambda: desk.click(page.remove_button), "Remove")
    desk.until(lambda: [view.learned for view in gallery.views("Ann")] == [False])


def test_the_classical_method_switches_learning_off_and_says_why(launch, monkeypatch):
    classical = ScriptedRecognizer()
    classical.version = "hmm-scripted"
    monkeypatch.setitem(METHODS, "hmm", lambda *_: classical)
    desk = launch(frame_of(), visits=LiveVisits(VisitRules(learn=True)))
    assert desk.window.learn.isChecked()
    desk.pick(desk.window.bar.method, "hmm")
    desk.is_told("Learning is off. Only the deep method")
    assert (desk.window.learn.isChecked(), desk.session.log.rules.learn) == (False, False)
