"""The People tab."""

import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from recognition.gallery.gallery import Gallery
from tests.scripted import ANN, BOB, CAT, Seen, blend, enroll, frame_of
from tests.sensors.rig import PROJECT

pytestmark = pytest.mark.usefixtures("scripted")


def view_counts(gallery):
    return {person.name: person.views for person in gallery.people()}


def test_the_list_follows_the_gallery_and_the_search(launch, gallery):
    desk = launch(frame_of())
    panel = desk.window.people
    desk.press("Ctrl+F")
    desk.reads(panel.empty.title, "Nobody is enrolled yet")
    assert not panel.export_button.isEnabled()

    enroll(gallery, Ann=ANN, Bob=BOB, Hannah=CAT)

    desk.until(lambda: desk.listed() == ["Ann", "Bob", "Hannah"])
    assert not panel.list.model().index(0, 0).data(Qt.ItemDataRole.DecorationRole).isNull()
    desk.type(panel.search, "ANN")
    assert desk.listed() == ["Ann", "Hannah"]
    desk.type(panel.search, "man view")
    desk.reads(panel.empty.title, "Nobody by that name")
    assert panel.search.text() == "man view", "the one-key shortcuts must not swallow typing"


def test_rename_reaches_the_live_view_and_never_merges(launch, gallery):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of(Seen(ANN)))
    rename = desk.window.people.rename_button
    desk.select("Ann")
    desk.answer(lambda: desk.click(rename), "Bob")
    desk.is_told("'Bob' is already enrolled")

    desk.answer(lambda: desk.click(rename), "<b>Anne</b>")

    desk.sees("<b>Anne</b>")
    desk.is_told("Renamed Ann to <b>Anne</b>")
    assert {label.textFormat() for label in desk.window.centralWidget().findChildren(QLabel)} == {
        Qt.TextFormat.PlainText
    }


def test_delete_asks_first(launch, gallery):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of(Seen(ANN)))
    delete = desk.window.people.delete_button
    desk.select("Bob")
    desk.answer(lambda: desk.click(delete), "Cancel")
    desk.select("Ann")
    desk.answer(lambda: desk.click(delete), "Delete")
    desk.is_told("Deleted Ann")
    desk.sees("Unknown")
    assert view_counts(gallery) == {"Bob": 1}


def test_export_takes_the_selection_or_everyone(launch, gallery, tmp_path):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of())
    export = desk.window.people.export_button
    desk.press("Ctrl+3")
    desk.answer(lambda: desk.click(export), tmp_path / "all.sqlite")
    desk.is_told("Exported 2 people")
    desk.select("Bob")
    desk.answer(lambda: desk.click(export), tmp_path / "bob.sqlite")
    desk.is_told("Exported 1 person")
    assert view_counts(Gallery(tmp_path / "all.sqlite")) == {"Ann": 1, "Bob": 1}
    assert view_counts(Gallery(tmp_path / "bob.sqlite")) == {"Bob": 1}


def test_import_asks_about_shared_names_and_refuses_other_files(launch, gallery, tmp_path):
    other = Gallery(tmp_path / "other.sqlite")
    enroll(gallery, Ann=ANN)
    enroll(other, Ann=blend(ANN, 0.99), Cat=CAT)
    (tmp_path / "notes.sqlite").write_text("somebody's notes")
    desk = launch(frame_of())
    desk.press("Ctrl+3")
    for replies, news, counts in (
        ([tmp_path / "notes.sqlite"], "is not a DepthFace gallery", {"Ann": 1}),
        ([other.path, "Skip"], "1 added, 0 merged, 1 skipped", {"Ann": 1, "Cat": 1}),
        ([other.path, "Merge"], "0 added, 2 merged", {"Ann": 2, "Cat": 1}),
    ):
        desk.answer(lambda: desk.click(desk.window.people.import_button), *replies)
        desk.is_told(news)
        assert view_counts(gallery) == counts


def test_import_asks_again_before_it_merges_two_people(launch, gallery, tmp_path):
    other = Gallery(tmp_path / "other.sqlite")
    enroll(gallery, Ann=ANN)
    enroll(other, Ann=-blend(ANN, 0.9))
    desk = launch(frame_of())
    desk.press("Ctrl+3")
    for reply, views in (("Cancel", 1), ("Merge anyway", 2)):
        assert view_counts(gallery) == {"Ann": 1}
        desk.answer(lambda: desk.click(desk.window.people.import_button), other.path, "Merge", reply)
        desk.until(lambda views=views: view_counts(gallery) == {"Ann": views})


def test_the_window_and_the_command_line_write_at_once(launch, gallery, tmp_path):
    theirs, ours = [f"cli {index}" for index in range(30)], []
    for name in theirs:
        enroll(Gallery(tmp_path / name), **{name: BOB})
    desk = launch(frame_of())
    desk.press("Ctrl+3")
    code = """from tests.command_line import depthface
import sys
for file in sys.argv[1:]:
    depthface("people", "import", file)"""
    command = [sys.executable, "-c", code, *(tmp_path / name for name in theirs)]
    with subprocess.Popen(command, cwd=PROJECT) as other:
        while other.poll() is None or not ours:
            ours.append(name := f"window {len(ours)}")
            enroll(Gallery(tmp_path / name), **{name: ANN})
            desk.answer(lambda: desk.click(desk.window.people.import_button), tmp_path / name)
    assert other.returncode == 0
    desk.until(lambda: desk.listed() == theirs + ours)
