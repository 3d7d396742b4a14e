"""Where everything sits in the window, with its menus and shortcuts."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QMainWindow,
    QMenu,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QTabWidget,
    QWidget,
)

from ui import theme
from ui.help import show_about, show_help
from ui.icons import icon
from ui.panels.enroll import EnrollPanel
from ui.panels.face import FacePanel
from ui.panels.log import LogPanel
from ui.panels.people import PeoplePanel
from ui.panels.person import PersonPage
from ui.panels.playback_bar import PlaybackBar
from ui.panels.session_bar import SessionBar
from ui.presentation.view import Presentation
from ui.widgets.controls import (
    STRETCH,
    ElidedLabel,
    Label,
    Switch,
    button,
    column,
    fit_to_screen,
    holder,
    row,
)
from ui.widgets.depth_view import DepthView
from ui.widgets.notices import Notice, SourceCard
from ui.widgets.scores import CandidateBars, ScorePlot

DEFAULT_SIZE_PX = (1240, 680)
"""Fits a 1280x720 screen with a title bar."""
_NEEDED_BY: dict[int, tuple[type, ...]] = {
    Qt.Key.Key_Space: (QAbstractButton, QComboBox),
    Qt.Key.Key_Left: (QTabBar,),
    Qt.Key.Key_Right: (QTabBar,),
}


class MainWindow(QMainWindow):
    file_dropped = Signal(str)
    closing = Signal()
    mode_changed = Signal()

    def __init__(self, opengl: bool) -> None:
        super().__init__()
        self.setWindowTitle("DepthFace")
        self.setWindowIcon(icon("face", theme.DARK.accent))
        self.setAcceptDrops(True)
        fit_to_screen(self, *DEFAULT_SIZE_PX)
        self.depth_view, self.source_card, self.notice = DepthView(), SourceCard(), Notice()
        self.playback, self.candidates, self.scores = PlaybackBar(), CandidateBars(), ScorePlot()
        self.face, self.enroll = FacePanel(opengl), EnrollPanel(opengl)
        self.people, self.log = PeoplePanel(), LogPanel(opengl)
        self.tabs, self.readout = QTabWidget(), ElidedLabel(role="caption")
        self.person, self.presentation = PersonPage(self, opengl), Presentation(opengl, self.enroll)
        self.follow = Switch("Follow the face", "Zoom in on whoever is there (F)")
        self.numbers = Switch("Numbers", "Show scores, angles and timings (Ctrl+N)")
        self.guests = Switch(
            "Guest mode", "New people are kept in memory only, and forgotten when the window closes"
        )
        self.learn = Switch(
            "Learn", "Follow enrolled faces as they change, and keep when each person was last seen"
        )
        self.present_button = button("Present", "Fill the screen, for an audience (F11)", primary=True)
        self._add_file_menu()
        self.bar = SessionBar([self.open_demo, self.open_file, self.open_folder])
        self._add_session_menu()
        self._add_view_menu()
        self._add_help_menu()
        self._lay_out()
        # The shortcuts of a hidden menu bar would be dead.
        self.addActions([action for menu in self.menuBar().findChildren(QMenu) for action in menu.actions()])
        self.present_button.clicked.connect(lambda: self.present(True))
        self.notice.shown.connect(self.presentation.show_notice)

    def _add_file_menu(self) -> None:
        self.file_menu = menu = self.menuBar().addMenu("&File")
        self.open_file = _action(menu, "Open file…", "Ctrl+O")
        self.open_folder = _action(menu, "Open folder…", "Ctrl+Shift+O")
        self.open_demo = _action(menu, "Demo (simulated)", "Ctrl+D")
        menu.addSeparator()
        self.save_snapshot = _action(menu, "Save a snapshot…", "Ctrl+S")
        self.choose_recordings_folder = _action(menu, "Folder for recordings…")
        menu.addSeparator()
        self.encrypt = _action(menu, "Encrypt the gallery…")
        self.unlock = _action(menu, "Unlock the gallery…")
        self.decrypt = _action(menu, "Decrypt the gallery…")
        menu.addSeparator()
        _action(menu, "Quit", "Ctrl+Q", self.close)

    def _add_session_menu(self) -> None:
        menu = self.menuBar().addMenu("&Session")
        _action(menu, "Record or stop", "Ctrl+R", self.bar.record_button.click)
        _action(menu, "Play or pause", "Space", self.playback.play_button.click)
        _action(menu, "Previous frame", "Left", self.playback.back_button.click)
        _action(menu, "Next frame", "Right", self.playback.forward_button.click)
        _action(menu, "Loop on or off", "L", self.playback.loop.click)
        menu.addSeparator()
        _action(menu, "Enroll a person", "Ctrl+E", self._ask_name)
        _action(menu, "Cancel enrollment, or stop presenting", "Esc", self._escape)
        _action(menu, "Guest mode on or off", "", self.guests.click)
        _action(menu, "Learning on or off", "", self.learn.click)
        _action(menu, "Find a person", "Ctrl+F", lambda: self.show_tab(self.people, self.people.search))

    def _add_view_menu(self) -> None:
        menu = self.menuBar().addMenu("&View")
        panels = {"Face": self.face, "Enroll": self.enroll, "People": self.people, "Log": self.log}
        for number, (title, panel) in enumerate(panels.items(), 1):
            self.tabs.addTab(panel, title)
            _action(menu, title, f"Ctrl+{number}", lambda _=False, panel=panel: self.show_tab(panel))
        menu.addSeparator()
        _action(menu, "Mirror on or off", "M", self.bar.mirror.click)
        _action(menu, "Neutral face on or off", "N", self.face.neutral.click)
        _action(menu, "Model alone on or off", "D", self.face.model_only.click)
        _action(menu, "Follow the face on or off", "F", self.follow.click)
        _action(menu, "Numbers on or off", "Ctrl+N", self.numbers.click)
        self.switch_theme = _action(menu, "Light or dark theme", "Ctrl+T")
        _action(menu, "Present", "F11", lambda: self.present(not self.presenting))

    def _add_help_menu(self) -> None:
        menu = self.menuBar().addMenu("&Help")
        self._help = _action(menu, "Help", "F1", lambda: show_help(self, self.actions()))
        self.about = _action(menu, "About DepthFace", "", lambda: show_about(self))

    def _lay_out(self) -> None:
        centred_card = row(STRETCH, self.source_card, STRETCH)
        centred_card.setStretchFactor(self.source_card, 4)
        self.depth_view.setLayout(column(STRETCH, centred_card, STRETCH, self.notice, margin=14))
        self.depth_view.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        cards = [
            holder(column(Label(title, "caption"), content, margin=10, spacing=4), card=True)
            for title, content in (
                ("Best candidates", self.candidates),
                ("Best score over time", self.scores),
            )
        ]
        evidence = row(*cards, spacing=10)
        for index, card in enumerate(cards):
            card.setFixedHeight(136)
            evidence.setStretch(index, 1)
        figures = holder(evidence)
        figures.hide()
        self.numbers.toggled.connect(figures.setVisible)
        live = column(self.depth_view, self.playback, figures, spacing=10)
        live.setStretch(0, 1)
        self.tabs.tabBar().setAccessibleName("Panels")
        self.tabs.setMinimumWidth(380)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.splitter = QSplitter(childrenCollapsible=False, handleWidth=10)
        self.splitter.addWidget(holder(live))
        self.splitter.addWidget(self.tabs)
        self.splitter.setSizes([780, 430])
        switches = self.follow, self.numbers, self.learn, self.guests
        foot = row(self.readout, *switches, self.present_button, spacing=14)
        foot.setStretch(0, 1)
        whole = column(self.bar, self.splitter, foot)
        whole.setContentsMargins(10, 4, 10, 6)
        whole.setStretch(1, 1)
        self._desk, self.pages = holder(whole), QStackedWidget()
        self.pages.addWidget(self._desk)
        self.pages.addWidget(self.presentation)
        self.setCentralWidget(self.pages)
        self.depth_view.setFocus()

    @property
    def presenting(self) -> bool:
        return self.pages.currentWidget() is self.presentation

    def present(self, on: bool) -> None:
        if on != self.presenting:
            self.pages.setCurrentWidget(self.presentation if on else self._desk)
            self.menuBar().setVisible(not on)
            # No key may give a visitor a dialog, least of all one that shows this computer's files.
            for action in (self.open_file, self.open_folder, self.save_snapshot, self._help):
                action.setEnabled(not on)
            self.setAcceptDrops(not on)
            full_screen = Qt.WindowState.WindowFullScreen
            self.setWindowState(self.windowState() | full_screen if on else self.windowState() & ~full_screen)
            self.presentation.stop_asking()
            (self.presentation if on else self.depth_view).setFocus()
            self.mode_changed.emit()

    def show_tab(self, panel: QWidget, focus: QWidget | None = None) -> None:
        if not self.presenting:
            self.tabs.setCurrentWidget(panel)
            (focus or self.depth_view).setFocus()

    def _ask_name(self) -> None:
        if self.presenting:
            self.presentation.ask_name()
        self.show_tab(self.enroll, self.enroll.name)

    def _escape(self) -> None:
        if self.presenting and not self.presentation.enrolling:
            self.present(False)
            return
        if self.presenting:
            self.presentation.stop_asking()
        self.enroll.cancel_button.click()

    def event(self, event: QEvent) -> bool:
        """The playback keys yield to a control that has the focus and needs them."""
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and isinstance(self.focusWidget(), _NEEDED_BY.get(event.key(), ()))
        ):
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if len(urls) == 1 and urls[0].isLocalFile():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.file_dropped.emit(event.mimeData().urls()[0].toLocalFile())

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closing.emit()


def _action(menu: QMenu, text: str, keys: str = "", run: Callable[..., object] | None = None) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    if run:
        action.triggered.connect(run)
    return action
