"""Choosing a source, its troubles, recording and playback."""

import errno
import re
import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sensors.driver import SourceState
from sensors.files.writers.mkv import MkvWriter
from sensors.opening import open_source
from tests.scripted import ANN, BOB, Seen, blend, enroll, frame_of
from tests.sensors.samples import noise_frames
from tests.ui.desk import stored

pytestmark = pytest.mark.usefixtures("scripted")


def plug_in(rig):
    pytest.importorskip("pyrealsense2")
    rig.plug_in("realsense", noise_frames(5))


def drop(window, url):
    data = QMimeData()
    data.setUrls([url])
    how = (QPointF(50, 90), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0))
    entering = QDragEnterEvent(*how)
    QApplication.sendEvent(window, entering)
    if entering.isAccepted():
        QApplication.sendEvent(window, QDropEvent(*how))
    return entering.isAccepted()


def test_the_first_camera_opens_and_comes_back_after_an_unplug(launch, rig):
    plug_in(rig)
    desk = launch(source=None)
    window = desk.window
    desk.until(lambda: window.depth_view.frame)
    assert desk.session.feed.spec == "realsense"
    assert not window.depth_view.simulated

    rig.set(plugged=None)
    desk.reads(window.source_card.title, "Waiting for the camera")
    rig.set(plugged="realsense")

    desk.until(window.source_card.isHidden)


def test_an_unusable_camera_opens_on_its_cause_and_offers_the_demo(launch, rig):
    rig.show_on_usb("045e:097c", "Azure Kinect Depth Camera", accessible=False)
    desk = launch(source=None)
    desk.reads(desk.window.source_card.message, "udev")
    desk.click(desk.window.source_card.demo_button)
    assert desk.session.feed.spec == "demo"


def test_the_picker_finds_a_camera_that_is_plugged_in_later(launch, rig):
    desk = launch(frame_of())
    menu = desk.window.bar.source_menu
    plug_in(rig)
    menu.popup(QPoint(0, 0))
    desk.until(lambda: "realsense:" in menu.actions()[0].text())
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[0]).center())
    desk.reads(desk.window.bar.source.choice, "RealSense")
    assert desk.session.feed.status.live


def test_files_and_folders_open_by_dialog_and_by_drop(launch, gallery, tmp_path):
    enroll(gallery, Ann=ANN, Bob=BOB)
    desk = launch(frame_of())
    recording = stored(tmp_path / "ann.mkv", Seen(ANN))
    desk.answer(lambda: desk.press("Ctrl+O"), recording)
    desk.sees("Ann")
    desk.answer(lambda: desk.press("Ctrl+Shift+O"), stored(tmp_path / "bob", Seen(BOB)))
    desk.sees("Bob")
    assert not drop(desk.window, QUrl("about:blank"))
    assert drop(desk.window, QUrl.fromLocalFile(recording))
    desk.sees("Ann")

    (tmp_path / "letter.txt").write_text("Dear Ann")
    drop(desk.window, QUrl.fromLocalFile(tmp_path / "letter.txt"))

    desk.reads(desk.window.source_card.message, "not a kind of file that holds depth")
    assert desk.labels() == []


def test_playback_steps_seeks_pauses_and_rejudges_a_still_picture(launch, gallery, tmp_path):
    enroll(gallery, Ann=ANN)
    desk = launch(source=str(stored(tmp_path / "long.mkv", *[Seen(blend(ANN, 0.83))] * 31, period_s=1)))
    bar, view = desk.window.playback, desk.window.depth_view

    def shows(time_s):
        desk.until(lambda: view.frame and view.frame.timestamp_s == pytest.approx(time_s))

    def is_(state):
        desk.until(lambda: desk.session.feed.status.state is state)

    desk.until(bar.isVisible)
    desk.press("Space")
    is_(SourceState.PAUSED)
    QTest.mouseClick(bar.timeline, Qt.MouseButton.LeftButton, pos=QPoint(int(bar.timeline.width() * 0.65), 5))
    shows(20)
    desk.reads(bar.time, "0:20 / 0:30")
    desk.click(bar.forward_button)
    shows(21)
    desk.press("Left")
    shows(20)
    desk.click(bar.back_button)
    shows(19)
    desk.press("Right")
    shows(20)

    desk.sees("Ann")
    desk.pick(desk.window.bar.strictness, 0.001)
    desk.sees("Unknown")

    desk.click(bar.play_button)
    desk.until(lambda: view.frame.timestamp_s > 20)


@pytest.mark.parametrize("ending", ["Ctrl+R", "Ctrl+D", "Ctrl+Q"])
def test_a_recording_is_finished_however_it_ends(launch, tmp_path, ending):
    desk = launch(frame_of(Seen(ANN)))
    desk.answer(desk.window.choose_recordings_folder.trigger, tmp_path)
    desk.click(desk.window.bar.record_button)
    desk.until(lambda: re.fullmatch(r"0:(?!00)\d\d, \d\.\d MB", desk.window.bar.recorded.text()))
    assert desk.session.feed.recorded_bytes > 0

    desk.press(ending)

    desk.until(lambda: "recorder" not in {thread.name for thread in threading.enumerate()})
    (path,) = tmp_path.glob("depth-*.mkv")
    with open_source(path) as replay:
        assert len(list(replay)) > 30


def test_a_full_disk_stops_the_recording_and_says_so(launch, monkeypatch):
    def write(self, frame):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(MkvWriter, "write", write)
    desk = launch(frame_of())
    record = desk.window.bar.record_button
    desk.click(record)
    desk.is_told("the disk is full")
    desk.until(lambda: not record.isChecked())
    desk.click(desk.window.notice.dismiss_button)
    assert desk.window.notice.isHidden()
