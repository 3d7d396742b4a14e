"""An encrypted gallery in the window."""

import pytest
from PySide6.QtWidgets import QApplication

from recognition.gallery.gallery import Gallery
from tests.command_line import depthface
from tests.scripted import ANN, BOB, Seen, enroll, frame_of

pytest.importorskip("sqlcipher3")
pytestmark = pytest.mark.usefixtures("scripted")


def offered(window):
    window.file_menu.aboutToShow.emit()
    return [action for action in (window.encrypt, window.unlock, window.decrypt) if action.isVisible()]


def test_encrypting_starting_again_and_decrypting(launch, gallery):
    enroll(gallery, Annabel=ANN)
    desk = launch(frame_of(Seen(ANN)))
    desk.sees("Annabel")
    assert offered(desk.window) == [desk.window.encrypt]

    said = desk.answer(desk.window.encrypt.trigger, ("", ""), ("sesame", "sesamy"), ("sesame", "sesame"))

    assert "you lose everyone" in said[0]
    assert ("Type the passphrase" in said[1], "not the same" in said[2]) == (True, True)
    desk.is_told("The gallery is encrypted")
    assert b"Annabel" not in gallery.path.read_bytes()
    desk.sees("Annabel")
    desk.window.close()

    desks = []
    said = desk.answer(lambda: desks.append(launch(frame_of(Seen(ANN)))), ("wrong",), ("sesame",))

    (desk,) = desks
    assert ["That is not the passphrase" in text for text in said] == [False, True]
    desk.sees("Annabel")
    assert offered(desk.window) == [desk.window.decrypt]
    desk.answer(desk.window.decrypt.trigger, ("wrong",), "Cancel")
    assert gallery.is_encrypted()
    desk.answer(desk.window.decrypt.trigger, ("sesame",))
    desk.is_told("no longer encrypted")
    assert [person.name for person in Gallery().people()] == ["Annabel"]


def test_a_gallery_that_is_encrypted_meanwhile_is_unlocked_and_giving_up_at_the_start_ends(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN)))
    desk.sees("Ann")
    gallery.encrypt("sesame")
    desk.is_told("is encrypted")
    assert desk.window.unlock in offered(desk.window)
    desk.answer(desk.window.unlock.trigger, ("sesame",))
    desk.until(lambda: not desk.session.feed.problem)
    desk.sees("Ann")
    desk.window.close()

    runs = []
    desk.answer(lambda: runs.append(depthface("gui", "--source", "demo", "--present", status=1)), "Cancel")

    assert "Nobody can be named without the passphrase" in runs[0].stderr
    assert not any(widget.isVisible() for widget in QApplication.topLevelWidgets())


def test_an_encrypted_export_is_asked_about_once_and_never_before_an_audience(launch, gallery, tmp_path):
    other = Gallery(tmp_path / "other.sqlite", "sesame")
    enroll(gallery, Ann=ANN)
    enroll(other, Ann=ANN, Bob=BOB)
    desk = launch(frame_of())
    window = desk.window
    desk.press("Ctrl+3")
    desk.answer(lambda: (desk.click(window.people.import_button), window.present(True)), other.path)
    desk.until(lambda: "is encrypted" in window.notice.message.text())
    assert QApplication.activeModalWidget() is None
    window.present(False)

    replies = other.path, ("wrong",), ("sesame",), "Skip"
    said = desk.answer(lambda: desk.click(window.people.import_button), *replies)

    assert ["That is not the passphrase" in text for text in said[1:3]] == [False, True]
    desk.is_told("1 added, 0 merged, 1 skipped")
