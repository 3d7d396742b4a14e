"""The row above the picture: source, recording, method and strictness."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from recognition.methods import METHODS
from recognition.recognizer import DEFAULT_STRANGER_RATE
from sensors.cameras.discovery import FoundCamera
from sensors.recorder import RecordingStatus
from ui import theme, wording
from ui.icons import icon
from ui.widgets.controls import ElidedLabel, Label, MenuButton, Picker, Switch, button, row

_STRICTNESS = {0.001: "Strict", DEFAULT_STRANGER_RATE: "Normal", 0.05: "Lenient"}
_ROTATIONS = {
    None: "Automatic",
    0: "None",
    90: "90° clockwise",
    180: "180°",
    270: "90° anticlockwise",
}


class SessionBar(QWidget):
    camera_chosen = Signal(str)
    rotation_chosen = Signal(object)

    def __init__(self, other_sources: Sequence[QAction]) -> None:
        super().__init__()
        self.source_menu = QMenu(self)
        self._no_camera = self.source_menu.addAction("Looking for cameras…")
        self._no_camera.setEnabled(False)
        self.source_menu.addSeparator()
        self.source_menu.addActions(other_sources)
        self.source_menu.addSeparator()
        rotation_menu, group = self.source_menu.addMenu("Rotation"), QActionGroup(self)
        self.rotations = {degrees: group.addAction(text) for degrees, text in _ROTATIONS.items()}
        for degrees, action in self.rotations.items():
            action.setCheckable(True)
            action.triggered.connect(lambda _=False, degrees=degrees: self.rotation_chosen.emit(degrees))
        rotation_menu.addActions(group.actions())
        self._cameras: list[QAction] = []
        self.source = MenuButton(self.source_menu, "Source")
        self.source.setFixedWidth(220)
        self.mirror = Switch("Mirror", "Show the picture as in a mirror (M)")
        self.record_button = button("Record", "Keep every depth frame in a file (Ctrl+R)")
        self.record_button.setObjectName("record")
        self.record_button.setCheckable(True)
        self.recorded = ElidedLabel(role="muted")
        self.method = Picker(
            "Method", "How faces are compared: by neural networks (deep), or by curvature and HMMs (hmm)"
        )
        for method in METHODS:
            self.method.addItem(wording.METHOD_NAMES.get(method, method), method)
        self.strictness = Picker("Strictness", "The share of strangers who may be given a name")
        for rate in _STRICTNESS:
            self._add_rate(rate)
        layout = row(
            Label("Source", "muted"),
            self.source,
            self.record_button,
            self.recorded,
            self.mirror,
            Label("  Method", "muted"),
            self.method,
            Label("  Strictness", "muted"),
            self.strictness,
        )
        layout.setStretchFactor(self.recorded, 1)
        self.setLayout(layout)
        self._record_icons = [icon(shape, theme.DARK.danger) for shape in ("record", "stop")]
        self.show_recording(None, 0)

    def show_cameras(self, cameras: Sequence[FoundCamera]) -> None:
        for action in self._cameras:
            action.deleteLater()
        self._cameras = [QAction(f"{one.model} ({one.spec})".replace("&", "&&"), self) for one in cameras]
        for action, camera in zip(self._cameras, cameras, strict=True):
            action.triggered.connect(lambda _=False, spec=camera.spec: self.camera_chosen.emit(spec))
        self.source_menu.insertActions(self._no_camera, self._cameras)
        self._no_camera.setText("No camera found")
        self._no_camera.setVisible(not cameras)

    def show_rate(self, stranger_rate: float) -> None:
        if self.strictness.findData(stranger_rate) < 0:
            self._add_rate(stranger_rate)
        self.strictness.choose(stranger_rate)

    def show_recording(self, status: RecordingStatus | None, size_bytes: int) -> None:
        self.record_button.setChecked(status is not None)
        self.record_button.setText("Stop" if status else "Record")
        self.record_button.setIcon(self._record_icons[status is not None])
        if status is None:
            self.recorded.say("")
        else:
            lost = f", {status.dropped} frames lost" if status.dropped else ""
            text = f"{wording.clock(status.duration_s)}, {size_bytes / 1e6:.1f} MB{lost}"
            self.recorded.say(text, "danger" if lost else "")

    def _add_rate(self, rate: float) -> None:
        self.strictness.addItem(f"{_STRICTNESS.get(rate, 'Custom')} ({100 * rate:g}%)", rate)
