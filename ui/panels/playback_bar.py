"""Play, pause, step and seek, for stored sources."""

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QSlider, QStyle, QWidget

from sensors.driver import DriverStatus, SourceState
from ui import theme, wording
from ui.icons import icon
from ui.widgets.controls import RIGHT, ElidedLabel, Label, Switch, button, named, row


class _Timeline(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Jump to the click, where Qt would move a page toward it."""
        self.setValue(
            QStyle.sliderValueFromPosition(0, self.maximum(), int(event.position().x()), self.width())
        )
        super().mousePressEvent(event)


class PlaybackBar(QWidget):
    seek_requested = Signal(float)
    """Seconds from the start."""

    def __init__(self) -> None:
        super().__init__()
        self.back_button = button("", "Previous frame (Left)")
        self.play_button = button("", "Play or pause (Space)")
        self.forward_button = button("", "Next frame (Right)")
        self.timeline = named("Position", _Timeline(Qt.Orientation.Horizontal))
        self.timeline.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.time = Label(role="muted")
        self.file_name, self.loop = ElidedLabel(), Switch("Loop", "Start again at the end (L)")
        self.file_name.setAlignment(RIGHT)
        buttons = self.back_button, self.play_button, self.forward_button
        layout = row(*buttons, self.timeline, self.file_name, self.time, self.loop)
        layout.setStretchFactor(self.timeline, 3)
        layout.setStretchFactor(self.file_name, 1)
        self.setLayout(layout)
        self.timeline.valueChanged.connect(lambda ms: self.seek_requested.emit(ms / 1000))
        self._playing = False
        self._set_icons()
        self.hide()

    def show_status(self, status: DriverStatus, file_name: str) -> None:
        """`file_name` is that of the image on screen, in a folder."""
        self.file_name.setText(file_name)
        self.file_name.setVisible(bool(file_name))
        self.setVisible(bool(status.duration_s))
        if not status.duration_s:
            return
        if (playing := status.state is SourceState.STREAMING) != self._playing:
            self._playing = playing
            self._set_icons()
        self.time.setText(f"{wording.clock(status.position_s)} / {wording.clock(status.duration_s)}")
        if not self.timeline.isSliderDown():
            with QSignalBlocker(self.timeline):
                self.timeline.setMaximum(round(1000 * status.duration_s))
                self.timeline.setValue(round(1000 * status.position_s))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._set_icons()

    def _set_icons(self) -> None:
        colour = theme.current().text
        self.back_button.setIcon(icon("back", colour))
        self.play_button.setIcon(icon("pause" if self._playing else "play", colour))
        self.forward_button.setIcon(icon("forward", colour))
