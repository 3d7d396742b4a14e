"""The light and dark looks: one set of named colours each, applied to the whole application."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication


@dataclass(frozen=True)
class Theme:
    window: str
    card: str
    control: str
    border: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    good: str
    warning: str
    danger: str


DARK = Theme(
    window="#14171c",
    card="#1d2128",
    control="#2a303a",
    border="#363d49",
    text="#e8ebf0",
    muted="#98a2b3",
    faint="#5a6372",
    accent="#5aa7ff",
    on_accent="#0b1420",
    good="#45d492",
    warning="#f5b84c",
    danger="#ff6e6e",
)
LIGHT = Theme(
    window="#eceff4",
    card="#ffffff",
    control="#f3f5f8",
    border="#cfd5de",
    text="#1a202b",
    muted="#5d6879",
    faint="#a9b1be",
    accent="#1667d9",
    on_accent="#ffffff",
    good="#0f8552",
    warning="#a36200",
    danger="#c92f2f",
)
STAGE = "#0b0d11"
"""Behind every depth image in both themes, because the colour maps are made for a dark ground."""

_STYLE_SHEET = Template("""
QFrame#card, QTabWidget::pane { background: $card; border-radius: 10px; }
QLabel[role="heading"] { font-size: 20px; font-weight: 600; }
QLabel[role="prompt"] { font-size: 15px; font-weight: 600; }
QLabel[role="muted"], QLabel[role="caption"] { color: $muted; }
QLabel[role="caption"] { font-size: 11px; }
QLabel[tone="good"] { color: $good; }
QLabel[tone="warning"] { color: $warning; }
QLabel[tone="danger"] { color: $danger; }
QPushButton, QComboBox, QLineEdit {
    background: $control; border: 1px solid $border; border-radius: 6px; padding: 5px 10px; min-height: 18px;
}
QPushButton:hover, QComboBox:hover { border-color: $muted; }
QPushButton:focus, QComboBox:focus, QLineEdit:focus { border-color: $accent; }
QPushButton:pressed { background: $border; }
QPushButton[primary="true"] { background: $accent; border-color: $accent; color: $on_accent; }
QPushButton[primary="true"]:focus, QPushButton[primary="true"]:hover { border-color: $text; }
QPushButton#record:checked { border-color: $danger; }
QPushButton:disabled { background: transparent; border-color: $control; color: $faint; }
QComboBox { padding-right: 24px; combobox-popup: 0; }
QPushButton::menu-indicator { width: 0; }
QFrame#notice { background: $card; border: 1px solid $border; border-radius: 8px; }
QComboBox::drop-down { border: none; width: 0; }
QComboBox QAbstractItemView, QMenu { background: $card; border: 1px solid $border; padding: 4px; }
QMenu::item { padding: 5px 18px; border-radius: 4px; }
QMenu::item:selected, QMenuBar::item:selected { background: $border; }
QMenu::separator { height: 1px; background: $border; margin: 4px 8px; }
QMenuBar { background: $window; padding: 2px 4px 0; }
QTabBar { qproperty-drawBase: 0; }
QTabBar::tab { color: $muted; padding: 5px 15px; margin: 0 4px 6px 0; border-radius: 6px; }
QTabBar::tab { border: 1px solid transparent; }
QTabBar::tab:focus { border-color: $accent; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $text; background: $card; }
QListView, QTreeView { background: $card; border: 2px solid $card; border-radius: 6px; outline: none; }
QListView:focus, QTreeView:focus { border-color: $accent; }
QListView::item { padding: 4px; border: 1px solid transparent; border-radius: 6px; }
QListView::item:focus { border-color: $accent; }
QTreeView::item { padding: 4px 0; }
QListView::item:selected { background: $border; color: $text; }
QHeaderView::section {
    background: $card; color: $muted; border: none; border-bottom: 1px solid $border; padding: 4px;
}
QScrollBar { background: transparent; }
QScrollBar:vertical { width: 8px; }
QScrollBar:horizontal { height: 8px; }
QScrollBar::handle { background: $border; border-radius: 4px; min-height: 24px; min-width: 8px; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QSlider::groove:horizontal { height: 4px; background: $border; border-radius: 2px; }
QSlider::sub-page:horizontal { background: $accent; border-radius: 2px; }
QSlider::handle:horizontal { background: $accent; width: 14px; margin: -5px 0; border-radius: 7px; }
QSlider::handle:horizontal:focus { background: $text; }
QSplitter::handle { background: transparent; }
QStatusBar::item { border: none; }
QToolTip { background: $card; color: $text; border: 1px solid $border; padding: 4px; }
""")

_applied: Theme | None = None


def current() -> Theme:
    """The theme in force, for widgets that paint themselves."""
    return _applied or DARK


def apply(theme: Theme) -> None:
    global _applied
    if theme is _applied:
        return
    if _applied is None:
        QApplication.setStyle("Fusion")
    _applied = theme
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.control), QColor(theme.window))
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText)),
        (theme.card, (role.Base, role.AlternateBase)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link)),
        (theme.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.muted))
    QApplication.setPalette(palette)
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setStyleSheet(_STYLE_SHEET.substitute(asdict(theme)))
