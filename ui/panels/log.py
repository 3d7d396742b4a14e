"""Who was seen when, newest first, and the head of the stranger who is selected."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from recognition.gallery.looks import Looks
from recognition.gallery.names import MAX_NAME_LENGTH, UNKNOWN_LABEL
from recognition.tracking.visit_rows import Entry
from sensors.plural import count
from ui import wording
from ui.widgets.controls import ElidedLabel, EmptyState, Label, button, column, holder, named, row
from ui.widgets.face_view import FaceView

MAX_ROWS = 200
"""The export has them all."""


class LogPanel(QWidget):
    visitor_changed = Signal()
    enroll_requested = Signal(Entry, str)
    """With the name that was typed."""

    def __init__(self, opengl: bool) -> None:
        super().__init__()
        self.table = named("Visits", QTreeWidget())
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Name", "Seen at", "For", "Score"])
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
        self.visitor: Entry | None = None
        """The selected visit, if it is a stranger's whose views are still kept."""
        self.face_view, self.caption = FaceView(opengl), Label(role="caption", wrap=True, centred=True)
        self.name = named("The visitor's name", QLineEdit(placeholderText="Name", maxLength=MAX_NAME_LENGTH))
        self.enroll_button = button("Enroll", "Enroll this visitor from what was seen of them", primary=True)
        self._card = holder(column(self.face_view, row(self.name, self.enroll_button)))
        self._card.hide()
        foot = row(self.summary, self.clear_button, self.export_button)
        layout = column(self.table, self.empty, self._card, self.caption, foot, margin=14)
        for widget, share in ((self.table, 2), (self.empty, 1), (self._card, 3)):
            layout.setStretchFactor(widget, share)
        self.setLayout(layout)
        self._entries: list[Entry] = []
        """Those of the rows."""
        self.table.itemSelectionChanged.connect(self._follow_selection)
        self.name.returnPressed.connect(self.enroll_button.click)
        self.enroll_button.clicked.connect(lambda: self.enroll_requested.emit(self.visitor, self.name.text()))
        self.show_visits([])

    def show_visits(self, entries: Sequence[Entry], numbers: bool = False) -> None:
        """`entries` are oldest first."""
        self.table.setColumnHidden(3, not numbers)
        if (rows := list(reversed(entries[-MAX_ROWS:]))) != self._entries:
            self._make_rows(rows)
        for number, entry in enumerate(rows):
            item = self.table.topLevelItem(number)
            assert item
            for section, text in enumerate(_cells(entry)):
                item.setText(section, text)
        self._follow_selection()
        visits = count(len(entries), "visit")
        self.summary.setText(f"Last {MAX_ROWS} of {visits}" if len(entries) > MAX_ROWS else visits)
        self.table.setVisible(bool(rows))
        self.empty.setVisible(not rows)
        self.clear_button.setEnabled(bool(rows))
        self.export_button.setEnabled(bool(rows))

    def show_head(self, looks: Looks) -> None:
        head = max(looks.heads.values(), key=lambda head: head.frames, default=None)
        self.face_view.show_face(looks.reconstruction, fused=head)

    def _selected(self) -> Entry | None:
        return next((self._entries[index.row()] for index in self.table.selectedIndexes()), None)

    def _make_rows(self, entries: list[Entry]) -> None:
        selected, scrolled = self._selected(), self.table.verticalScrollBar().value()
        self._entries, items = entries, [QTreeWidgetItem() for _ in entries]
        with QSignalBlocker(self.table):
            self.table.clear()
            self.table.addTopLevelItems(items)
            if selected in entries:
                self.table.setCurrentItem(items[entries.index(selected)])
        self.table.verticalScrollBar().setValue(scrolled)

    def _follow_selection(self) -> None:
        selected = self._selected()
        if (visitor := selected if selected and selected.views else None) is not self.visitor:
            self.visitor = visitor
            self.face_view.show_face(None)
            self.name.clear()
            self._card.setVisible(visitor is not None)
            self.visitor_changed.emit()
        self.caption.setVisible(any(entry.views for entry in self._entries))
        self.caption.setText(
            "Nothing of this head is stored until you enroll it."
            if visitor
            else "Select a recent unknown visit to see its head and enroll it."
        )


def _cells(seen: Entry) -> list[str]:
    return [
        seen.name or UNKNOWN_LABEL,
        f"{seen.first_seen:%H:%M:%S}",
        wording.clock(seen.seconds),
        "" if seen.best_score is None else f"{seen.best_score:.2f}",
    ]
