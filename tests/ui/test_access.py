"""Any screen and any hands: size, keyboard, focus and accessible names."""

import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from tests.scripted import ANN, BOB, Seen, enroll, frame_of
from tests.ui.desk import SMALLEST_SCREEN, changed_share, pixels, stored

pytestmark = pytest.mark.usefixtures("scripted")
SCALING = "QT_SCALE_FACTOR"


def test_every_tab_and_page_fits_the_screen(launch, gallery, tmp_path):
    enroll(gallery, Ann=ANN)
    desk = launch(source=str(stored(tmp_path / "ann.mkv", *[Seen(ANN)] * 3)))
    window = desk.window
    desk.sees("Ann")
    desk.press("Ctrl+N")
    room = window.screen().availableSize()
    for number in range(1, 5):
        desk.press(f"Ctrl+{number}")
        assert window.size().boundedTo(room) == window.size()
        assert window.minimumSizeHint().boundedTo(SMALLEST_SCREEN) == window.minimumSizeHint()
    page = desk.open_page("Ann")
    assert page.size().boundedTo(room) == page.size()


def test_the_keyboard_leads_from_a_search_to_the_person_s_page(launch, gallery):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of())
    people = desk.window.people
    desk.until(lambda: len(desk.listed()) == 2)
    for key, typed, name in (("Down", "an", "Ann"), ("Return", "bo", "Bob")):
        desk.press("Ctrl+F")
        desk.type(people.search, typed)
        desk.press(key)
        assert (people.selected_names(), people.list.hasFocus()) == ([name], True)
    desk.press("Return")
    desk.reads(desk.window.person.name, "Bob")


def test_focus_shows_and_the_space_bar_works_a_switch(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of())
    window = desk.window
    desk.until(desk.listed)
    desk.press("Ctrl+F")
    for widget in (window.people.list, window.tabs.tabBar(), window.follow):
        before = pixels(widget)
        for _ in range(40):
            if not widget.hasFocus():
                QTest.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
        assert changed_share(before, pixels(widget), levels=60) > 0.01
    desk.press("Space")
    assert not window.follow.isChecked()


def test_every_control_has_a_name_for_a_screen_reader(launch):
    window = launch(frame_of()).window
    controls = [
        widget
        for widget in window.findChildren(QWidget)
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and not widget.focusProxy()
        and widget.window().windowType() != Qt.WindowType.Popup
        and not widget.objectName().startswith(("qt_", "Scroll"))
    ]
    assert len(controls) > 30
    names = {
        widget: QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        for widget in controls
    }
    assert [repr(widget) for widget, name in names.items() if not (name or widget.accessibleName())] == []


@pytest.mark.skipif(SCALING in os.environ, reason="this is that run")
def test_all_this_presenting_and_the_heads_hold_at_200_percent(qapp):
    """Qt reads its scaling once, so that takes a process of its own."""
    files = [__file__.replace("test_access", f"test_{name}") for name in ("access", "presentation", "heads")]
    presenting = "stand_out or nobody_else or no_dialog or one_size or not_judged or friend or twin"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *files, "-k", f"test_access or test_heads or {presenting}"],
        env=os.environ | {SCALING: "2"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
