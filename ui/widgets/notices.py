"""The two cards that lie over the live picture: why there is none, and what has just happened."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame

from ui.widgets.controls import CENTRE, LEFT, Label, button, column, row

_NEWS_MS = 10_000


def _message_label() -> Label:
    label = Label(wrap=True)
    # A remedy may be a command to copy.
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


class SourceCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.title, self.message = Label(role="prompt", wrap=True), _message_label()
        self.demo_button = button("Try the demo meanwhile")
        self.camera_button = button("Choose the camera…", primary=True)
        self.setLayout(
            column(
                self.title,
                self.message,
                row(self.demo_button, self.camera_button, None),
                margin=18,
                spacing=10,
            )
        )
        self.hide()

    def say(
        self,
        title: str,
        message: str = "",
        trouble: bool = False,
        offer_demo: bool = False,
        ask_camera: bool = False,
    ) -> None:
        """An empty title hides the card."""
        self.title.say(title, "warning" if trouble else "")
        self.title.setAlignment(LEFT if message else CENTRE)
        self.message.setText(message)
        self.message.setVisible(bool(message))
        self.demo_button.setVisible(offer_demo)
        self.camera_button.setVisible(ask_camera)
        self.setVisible(bool(title))


class Notice(QFrame):
    """News goes by itself; an error stays until it is dismissed."""

    shown = Signal(str, str)
    """The text and its tone."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.message = _message_label()
        self.offer_button, self.dismiss_button = button("Open", primary=True), button("Dismiss")
        layout = row(self.message, self.offer_button, self.dismiss_button, margin=10)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._offer: tuple[str, Callable[[], None]] | None = None
        self._timer = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._timer.timeout.connect(self.hide)
        self.dismiss_button.clicked.connect(self.hide)
        self.offer_button.clicked.connect(self._take_offer)
        self.hide()

    def tell(self, text: str, offer: tuple[str, Callable[[], None]] | None = None) -> None:
        self._show(text, "", offer)
        self._timer.start()

    def warn(self, text: str) -> None:
        self._show(text, "danger", None)
        self._timer.stop()

    def _show(self, text: str, tone: str, offer: tuple[str, Callable[[], None]] | None) -> None:
        self.message.say(text, tone)
        self._offer = offer
        if offer:
            self.offer_button.setText(offer[0])
        self.offer_button.setVisible(offer is not None)
        self.show()
        self.shown.emit(text, tone)

    def _take_offer(self) -> None:
        self.hide()
        if self._offer:
            self._offer[1]()
