"""The picture, its tags, and the evidence beneath it."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QGraphicsView

from app.window.settings import Settings, save_settings
from recognition.face import Status
from recognition.methods import METHODS
from sensors.errors import DepthFaceError
from tests.scripted import ANN, BOB, CAT, STRANGER, ScriptedRecognizer, Seen, blend, enroll, frame_of
from tests.ui.desk import changed_share, pixels

pytestmark = pytest.mark.usefixtures("scripted")


def test_four_faces_are_tagged_and_a_click_selects_one(launch, gallery):
    enroll(gallery, Ann=ANN, Bob=BOB, Cat=CAT)
    looks = (ANN, BOB, CAT, STRANGER)
    desk = launch(frame_of(*(Seen(look, x=15 + 35 * i, z=700 + i) for i, look in enumerate(looks))))
    view, panel = desk.window.depth_view, desk.window.face
    desk.sees("Ann", "Bob", "Cat", "Unknown")
    desk.reads(panel.name, "Ann")
    portrait = pixels(panel.best_match.image)

    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=view.box_of(view.faces[1]).center().toPoint())

    desk.reads(panel.name, "Bob")
    desk.until(lambda: panel.best_match.caption == "Best: Bob")
    assert changed_share(portrait, pixels(panel.best_match.image)) > 0.02
    assert pixels(panel.hha.image)[0, 0].tolist() == [1, 2, 3]
    desk.click(desk.window.numbers)
    desk.until(lambda: (seen := desk.window.candidates.seen) and seen.candidates[0].name == "Bob")


def test_mirror_moves_the_picture_and_the_box_together(launch):
    save_settings(Settings(follow=False))
    frame = frame_of(Seen(ANN, x=25))
    desk = launch(frame)
    view = desk.window.depth_view
    desk.sees("Unknown")
    mirrored_x, mirrored = view.box_of(view.faces[0]).center().x(), pixels(view)

    desk.press("M")

    assert not desk.window.bar.mirror.isChecked()
    assert view.box_of(view.faces[0]).center().x() < view.width() / 3 < 2 * view.width() / 3 < mirrored_x
    assert changed_share(mirrored, pixels(view)) > 0.01
    desk.click(desk.window.bar.mirror)
    assert view.box_of(view.faces[0]).center().x() == mirrored_x


def test_each_reason_for_no_verdict_is_put_in_words(launch):
    desk = launch(frame_of())
    panel = desk.window.face
    desk.reads(panel.empty.title, "No face in view")
    for problem, advice in (
        (None, "Nobody is enrolled yet"),
        (Status.TOO_FAR, "Come closer"),
        (Status.TOO_CLOSE, "Move back"),
        (Status.TURNED_AWAY, "Look at the camera"),
        (Status.OCCLUDED, "hides part of the face"),
        (Status.LOW_QUALITY, "Hold still"),
    ):
        desk.camera.show(frame_of(Seen(ANN, problem=problem)))
        desk.reads(panel.reason, advice)


def test_strictness_moves_the_threshold_and_the_plot_follows_the_score(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(blend(ANN, 0.83))))
    window = desk.window
    desk.sees("Ann")
    assert not window.scores.isVisible()
    desk.press("Ctrl+N")
    desk.reads(window.face.reason, "score of 0.83")

    def plotted():
        plot = window.scores.findChild(QGraphicsView)
        return [score for line in (plot.listDataItems() if plot else ()) for score in line.yData]

    desk.until(lambda: np.isfinite(plotted()).sum() > 3)
    assert np.nanmedian(plotted()) == pytest.approx(0.83, abs=0.01)
    bars = pixels(window.candidates)

    desk.pick(window.bar.strictness, 0.001)

    desk.sees("Unknown")
    desk.until(lambda: (seen := window.candidates.seen) and seen.threshold == pytest.approx(0.9))
    assert changed_share(bars, pixels(window.candidates)) > 0.02


def test_the_readout_gives_rate_latency_device_and_range(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN, z=1000)))
    desk.press("Ctrl+N")
    for figure in (" fps", "Latency ", "Running on script", "out to 1.0 m"):
        desk.reads(desk.window.readout, figure)


def test_the_picker_lists_the_methods_and_switching_keeps_everyone(launch, gallery, monkeypatch):
    monkeypatch.setitem(METHODS, "other", lambda *_: ScriptedRecognizer(version=1))
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN)))
    picker = desk.window.bar.method
    desk.sees("Ann")
    assert [picker.itemText(index) for index in range(picker.count())] == [
        "Neural networks",
        "Classical",
        "other",
    ]

    desk.pick(picker, "other")

    desk.until(lambda: [seen.face.embedding.argmax() for seen in desk.window.depth_view.faces] == [1])
    desk.sees("Ann")


def test_models_that_do_not_load_leave_the_picture_and_say_why(launch, monkeypatch):
    def refuse(*_):
        raise DepthFaceError("No GPU here; use --device cpu.")

    monkeypatch.setitem(METHODS, "deep", refuse)
    desk = launch(frame_of(Seen(ANN)))
    desk.reads(desk.window.face.empty.advice, "use --device cpu")
    desk.until(lambda: desk.window.depth_view.frame)
    assert desk.labels() == []


def test_a_damaged_gallery_is_reported_and_left_alone(launch, tmp_path):
    path = tmp_path / "notes.sqlite"
    path.write_text("not a database, but somebody's notes")
    desk = launch(frame_of(Seen(ANN)), gallery=path)
    desk.is_told("is not a DepthFace gallery")
    desk.press("Ctrl+3")
    desk.reads(desk.window.people.empty.title, "cannot be read")
    assert path.read_text() == "not a database, but somebody's notes"


def test_the_log_lists_visits_exports_them_and_clears(launch, gallery, tmp_path):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN, x=30), Seen(STRANGER, x=110)))
    log = desk.window.log
    desk.press("Ctrl+4")
    desk.until(lambda: log.table.topLevelItemCount() >= 2)
    assert {log.table.topLevelItem(row).text(0) for row in range(2)} == {"Ann", "Unknown"}

    desk.answer(lambda: desk.click(log.export_button), tmp_path / "seen.csv")
    desk.is_told("seen.csv")
    with (tmp_path / "seen.csv").open(encoding="utf-8-sig") as file:
        assert {row["name"] for row in csv.DictReader(file)} == {"Ann", "Unknown"}

    desk.camera.show(frame_of())
    desk.sees()
    desk.answer(lambda: desk.click(log.clear_button), "Clear")
    desk.reads(log.empty.title, "Nobody seen yet")


def test_the_log_follows_the_gallery_with_or_without_a_picture(launch, gallery):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of(Seen(ANN, x=30), Seen(BOB, x=110)))
    table = desk.window.log.table

    def rows():
        return sorted(table.topLevelItem(row).text(0) for row in range(table.topLevelItemCount()))

    desk.press("Ctrl+4")
    desk.until(lambda: rows() == ["Ann", "Bob"])
    gallery.rename("Ann", "Anne")
    desk.until(lambda: rows() == ["Anne", "Bob"])
    gallery.remove("Bob")
    desk.until(lambda: rows() == ["Anne", "Unknown"])
    desk.window.file_dropped.emit("absent.mkv")
    desk.reads(desk.window.source_card.title, "no picture")
    gallery.remove("Anne")
    desk.until(lambda: "Anne" not in rows())


def test_a_deleted_gallery_is_reported(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN)))
    desk.sees("Ann")
    gallery.path.unlink()
    desk.sees("Unknown")
    desk.is_told("was deleted or emptied")
