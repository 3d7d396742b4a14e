"""What can be done with stills, folders and recordings."""

import threading

import pytest
from PIL import Image

from app.window.lenses import PRESETS
from recognition.methods import METHODS
from sensors.driver import SourceState
from tests.scripted import ANN, BOB, CAT, ScriptedRecognizer, Seen, enroll, frame_of
from tests.ui.desk import stored

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def bare_png(tmp_path):
    Image.fromarray(frame_of(Seen(ANN)).depth).save(tmp_path / "bare.png")
    return tmp_path / "bare.png"


def test_an_image_without_intrinsics_asks_for_its_camera(launch, bare_png):
    desk = launch(frame_of())
    card, view = desk.window.source_card, desk.window.depth_view
    desk.answer(lambda: desk.press("Ctrl+O"), bare_png, "Cancel")
    desk.reads(card.title, "Which camera")
    assert "FX" not in card.message.text()
    desk.answer(lambda: desk.click(card.camera_button), "wide")
    desk.reads(card.message, "intrinsics wide")

    desk.answer(lambda: desk.click(card.camera_button), next(iter(PRESETS)))

    desk.sees("Unknown")
    assert view.frame.intrinsics.fx == 365


def test_enrolling_from_such_an_image_asks_too(launch, gallery, bare_png):
    desk = launch(frame_of())
    desk.press("Ctrl+E")
    desk.type(desk.window.enroll.name, "Ann")
    desk.answer(desk.window.enroll.from_files.trigger, bare_png, "100")
    desk.reads(desk.window.enroll.prompt, "Ann is enrolled")
    assert gallery.views("Ann")[0].head.intrinsics.fx == 100


def test_a_short_folder_waits_for_the_models_and_names_its_files(launch, gallery, tmp_path, monkeypatch):
    enroll(gallery, Ann=ANN, Bob=BOB)
    loaded = threading.Event()
    monkeypatch.setitem(METHODS, "deep", lambda *_: loaded.wait(90) and ScriptedRecognizer())
    desk = launch(source=str(stored(tmp_path / "two", Seen(ANN), Seen(BOB))))
    bar = desk.window.playback
    desk.reads(bar.file_name, "000000.png")
    desk.qtbot.wait(200)
    assert desk.session.feed.arrivals == 1

    loaded.set()

    desk.sees("Bob")
    desk.reads(bar.file_name, "000001.png")
    assert [entry.name for entry in desk.session.log.entries] == ["Ann", "Bob"]
    desk.press("Left")
    desk.reads(bar.file_name, "000000.png")


def test_a_recording_loops_until_it_is_paused(launch, tmp_path, monkeypatch):
    desk = launch(source=str(stored(tmp_path / "take.mkv", *[Seen(ANN)] * 3)))
    feed = desk.session.feed
    desk.until(lambda: feed.status.state is SourceState.ENDED)
    desk.click(desk.window.playback.loop)
    desk.until(lambda: feed.arrivals > 7)
    for _ in range(4):
        desk.press("Right")
    restarts = []
    monkeypatch.setattr(feed.driver, "resume", lambda: restarts.append(1))
    desk.until(lambda: feed.status.state is SourceState.ENDED)
    desk.qtbot.wait(300)
    assert not restarts


@pytest.mark.parametrize("frames", [1, 12])
def test_the_face_on_screen_is_enrolled_and_not_the_one_before_it(launch, gallery, tmp_path, frames):
    shots = [*[Seen(BOB)] * 6, *(Seen(CAT, yaw=index) for index in range(frames))]
    desk = launch(source=str(stored(tmp_path / "take.mkv", *shots)))
    desk.until(
        lambda: (
            (frame := desk.window.depth_view.frame)
            and desk.window.depth_view.faces
            and frame.timestamp_s > (len(shots) - 1.5) / 30
        )
    )

    desk.enroll("Cat")

    desk.reads(desk.window.enroll.prompt, "Cat is enrolled")
    desk.sees("Cat")
    assert all(view.embeddings["scripted-0"] @ CAT > 0.9 for view in gallery.views("Cat"))


def test_what_was_said_of_one_source_goes_with_it(launch, tmp_path):
    desk = launch(source=str(stored(tmp_path / "empty.mkv", ())))
    panel = desk.window.enroll
    desk.enroll("Ann")
    desk.reads(panel.hint, "no face on screen")
    desk.window.bar.camera_chosen.emit(desk.camera.name)
    desk.reads(panel.hint, "turn your head")
