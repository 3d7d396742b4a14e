"""Who is enrolled: a searchable list with each person's normalized face."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    QSortFilterProxyModel,
    Qt,
)
from PySide6.QtGui import QIcon, QKeyEvent, QPixmap
from PySide6.QtWidgets import QLineEdit, QListView, QWidget

from recognition.gallery.rows import Person
from sensors.plural import count
from ui.rendering import pictures
from ui.widgets.controls import STRETCH, ElidedLabel, EmptyState, button, column, named, row

_NAME_ROLE = Qt.ItemDataRole.UserRole
_TO_THE_LIST = (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Enter)


@lru_cache(maxsize=256)
def _portrait(person: Person) -> QIcon:
    """Made when first scrolled into view, so that a large gallery opens at once."""
    pixmap = QPixmap.fromImage(pictures.normalized_image(person.normalized_mm))
    portrait = QIcon(pixmap)
    portrait.addPixmap(pixmap, QIcon.Mode.Selected)
    return portrait


class _PeopleModel(QAbstractListModel):
    people: Sequence[Person] = ()
    guests: Collection[str] = ()

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex | None = None) -> int:
        return len(self.people)

    def data(
        self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        person = self.people[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            stay = f"enrolled {person.enrolled_at.astimezone():%Y-%m-%d}"
            if person.name in self.guests:
                stay = "a guest, in memory only"
            elif person.last_seen:
                stay = f"last seen {person.last_seen.astimezone():%Y-%m-%d %H:%M}"
            return f"{person.name}\n{count(person.views, 'view')}, {stay}"
        if role == Qt.ItemDataRole.DecorationRole:
            return _portrait(person)
        return person.name if role == _NAME_ROLE else None


class PeoplePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.search = named("Search people", QLineEdit(placeholderText="Search"))
        self._model, self._found = _PeopleModel(self), QSortFilterProxyModel(self)
        self._found.setSourceModel(self._model)
        self._found.setFilterRole(_NAME_ROLE)
        self._found.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.list = named("People", QListView(uniformItemSizes=True))
        self.list.setIconSize(QSize(56, 56))
        self.list.setModel(self._found)
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.empty, self.summary = EmptyState(), ElidedLabel(role="caption")
        self.open_button = button("Open", "This person's head, looks and views (double-click)")
        self.rename_button, self.delete_button = button("Rename"), button("Delete")
        self.import_button = button("Import", "Add the people of an exported file")
        self.export_button = button("Export", "Write the selected people, or everyone, to a file")
        layout = column(
            row(self.search, self.import_button, self.export_button),
            self.list,
            self.empty,
            self.summary,
            row(self.open_button, self.rename_button, STRETCH, self.delete_button),
            margin=14,
        )
        layout.setStretchFactor(self.empty, 1)
        self.setLayout(layout)
        self.search.textChanged.connect(self._found.setFilterFixedString)
        self.search.textChanged.connect(self._refresh)
        self.list.activated.connect(self.open_button.click)
        self.list.selectionModel().selectionChanged.connect(self._refresh)
        self._refresh()

    def show_people(self, people: Sequence[Person], simulated: bool, guests: Collection[str] = ()) -> None:
        """The selection stays, since a kiosk that learns changes the gallery after every visit."""
        chosen = set(self.selected_names())
        self._model.beginResetModel()
        self._model.people, self._model.guests = people, guests
        self._model.endResetModel()
        for number in (number for number, person in enumerate(people) if person.name in chosen):
            index = self._found.mapFromSource(self._model.index(number))
            self.list.selectionModel().select(index, QItemSelectionModel.SelectionFlag.Select)
        where = "the demo's gallery, kept apart from yours" if simulated else "the gallery"
        self.summary.setText(f"{count(len(people), 'person', 'people')} in {where}")
        self._refresh()

    def selected_names(self) -> list[str]:
        return [index.data(_NAME_ROLE) for index in self.list.selectionModel().selectedRows()]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Down or Enter leads from the search box to its first match."""
        if self.search.hasFocus() and event.key() in _TO_THE_LIST and self._found.rowCount():
            self.list.setFocus()
            self.list.setCurrentIndex(self._found.index(0, 0))
        else:
            super().keyPressEvent(event)

    def _refresh(self) -> None:
        chosen, shown = len(self.selected_names()), self._found.rowCount()
        self.open_button.setEnabled(chosen == 1)
        self.rename_button.setEnabled(chosen == 1)
        self.delete_button.setEnabled(chosen > 0)
        self.export_button.setEnabled(bool(self._model.people))
        self.list.setVisible(shown > 0)
        self.empty.setVisible(not shown)
        if self._model.people:
            self.empty.say("Nobody by that name", "Clear the search to see everyone.")
        else:
            self.empty.say("Nobody is enrolled yet", "Add someone on the Enroll tab, or import people.")
