"""A person's page, and guest mode."""

import pytest
import trimesh
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.window.settings import Settings, save_settings, settings_path
from recognition.enrollment.views import enroll_from_frames
from recognition.face import Cover
from tests.scripted import ANN, BOB, CAT, ScriptedRecognizer, Seen, enroll, frame_of, video
from tests.ui.desk import changed_share, looking_about, pixels

pytestmark = pytest.mark.usefixtures("scripted")


def click_view(page, index):
    place = page.views.visualItemRect(page.views.item(index)).center()
    QTest.mouseClick(page.views.viewport(), Qt.MouseButton.LeftButton, pos=place)


def captions(page):
    return [page.views.item(index).text() for index in range(page.views.count())]


def test_the_page_shows_head_looks_and_views_and_a_bad_view_can_be_removed(launch, gallery):
    shots = [
        *(Seen(ANN, yaw=yaw) for yaw in (0, 20, -20)),
        Seen(CAT, pitch=15),
        Seen(ANN, cover=Cover.GLASSES),
    ]
    mixed = enroll_from_frames(ScriptedRecognizer(), gallery, "Ann", video(*shots))
    mixed.save(gallery, force=True)
    desk = launch(frame_of())
    page = desk.open_page("Ann")
    assert [page.tabs.tabText(index) for index in range(page.tabs.count())] == [
        "Bare face (4)",
        "Glasses (1)",
    ]
    assert captions(page) == ["Ahead, 0.7 m", "Left, 0.7 m", "Right, 0.7 m", "Up, 0.7 m\nUnlike the rest"]
    desk.until(lambda: changed_share((head := pixels(page.face_view))[:1, :1], head) > 0.2)
    assert not page.remove_button.isEnabled()

    click_view(page, 3)
    desk.answer(lambda: desk.click(page.remove_button), "Remove")

    desk.until(lambda: captions(page) == ["Ahead, 0.7 m", "Left, 0.7 m", "Right, 0.7 m"])
    assert all(view.embeddings["scripted-0"] @ ANN > 0.9 for view in gallery.views("Ann"))


@pytest.mark.parametrize(
    ("typed", "written"), [("ann", "ann.ply"), ("ann.stl", "ann.stl"), ("ann.obj", "ann.obj")]
)
def test_the_head_is_saved_as_a_mesh_and_the_last_view_stays(launch, gallery, tmp_path, typed, written):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of())
    page = desk.open_page("Ann")
    click_view(page, 0)
    assert not page.remove_button.isEnabled()

    desk.answer(lambda: desk.click(page.save_button), tmp_path / typed)

    desk.reads(page.summary, written)
    assert trimesh.load(tmp_path / written).extents[1] > 230


def test_a_guest_is_named_until_the_window_closes_and_never_reaches_the_disk(launch, gallery, user_folders):
    enroll(gallery, Bob=BOB)
    stored = gallery.path.read_bytes()
    desk = launch(*looking_about(CAT))
    desk.click(desk.window.guests)
    desk.enroll("Bob")
    desk.reads(desk.window.enroll.hint, "enrolled for good")

    desk.enroll("Visitor")

    desk.reads(desk.window.enroll.hint, "A guest is forgotten")
    desk.camera.show(frame_of(Seen(CAT, x=30), Seen(BOB, x=110)))
    desk.sees("Visitor", "Bob")
    desk.window.close()
    assert gallery.path.read_bytes() == stored
    assert not any(b"Visitor" in path.read_bytes() for path in user_folders.rglob("*") if path.is_file())

    again = launch(frame_of(Seen(CAT)))

    again.sees("Unknown")
    assert again.window.guests.isChecked()


def test_leaving_guest_mode_asks_before_it_forgets(launch):
    desk = launch(*looking_about(CAT), guests=True)
    desk.enroll("Visitor")
    desk.sees("Visitor")
    desk.answer(lambda: desk.click(desk.window.guests), "Cancel")
    assert desk.window.guests.isChecked()
    desk.sees("Visitor")

    desk.answer(lambda: desk.click(desk.window.guests), "Forget them")

    desk.sees("Unknown")
    desk.until(lambda: desk.listed() == [])
    assert "Visitor" not in [entry.name for entry in desk.session.log.entries]


def test_damaged_settings_keep_visitors_off_the_disk_and_say_so(launch, gallery):
    save_settings(Settings(guests=True))
    settings_path().write_bytes(settings_path().read_bytes()[:40])
    desk = launch(*looking_about(CAT))
    desk.is_told("cannot be read, so guest mode is on")
    desk.enroll("Visitor")
    desk.sees("Visitor")
    assert (desk.window.guests.isChecked(), gallery.path.exists()) == (True, False)


def test_guest_mode_that_cannot_be_remembered_says_so(launch):
    desk = launch(frame_of())
    settings_path().mkdir(parents=True)
    desk.click(desk.window.guests)
    desk.is_told("The settings were not saved")
