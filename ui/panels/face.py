"""The selected face, stage by stage: its verdict, its 3D shape, and the pictures that the method made."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QStackedWidget

from recognition.face import Face
from recognition.fusion.fused_head import FusedHead, is_average
from recognition.gallery.rows import Person
from recognition.tracking.identifier import FaceResult
from ui import wording
from ui.rendering import curvature_pictures, pictures
from ui.widgets.controls import (
    ElidedLabel,
    EmptyState,
    Label,
    Switch,
    column,
    holder,
    row,
)
from ui.widgets.face_view import FaceView
from ui.widgets.tile import Tile


class FacePanel(QStackedWidget):
    def __init__(self, opengl: bool) -> None:
        super().__init__()
        self.empty = EmptyState()
        self.name, self.reason = ElidedLabel(role="heading"), Label(role="muted", wrap=True)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.face_view = FaceView(opengl)
        self.neutral = Switch(
            "Neutral", "Show the face from the front and, if the method can, without expression (N)"
        )
        self.model_only = Switch("Model", "Show the fitted 3D model alone, without the measured surface (D)")
        self.hha = Tile("HHA", "What the network sees: disparity, height and surface angle")
        self.normalized = Tile("Normalized", "The fitted face, frontal and neutral; it changes no score")
        self.curvature = Tile("Curvature", "Mean curvature: red where the surface bulges, blue in hollows")
        self.landmarks = Tile("Landmarks", "Peaks and pits, and those taken for nose tip and eye corners")
        self.patch = Tile("Aligned patch", "The face after trimmed ICP, which the HMMs recognize")
        self._deep_tiles = self.hha, self.normalized
        self._classical_tiles = self.curvature, self.landmarks, self.patch
        self.shape_caption = ElidedLabel(role="caption")
        self.best_match = Tile("Best match", "The normalized face of the enrolled person who scores highest")
        self._details = holder(
            column(
                column(self.name, self.reason, spacing=2),
                self.face_view,
                row(self.shape_caption, self.model_only, self.neutral),
                row(*self._deep_tiles, *self._classical_tiles, self.best_match),
                margin=14,
            )
        )
        for tile in self._classical_tiles:
            tile.hide()
        self.addWidget(self.empty)
        self.addWidget(self._details)
        self._shown: object = None
        self._best: Person | None = None

    def show_nothing(self, title: str, advice: str) -> None:
        self.empty.say(title, advice)
        self.setCurrentWidget(self.empty)

    def show_face(
        self,
        seen: FaceResult,
        steady: Face,
        fused: FusedHead | None,
        best: Person | None,
        mirrored: bool,
        numbers: bool,
    ) -> None:
        self.setCurrentWidget(self._details)
        if (wanted := (seen, fused, best, mirrored, numbers, self.neutral.isChecked())) == self._shown:
            return
        self._shown = wanted
        self.name.say(seen.label, wording.tone(seen.status))
        self.reason.setText(wording.reason(seen, numbers))
        pose = None if self.neutral.isChecked() else steady.pose
        self.face_view.show_face(steady.reconstruction, pose, mirrored, fused)
        self.shape_caption.setText(wording.head(steady, fused))
        self._show_stages(seen.face, mirrored)
        if is_average(fused):
            self.normalized.show_image(QImage())
        if best is not self._best:
            self._best, self.best_match.caption = best, f"Best: {best.name}" if best else "Best match"
            self.best_match.show_image(pictures.normalized_image(best.normalized_mm) if best else QImage())

    def _show_stages(self, face: Face, mirrored: bool) -> None:
        images = {}
        if face.hha is not None:
            images[self.hha] = pictures.hha_image(face.hha[:, :: -1 if mirrored else 1])
            images[self.normalized] = pictures.normalized_image(face.normalized_mm)
        if face.curvature is not None and face.patch_mm is not None:
            images[self.curvature] = curvature_pictures.curvature_image(face.curvature, mirrored)
            images[self.landmarks] = curvature_pictures.landmarks_image(face.curvature, mirrored)
            images[self.patch] = pictures.normalized_image(face.patch_mm)
        for tile in (*self._deep_tiles, *self._classical_tiles):
            tile.setVisible(tile in images)
            tile.show_image(images.get(tile, QImage()))
        fitted = face.reconstruction.shape.size > 0
        self.model_only.setVisible(fitted)
        # Only a 3DMM fit has a neutral form.
        self.neutral.setText("Neutral" if fitted else "Frontal")
