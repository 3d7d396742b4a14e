"""A person's page: their head, and the views of each of their looks."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QDialog, QListView, QListWidget, QListWidgetItem, QTabBar, QWidget

from recognition.fusion.fused_head import FusedHead
from recognition.gallery.looks import Looks, MeasuredView
from sensors.plural import count
from ui import wording
from ui.rendering import pictures
from ui.widgets.controls import STRETCH, ElidedLabel, Label, button, column, fit_to_screen, holder, named, row
from ui.widgets.face_view import FaceView

_THUMBNAIL_PX = 112
_HEAD_RADIUS_MM = 135


class PersonPage(QDialog):
    def __init__(self, parent: QWidget, opengl: bool) -> None:
        super().__init__(parent)
        fit_to_screen(self, 1000, 600)
        self.looks: Looks | None = None
        self.head: FusedHead | None = None
        """Of the look that is shown."""
        self._groups: dict[str, list[MeasuredView]] = {}
        self.name, self.summary = ElidedLabel(role="heading"), Label(role="muted", wrap=True)
        self.face_view, self.tabs = FaceView(opengl), named("Looks", QTabBar(expanding=False))
        self.views = named("Stored views", QListWidget())
        self.views.setViewMode(QListView.ViewMode.IconMode)
        self.views.setMovement(QListView.Movement.Static)
        self.views.setResizeMode(QListView.ResizeMode.Adjust)
        self.views.setIconSize(QSize(_THUMBNAIL_PX, _THUMBNAIL_PX))
        self.views.setGridSize(QSize(_THUMBNAIL_PX + 22, _THUMBNAIL_PX + 68))
        self.save_button = button("Save the head…", "As a mesh in millimetres, for a 3D printer or program")
        self.add_button = button("Add a look", "Enroll this person again, as with glasses or a mask")
        self.remove_button, close_button = button("Remove the view"), button("Close")
        caption = Label("Blue is a guess. Drag to turn.", "caption", centred=True)
        head = column(self.face_view, caption, margin=14)
        looks = column(self.tabs, holder(column(self.views, margin=10), card=True), spacing=0)
        body = row(holder(head, card=True), looks, spacing=12)
        body.setStretch(0, 2)
        body.setStretch(1, 3)
        buttons = row(self.save_button, self.add_button, STRETCH, self.remove_button, close_button)
        layout = column(column(self.name, self.summary, spacing=2), body, buttons, margin=16, spacing=12)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        for each in (self.save_button, self.add_button, self.remove_button, close_button):
            each.setAutoDefault(False)
        close_button.clicked.connect(self.reject)
        self.tabs.currentChanged.connect(self._show_look)
        self.views.itemSelectionChanged.connect(self._enable)

    def show_waiting(self, name: str) -> None:
        self.setWindowTitle(name)
        self.name.say(name)
        self.show_looks(None)
        self.summary.say("Measuring the stored views…")

    def show_looks(self, looks: Looks | None) -> None:
        self.looks, self._groups, chosen = looks, {}, self.tabs.currentIndex()
        while self.tabs.count():
            self.tabs.removeTab(0)
        for view in looks.views if looks else ():
            self._groups.setdefault(wording.look(view.face), []).append(view)
        for title, views in self._groups.items():
            self.tabs.addTab(f"{title} ({len(views)})")
        self.tabs.setCurrentIndex(chosen)
        self.summary.say(f"{count(len(looks.views), 'view')} of depth, and no photo" if looks else "")
        self._show_look()

    def selected(self) -> MeasuredView | None:
        return next((item.data(Qt.ItemDataRole.UserRole) for item in self.views.selectedItems()), None)

    def _show_look(self) -> None:
        self.views.clear()
        groups = list(self._groups.values())
        views, looks = groups[self.tabs.currentIndex()] if groups else [], self.looks
        face = views[0].face if views else None
        self.head = looks.heads.get(face.cover) if looks and face else None
        self.face_view.show_face(looks.reconstruction if looks else None, fused=self.head)
        for view in views:
            where = wording.direction(view.face.pose) if view.face else "No face"
            marks = "\nLearned" * view.view.learned + "\nUnlike the rest" * view.odd
            text = f"{where}, {view.view.nose_mm[2] / 1000:.1f} m{marks}"
            item = QListWidgetItem(_thumbnail(view), text)
            item.setData(Qt.ItemDataRole.UserRole, view)
            self.views.addItem(item)
        self._enable()

    def _enable(self) -> None:
        looks = self.looks
        face = looks.reconstruction if looks else None
        # A method without a model has its measured surface to save.
        self.save_button.setEnabled(bool(self.head or (face and not face.shape.size)))
        self.remove_button.setEnabled(bool(looks and len(looks.views) > 1 and self.selected()))


def _thumbnail(measured: MeasuredView) -> QIcon:
    head, nose_mm = measured.view.head, measured.view.nose_mm
    radius = round(_HEAD_RADIUS_MM * head.intrinsics.fx / nose_mm[2])
    x, y = (round(float(value)) for value in head.intrinsics.project(np.array(nose_mm)))
    part = head.cropped(x - radius, y - radius, 2 * radius, 2 * radius)
    height, width = part.depth.shape
    image = pictures.depth_image(part, width, height, mirrored=False, focus_mm=nose_mm[2])
    fit = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    pixmap = QPixmap.fromImage(image.scaled(2 * _THUMBNAIL_PX, 2 * _THUMBNAIL_PX, *fit))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
