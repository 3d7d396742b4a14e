"""Themes, size, and what is remembered."""

import pytest

from app.window.settings import load_settings
from tests.scripted import ANN, Seen, enroll, frame_of
from tests.ui.desk import pixels
from ui import theme

pytestmark = pytest.mark.usefixtures("scripted")


def test_the_layout_and_the_switches_are_remembered(launch):
    desk = launch(frame_of(Seen(ANN)))
    window = desk.window
    desk.sees("Unknown")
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
    desk.press("F11")
    assert desk.window.isFullScreen()
