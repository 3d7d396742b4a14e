"""Themes, size, and what is remembered."""

import os
from importlib.metadata import version

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QGraphicsView, QTextBrowser

from app.window.settings import load_settings
from tests.scripted import ANN, Seen, enroll, frame_of
from tests.ui.desk import changed_share, pixels
from ui import theme

pytestmark = pytest.mark.usefixtures("scripted")


def test_the_layout_and_the_switches_are_remembered(launch):
    desk = launch(frame_of(Seen(ANN)))
    window = desk.window
    desk.sees("Unknown")
    desk.press("Ctrl+N")
    desk.until(lambda: window.scores.findChild(QGraphicsView))
    assert pixels(window.tabs).mean() < 80 > pixels(window.scores).mean()
    for keys in ("Ctrl+T", "M", "N"):
        desk.press(keys)
    assert pixels(window.tabs).mean() > 130 < pixels(window.scores).mean()
    desk.pick(window.bar.strictness, 0.001)
    window.resize(1100, 660)
    window.splitter.setSizes([560, 510])
    sizes = window.splitter.sizes()
    window.close()
    theme.apply(theme.DARK)

    again = launch(frame_of()).window

    assert theme.current() is theme.LIGHT
    assert (again.bar.mirror.isChecked(), again.face.neutral.isChecked()) == (False, True)
    assert again.scores.isVisible()
    assert again.bar.strictness.currentText() == "Strict (0.1%)"
    assert again.size().toTuple() == (1100, 660)
    assert again.splitter.sizes() == pytest.approx(sizes, abs=2)


def test_a_rate_from_the_command_line_holds_for_one_run(launch):
    desk = launch(frame_of(), stranger_rate=0.2)
    assert desk.window.bar.strictness.currentText() == "Custom (20%)"
    assert desk.session.stranger_rate == 0.2
    desk.window.close()
    assert load_settings().stranger_rate == 0.01


def test_every_tab_fits_a_small_screen_even_with_the_longest_name(launch, gallery):
    enroll(gallery, **{"W" * 100: ANN})
    desk = launch(frame_of(Seen(ANN)))
    desk.sees("W" * 100)
    for number, panel in enumerate(
        (desk.window.face, desk.window.enroll, desk.window.people, desk.window.log), 1
    ):
        desk.press(f"Ctrl+{number}")
        desk.qtbot.wait(150)
        assert panel.isVisible()
        assert desk.window.width() <= 1280
        assert desk.window.height() <= 690


def test_help_explains_the_words_and_lists_the_keys_and_about_gives_the_version(launch):
    desk = launch(frame_of())
    desk.press("F1")
    desk.until(QApplication.activeModalWidget)
    text = QApplication.activeModalWidget().findChild(QTextBrowser).toPlainText()
    assert all(
        words in text
        for words in ("likelihood ratio", "Very sure", "Guest mode", "Save a snapshot", "Ctrl+S")
    )
    QApplication.activeModalWidget().reject()
    said = []
    QTimer.singleShot(
        0, lambda: (box := QApplication.activeModalWidget(), said.append(box.text()), box.accept())
    )
    desk.window.about.trigger()
    assert version("depthface") in said[0]


def test_a_snapshot_is_what_the_window_showed(launch, tmp_path):
    desk = launch(frame_of(Seen(ANN)))
    desk.sees("Unknown")
    desk.qtbot.wait(100)
    shown = pixels(desk.window.pages)

    desk.answer(lambda: desk.press("Ctrl+S"), tmp_path / "shot")

    desk.until((tmp_path / "shot.png").exists)
    assert changed_share(shown, pixels(QImage(str(tmp_path / "shot.png")))) < 0.3
    assert os.name != "posix" or (tmp_path / "shot.png").stat().st_mode & 0o077 == 0
