"""What people come to do, on the real recognizer and simulated people."""

from functools import cache

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.demo.cast import CAST, demo_source
from recognition.deep import pipeline
from recognition.enrollment.views import enroll_from_frames
from recognition.methods import METHODS, load_recognizer
from sensors.driver import SourceState
from sensors.opening import open_source
from sensors.simulated.visits import LOOK_ABOUT_S
from tests.recognition.deep.test_devices import lend_a_failing_gpu
from tests.scripted import frame_of
from tests.sensors.samples import record
from tests.ui.desk import changed_share, pixels
from ui.rendering.pictures import normalized_image

# When each of two people in the demo's script has arrived and starts to look about.
FIRST_S, SECOND_S = 0.0, 19.7


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer("deep", "cpu")


@pytest.fixture(autouse=True)
def loaded_once(recognizer, monkeypatch):
    monkeypatch.setitem(METHODS, "deep", lambda *_: recognizer)


@cache
def filmed(start_s, duration_s=0.5):
    with demo_source() as camera:
        return [camera.frame_at(time_s) for time_s in np.arange(start_s, start_s + duration_s, 1 / 30)]


@pytest.fixture
def ann(recognizer, gallery):
    """Enrolled from the second round of looking about, so from other frames than the tests show."""
    with demo_source() as camera:
        frames = [camera.frame_at(FIRST_S + LOOK_ABOUT_S + into_s) for into_s in (1, 1.9, 3.2, 4.2, 5.3)]
    enroll_from_frames(recognizer, gallery, "Ann", frames).save(gallery)


def test_launch_without_a_camera_names_the_demo_cast(launch, rig, gallery):
    desk = launch(source=None)
    desk.until(lambda: set(desk.labels()) & set(CAST))
    assert desk.window.depth_view.simulated
    desk.reads(desk.window.bar.source.choice, "Demo (simulated)")
    desk.until(lambda: desk.listed() == list(CAST))
    assert not gallery.path.exists()


def test_a_recording_of_the_demo_replays_with_its_names_and_its_badge(launch, tmp_path):
    desk = launch(source=str(record(filmed(FIRST_S), tmp_path / "demo.mkv").path))
    desk.sees(CAST[0])
    assert desk.window.depth_view.simulated


def test_enroll_by_following_the_prompts(launch, gallery):
    desk = launch(*filmed(FIRST_S))
    panel = desk.window.enroll
    desk.sees("Unknown")
    desk.enroll("Ann")
    desk.reads(panel.prompt, "your left")

    desk.camera.show(*filmed(FIRST_S, LOOK_ABOUT_S))

    desk.reads(panel.prompt, "Ann is enrolled")
    desk.sees("Ann")
    assert len(gallery.views("Ann")) >= 5
    fused = pixels(panel.face_view)
    assert changed_share(fused[:1, :1], fused) > 0.2


def test_identify_the_enrolled_and_reject_a_stranger(launch, ann):
    desk = launch(*filmed(FIRST_S))
    desk.sees("Ann")
    desk.reads(desk.window.face.reason, "strangers should match")
    desk.camera.show(*filmed(SECOND_S))
    desk.sees("Unknown")

    labels, enough = set(), desk.camera.sent + 45
    desk.until(lambda: labels.update(desk.labels()) or desk.camera.sent > enough)

    assert labels == {"Unknown"}
    desk.reads(desk.window.face.reason, "Not enough like anyone")


def test_record_reopen_and_replay(launch, ann):
    desk = launch(*filmed(FIRST_S))
    window = desk.window
    desk.sees("Ann")
    desk.click(window.bar.record_button)
    desk.until(lambda: (recording := desk.session.feed.recording) and recording.kept >= 15)
    desk.click(window.bar.record_button)
    desk.is_told("Recorded")

    desk.click(window.notice.offer_button)

    desk.reads(window.bar.source.choice, ".mkv")
    desk.until(lambda: desk.session.feed.status.state is SourceState.ENDED)
    desk.sees("Ann")
    assert window.playback.isVisible()
    with open_source(desk.session.feed.spec) as replay:
        assert {frame.depth.tobytes() for frame in replay} == {
            frame.depth.tobytes() for frame in filmed(FIRST_S)
        }


@pytest.mark.parametrize("opengl", [False, True], ids=["without OpenGL", "with OpenGL"])
def test_the_3d_face_and_the_normalized_image_change_with_the_person(launch, opengl):
    desk = launch(opengl=opengl)
    panel = desk.window.face
    view = panel.face_view
    desk.until(lambda: view.bust)

    def look_at(frame):
        """The camera stops on this frame."""
        feed = desk.session.feed
        desk.camera.show_once(frame_of())
        desk.until(lambda: feed.result and not feed.result.faces)
        desk.camera.sent += 100  # a pause, after which the head is not steadied by earlier frames
        desk.camera.show_once(frame)
        desk.until(lambda: feed.result and np.shares_memory(feed.result.frame.depth, frame.depth))
        expected = normalized_image(feed.result.faces[0].face.normalized_mm)
        desk.until(lambda: panel.normalized.image == expected)
        return pixels(view), pixels(panel.normalized.image)

    frontal, _ = look_at(filmed(FIRST_S)[0])
    assert changed_share(frontal[:1, :1], frontal) > 0.2
    turned, _ = look_at(filmed(FIRST_S + 1.9, 0.01)[0])
    assert changed_share(frontal, turned) > 0.2
    desk.click(panel.neutral)
    first, again, second = map(look_at, (*filmed(FIRST_S)[1:3], filmed(SECOND_S)[0]))
    for one, same_person, other_person in zip(first, again, second, strict=True):
        assert changed_share(one, other_person) > max(0.05, 1.5 * changed_share(one, same_person))

    middle, left = view.rect().center(), Qt.MouseButton.LeftButton
    QTest.mousePress(view, left, pos=middle)
    QTest.mouseMove(view, middle + QPoint(70, 20))
    QTest.mouseRelease(view, left, pos=middle + QPoint(70, 20))
    dragged = pixels(view)
    assert changed_share(second[0], dragged) > 0.2
    no_keys = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(view, QWheelEvent(QPointF(middle), QPointF(), QPoint(), QPoint(0, -360), *no_keys))
    assert changed_share(dragged, pixels(view)) > 0.1
    QTest.mouseDClick(view, left)
    assert changed_share(second[0], pixels(view)) == 0


def test_a_gpu_that_fails_is_reported_and_the_cpu_carries_on(launch, monkeypatch):
    lend_a_failing_gpu(monkeypatch)
    monkeypatch.setitem(METHODS, "deep", pipeline.DeepRecognizer)
    desk = launch(filmed(FIRST_S)[0])
    desk.sees("Unknown")
    desk.is_told("The GPU failed, so the CPU takes over")
    desk.click(desk.window.numbers)
    desk.reads(desk.window.readout, "Running on CPU")
