"""A user at the window: a camera that the test aims, and hands that click, type and answer dialogs."""

import itertools
import threading
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLabel, QLineEdit

from sensors.errors import CameraError, CameraProblem
from sensors.source import DepthSource
from tests.scripted import Seen, frame_of, video
from tests.sensors.samples import record

CAMERA = "kinect:7"
SMALLEST_SCREEN = QSize(960, 510)
"""1920x1080 at 200%, less a title bar."""
PATIENCE_MS = 90_000
"""Only a failing test waits this long; it is ample for a busy machine."""


class AimedCamera(DepthSource):
    """Sends a frame only once the last is recognized, so that no outcome depends on the machine's speed."""

    name, live = CAMERA, True

    def __init__(self):
        self.session = None
        self.sent = 0
        self.unplugged = False
        self._frames = iter(())
        self._stopped = threading.Event()

    def show(self, *frames):
        """Round and round."""
        self._frames = itertools.cycle(frames)

    def show_once(self, frame):
        self._frames = iter([frame])

    def opened(self):
        self._stopped = threading.Event()
        return self

    def __iter__(self):
        stopped, last = self._stopped, None
        while not stopped.wait(0.01):
            if self.unplugged:
                raise CameraError(CameraProblem.UNPLUGGED, "The camera is unplugged.")
            feed = self.session.feed
            is_answered = last is None or feed.problem or ((result := feed.result) and result.frame is last)
            if is_answered and (frame := next(self._frames, None)):
                last = replace(frame, timestamp_s=self.sent / 30)
                self.sent += 1
                yield last

    def interrupt(self):
        self._stopped.set()


class Desk:
    def __init__(self, qtbot, controller, camera):
        self.qtbot, self.camera = qtbot, camera
        self.window, self.session = controller.window, controller.session

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def labels(self):
        return [seen.label for seen in self.window.depth_view.faces]

    def sees(self, *labels):
        self.until(lambda: self.labels() == list(labels))

    def reads(self, label, text):
        self.until(lambda: label.isVisible() and text in label.text())

    def is_told(self, text):
        self.reads(self.window.notice.message, text)

    def click(self, widget):
        self.until(lambda: widget.isVisible() and widget.isEnabled())
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)

    def press(self, keys):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        QTest.keySequence(self.window.focusWidget(), QKeySequence(keys))

    def type(self, field, text):
        field.clear()
        QTest.keyClicks(field, text)

    def pick(self, picker, value):
        self.click(picker)
        choices = picker.view()
        choices.setCurrentIndex(picker.model().index(picker.findData(value), 0))
        QTest.keyClick(choices, Qt.Key.Key_Return)

    def answer(self, ask, *replies):
        """Run `ask`, and give each dialog that follows a path, some text or the caption of a button.

        A tuple is typed into its fields. Returns what each dialog said.
        """
        waiting, said, timer = list(replies), [], QTimer(interval=10)

        def reply():
            if (dialog := QApplication.activeModalWidget()) and waiting:
                said.append(" ".join(label.text() for label in dialog.findChildren(QLabel)))
                _reply(dialog, waiting.pop(0))

        timer.timeout.connect(reply)
        timer.start()
        ask()
        self.until(lambda: not waiting)
        timer.stop()
        return said

    def enroll(self, name):
        self.press("Ctrl+E")
        self.until(lambda: self.session.feed.result)
        self.type(self.window.enroll.name, name)
        self.click(self.window.enroll.start_button)

    def listed(self):
        model = self.window.people.list.model()
        return [model.index(row, 0).data().splitlines()[0] for row in range(model.rowCount())]

    def select(self, name):
        people = self.window.people.list
        self.window.show_tab(self.window.people)
        self.until(lambda: name in self.listed())
        place = people.visualRect(people.model().index(self.listed().index(name), 0)).center()
        QTest.mouseClick(people.viewport(), Qt.MouseButton.LeftButton, pos=place)
        return place

    def select_visit(self, name):
        table = self.window.log.table
        self.press("Ctrl+4")
        self.until(lambda: table.findItems(name, Qt.MatchFlag.MatchExactly))
        place = table.visualItemRect(table.findItems(name, Qt.MatchFlag.MatchExactly)[0]).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)

    def open_page(self, name):
        QTest.mouseDClick(
            self.window.people.list.viewport(), Qt.MouseButton.LeftButton, pos=self.select(name)
        )
        self.until(lambda: self.window.person.looks)
        return self.window.person


def _reply(dialog, reply):
    buttons = {button.text().replace("&", ""): button for button in dialog.findChildren(QAbstractButton)}
    if isinstance(reply, tuple):
        for field, text in zip(dialog.findChildren(QLineEdit), reply, strict=True):
            field.setText(text)
        QTest.keyClick(field, Qt.Key.Key_Return)
    elif reply in buttons:
        buttons[reply].click()
    else:
        field = dialog.findChild(QLineEdit, "fileNameEdit" if isinstance(dialog, QFileDialog) else None)
        field.setText(str(reply))
        dialog.accept()


def looking_about(look):
    poses = ((0, 0), (20, 0), (-20, 0), (0, 15), (0, -15))
    return [frame_of(Seen(look, yaw=yaw, pitch=pitch)) for yaw, pitch in poses for _ in range(8)]


def stored(path, *shots, period_s=1 / 30):
    """A recording or folder of scripted shots."""
    frames = [replace(frame, timestamp_s=index * period_s) for index, frame in enumerate(video(*shots))]
    return record(frames, path).path


def pixels(shown):
    """(height, width, 3) RGB of a widget or a QImage."""
    image = shown if isinstance(shown, QImage) else shown.grab().toImage()
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def changed_share(before, after, levels=8):
    return (np.abs(after - before).max(axis=-1) > levels).mean()


def stone_and_slate(picture):
    """How many pixels of a 3D head show as measured, and how many as guessed."""
    warmth = picture[..., 0] - picture[..., 2]
    return (warmth > 10).sum(), (warmth < -25).sum()
