"""The few icons, as paths on a 24-unit square, so that they take any colour and any pixel density."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

_SHAPES = {
    "play": '<path d="M7 5v14l12-7z"/>',
    "pause": '<path d="M7 5h2v14H7zM15 5h2v14h-2z"/>',
    "back": '<path d="M6 6v12M18 6v12l-8-6z"/>',
    "forward": '<path d="M18 6v12M6 6v12l8-6z"/>',
    "record": '<circle cx="12" cy="12" r="6"/>',
    "stop": '<path d="M7 7h10v10H7z"/>',
    "face": '<path fill="none" stroke-width="1.5" d="M2 7V5a3 3 0 0 1 3-3h2M17 2h2a3 3 0 0 1 3 3v2M22 17v2'
    "a3 3 0 0 1-3 3h-2M7 22H5a3 3 0 0 1-3-3v-2M12 5.5c3.2 0 5 2.3 5 5.5 0 4-2.3 7.5-5 7.5S7 15 7 11"
    'c0-3.2 1.8-5.5 5-5.5zM12 10.5v3"/>',
}


def icon(shape: str, colour: str, size_px: int = 96) -> QIcon:
    svg = (
        f'<svg viewBox="0 0 24 24" fill="{colour}" stroke="{colour}" stroke-width="2" '
        f'stroke-linejoin="round" stroke-linecap="round">{_SHAPES[shape]}</svg>'
    )
    pixmap = QPixmap(size_px, size_px)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    return QIcon(pixmap)
