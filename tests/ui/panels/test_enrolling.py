"""The Enroll tab."""

import threading

import pytest

from recognition.enrollment.guided import Hint, Step
from recognition.face import Status
from tests.scripted import ANN, BOB, ScriptedRecognizer, Seen, enroll, frame_of
from tests.ui.desk import CAMERA, changed_share, looking_about, pixels, stored

pytestmark = pytest.mark.usefixtures("scripted")


def follow_prompts(desk, look):
    desk.reads(desk.window.enroll.prompt, "your left")
    desk.camera.show(*looking_about(look))


def names(gallery):
    return [person.name for person in gallery.people()]


def test_prompts_and_hints_follow_the_person_and_cancel_stores_nothing(launch, gallery):
    desk = launch(frame_of())
    panel = desk.window.enroll
    desk.enroll("Ann")
    desk.reads(panel.hint, Hint.NO_FACE)
    empty_ring = pixels(panel.ring)
    for faces, hint in (
        ([Seen(ANN, problem=Status.TOO_FAR)], Hint.CLOSER),
        ([Seen(ANN, problem=Status.TOO_CLOSE)], Hint.FURTHER),
        ([Seen(ANN, problem=Status.OCCLUDED)], Hint.COVERED),
        ([Seen(ANN, problem=Status.LOW_QUALITY)], Hint.HOLD_STILL),
        ([Seen(ANN, x=50), Seen(BOB, x=110)], Hint.ONE_PERSON),
    ):
        desk.camera.show(frame_of(*faces))
        desk.reads(panel.hint, hint)
    desk.camera.show(frame_of(Seen(ANN)))
    desk.reads(panel.prompt, "your left")
    desk.camera.show(frame_of(Seen(ANN, yaw=20)))
    desk.reads(panel.prompt, "your right")
    assert [step for step, share in panel.ring.steps.items() if share == 1] == [Step.CENTRE, Step.LEFT]
    assert changed_share(empty_ring, pixels(panel.ring)) > 0.01

    desk.press("Esc")

    desk.reads(panel.prompt, "Enroll a person")
    desk.camera.show(*looking_about(ANN))
    enough = desk.camera.sent + 60
    desk.until(lambda: desk.camera.sent > enough)
    assert not gallery.path.exists()


def test_nothing_is_stored_if_the_person_or_the_source_changes(launch, gallery):
    desk = launch(frame_of(Seen(ANN)))
    panel = desk.window.enroll
    desk.enroll("Ann")
    follow_prompts(desk, BOB)
    desk.reads(panel.hint, "The person changed")

    desk.camera.show(frame_of())
    desk.enroll("Ann")
    desk.window.bar.camera_chosen.emit(CAMERA)
    desk.reads(panel.hint, "The source or method changed")
    assert not gallery.path.exists()


def test_a_face_known_by_another_name_is_saved_only_on_request(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN)))
    panel = desk.window.enroll
    desk.enroll("Twin")
    follow_prompts(desk, ANN)
    desk.reads(panel.hint, "resembles 'Ann'")
    desk.click(panel.cancel_button)
    assert names(gallery) == ["Ann"]

    desk.camera.show(frame_of(Seen(ANN)))
    desk.enroll("Twin")
    follow_prompts(desk, ANN)
    desk.click(panel.save_button)

    desk.reads(panel.prompt, "Twin is enrolled")
    assert names(gallery) == ["Ann", "Twin"]


