"""Who was seen when, newest first."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from recognition.gallery.names import UNKNOWN_LABEL
from recognition.tracking.visit_rows import Entry
from sensors.plural import count
from ui import wording
from ui.widgets.controls import ElidedLabel, EmptyState, button, column, named, row

MAX_ROWS = 200
"""The export has them all."""


class LogPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.table = named("Visits", QTreeWidget())
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Name", "Seen at", "For", "Score"])
        self.table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        self.table.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        header = self.table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for section, sample in enumerate(("00:00:00", "00:00", "Score"), 1):
            header.resizeSection(section, self.fontMetrics().horizontalAdvance(sample) + 24)
        self.empty, self.summary = EmptyState(), ElidedLabel(role="caption")
        self.empty.say(
            "Nobody seen yet", "Visits are listed here until the window closes. Export to keep them."
        )
        self.clear_button, self.export_button = button("Clear"), button("Export CSV")
        layout = column(
            self.table, self.empty, row(self.summary, self.clear_button, self.export_button), margin=14
        )
        layout.setStretchFactor(self.empty, 1)
        self.setLayout(layout)
        self._rows: list[list[str]] = []
        self.show_visits([])

    def show_visits(self, entries: Sequence[Entry], numbers: bool = False) -> None:
        """`entries` are oldest first."""
        self.table.setColumnHidden(3, not numbers)
        rows = [_cells(seen) for seen in reversed(entries[-MAX_ROWS:])]
        if rows != self._rows:
            self._rows, scrolled = rows, self.table.verticalScrollBar().value()
            self.table.clear()
            self.table.addTopLevelItems([QTreeWidgetItem(cells) for cells in rows])
            self.table.verticalScrollBar().setValue(scrolled)
        visits = count(len(entries), "visit")
        self.summary.setText(f"Last {MAX_ROWS} of {visits}" if len(entries) > MAX_ROWS else visits)
        self.table.setVisible(bool(rows))
        self.empty.setVisible(not rows)
        self.clear_button.setEnabled(bool(rows))
        self.export_button.setEnabled(bool(rows))


def _cells(seen: Entry) -> list[str]:
    return [
        seen.name or UNKNOWN_LABEL,
        f"{seen.first_seen:%H:%M:%S}",
        wording.clock(seen.seconds),
        "" if seen.best_score is None else f"{seen.best_score:.2f}",
    ]