def test_adding_a_look_enrolls_the_same_person_again(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(frame_of(Seen(ANN)))
    desk.sees("Ann")
    desk.click(desk.open_page("Ann").add_button)
    desk.reads(desk.window.enroll.prompt, "Add a look to Ann")
    desk.press("Return")
    follow_prompts(desk, ANN)
    desk.reads(desk.window.enroll.hint, "Recognized on fresh frames")
    assert names(gallery) == ["Ann"]
    assert len(gallery.views("Ann")) >= 5


def test_a_bad_name_is_refused_with_the_remedy(launch, tmp_path):
    desk = launch(source=str(stored(tmp_path / "ann.mkv", Seen(ANN))))
    for name, remedy in (
        (" ", "type at least one"),
        ("unknown", "another name"),
    ):
        desk.enroll(name)
        desk.reads(desk.window.enroll.hint, remedy)


def test_enrolling_from_a_recording_and_from_a_folder(launch, gallery, tmp_path):
    desk = launch(frame_of(Seen(ANN, x=30), Seen(BOB, x=110, z=800)))
    panel = desk.window.enroll
    desk.press("Ctrl+E")
    for name, action, path in (
        ("Ann", panel.from_files, stored(tmp_path / "ann.mkv", Seen(ANN), ())),
        ("Bob", panel.from_folder, stored(tmp_path / "bob", Seen(BOB), ())),
    ):
        desk.type(panel.name, name)
        desk.answer(action.trigger, path)
        desk.reads(panel.prompt, f"{name} is enrolled")
        desk.reads(panel.hint, "no face: 1")
    desk.sees("Ann", "Bob")


def test_the_recordings_in_a_folder_are_read_beside_its_images(launch, gallery, tmp_path):
    folder = stored(tmp_path / "ann", ())
    stored(folder / "take.mkv", Seen(ANN))
    desk = launch(frame_of())
    panel = desk.window.enroll
    desk.press("Ctrl+E")
    desk.type(panel.name, "Ann")
    desk.answer(panel.from_folder.trigger, folder)
    desk.reads(panel.prompt, "Ann is enrolled")
    desk.reads(panel.hint, "no face: 1")


def test_unreadable_files_are_named_and_nothing_is_stored_unasked(launch, gallery, tmp_path):
    folder = stored(tmp_path / "ann", Seen(ANN))
    (folder / "torn.png").write_bytes(b"half a file")
    desk = launch(frame_of())
    panel = desk.window.enroll
    desk.press("Ctrl+E")
    desk.type(panel.name, "Ann")

    desk.answer(panel.from_files.trigger, folder / "torn.png")
    desk.reads(panel.prompt, "Not enrolled")
    assert "torn.png" in panel.hint.text()

    desk.answer(panel.from_folder.trigger, folder)
    desk.reads(panel.prompt, "Not saved yet")
    assert "torn.png" in panel.hint.text()
    assert not gallery.path.exists()


def test_cancelling_stops_reading_the_files(launch, gallery, tmp_path, monkeypatch):
    path = stored(tmp_path / "ann.mkv", *[Seen(ANN)] * 5)
    desk = launch()
    panel, go_on, analyzed = desk.window.enroll, threading.Event(), []
    monkeypatch.setattr(ScriptedRecognizer, "detect", lambda *_: analyzed.append(go_on.wait(90)) or [])
    desk.press("Ctrl+E")
    desk.type(panel.name, "Ann")
    desk.answer(panel.from_files.trigger, path)
    desk.reads(panel.hint, "Frames so far: 1")

    desk.click(panel.cancel_button)
    go_on.set()

    desk.until(desk.session.with_recognizer(lambda recognizer: None).done)
    assert analyzed == [True]
    assert panel.prompt.text() == "Enroll a person"


def test_an_enrollment_that_cannot_be_saved_is_kept_for_another_try(launch, tmp_path):
    obstacle = tmp_path / "data"
    obstacle.touch()
    desk = launch(frame_of(Seen(ANN)), gallery=obstacle / "gallery.sqlite")
    desk.enroll("Ann")
    follow_prompts(desk, ANN)
    desk.reads(desk.window.enroll.hint, "cannot be opened")

    obstacle.unlink()
    desk.click(desk.window.enroll.save_button)

    desk.sees("Ann")


def test_save_anyway_overrules_only_what_was_shown(launch, gallery):
    enroll(gallery, Ann=ANN)
    desk = launch(*looking_about(ANN))
    panel = desk.window.enroll
    desk.enroll("Twin")
    desk.reads(panel.hint, "resembles")
    enroll(gallery, Twin=-ANN)

    desk.click(panel.save_button)

    desk.reads(panel.hint, "another person")
    assert len(gallery.views("Twin")) == 1
    desk.click(panel.save_button)
    desk.reads(panel.prompt, "Twin is enrolled")
