"""The shaded 3D head: drag to turn it, scroll to zoom, double-click to put it back."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import (
    QImage,
    QMouseEvent,
    QOffscreenSurface,
    QOpenGLContext,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from recognition.face import HeadPose, Reconstruction
from recognition.fusion.fused_head import FusedHead, is_average
from sensors.geometry.pose import turn
from ui.rendering import mesh_shading
from ui.rendering.mesh_shading import LitMesh
from ui.widgets.controls import smooth_painter

if TYPE_CHECKING:
    from ui.rendering.bust import Bust

_GL_RENDERER = 0x1F01
_EMULATORS = ("llvmpipe", "softpipe", "swiftshader", "gdi generic", "basic render")
_LINUX_CARDS = ("dri/*", "nvidia*", "dxg", "nvhost*", "mali*")
"""In /dev: any open driver, NVIDIA's, WSL's, a Jetson's and Arm's."""
_DEGREES_PER_PX = 0.6
_MAX_TURN_DEG = 90
_ZOOM_RANGE = (0.6, 3.0)
_HEAD_ASPECT = 0.8
"""Width over height, with room to turn."""


def has_graphics_card() -> bool:
    """Whether OpenGL runs on hardware. Emulated, it would composite the whole window on the processor."""
    # Asking Mesa would load its emulator for good, which is 60 MB.
    if sys.platform == "linux" and not any(any(Path("/dev").glob(name)) for name in _LINUX_CARDS):
        return False
    context, surface = QOpenGLContext(), QOffscreenSurface()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        return False
    renderer = str(context.functions().glGetString(_GL_RENDERER)).lower()
    context.doneCurrent()
    return context.format().version() >= (2, 1) and not any(name in renderer for name in _EMULATORS)


class SoftwareCanvas(QWidget):
    _MAX_HEIGHT_PX = 720
    """Larger views are scaled up from this size, which keeps a frame to a few milliseconds."""

    def __init__(self) -> None:
        super().__init__()
        self._image = QImage()

    def draw(self, mesh: LitMesh) -> None:
        zoom = min(self.devicePixelRatioF(), self._MAX_HEIGHT_PX / self.height())
        height = max(round(zoom * self.height()), 1)
        width = max(min(round(zoom * self.width()), height), 1)
        self._pixels = mesh_shading.picture(mesh, width, height)
        self._image = QImage(self._pixels.data, width, height, QImage.Format.Format_ARGB32)
        self._image.setDevicePixelRatio(zoom)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            left = (self.width() - self._image.deviceIndependentSize().width()) // 2
            painter.drawImage(QPointF(left, 0), self._image)


class FaceView(QWidget):
    def __init__(self, opengl: bool, ground: str = "") -> None:
        """`ground` is the colour behind it, if that is not a card's."""
        super().__init__()
        if opengl:
            from ui.rendering.opengl_canvas import OpenGLCanvas
        self.canvas: OpenGLCanvas | SoftwareCanvas = OpenGLCanvas(ground) if opengl else SoftwareCanvas()
        self.canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setParent(self)
        self.canvas.hide()
        self.setMinimumSize(96, 96)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setAccessibleName("3D head")
        self.setToolTip("Drag to turn, scroll to zoom, double-click to reset")
        self.bust: Bust | None = None
        self._face: Reconstruction | None = None
        self._pose: HeadPose | None = None
        self._fused: FusedHead | None = None
        self._mirrored = False
        self._turn_deg, self._zoom = np.zeros(2), 1.0
        self._grip = QPointF()

    def show_face(
        self,
        face: Reconstruction | None,
        pose: HeadPose | None = None,
        mirrored: bool = False,
        fused: FusedHead | None = None,
    ) -> None:
        """Frontal and neutral unless a pose is given, and the model alone unless a fused head is."""
        self._face, self._pose, self._mirrored, self._fused = face, pose, mirrored, fused
        self.canvas.setVisible(face is not None)
        self._draw()

    def sizeHint(self) -> QSize:
        return QSize(240, 300)

    def use_bust(self, bust: "Bust") -> None:
        """Until it comes, a fitted face is not drawn."""
        self.bust = bust
        self._draw()

    def _draw(self) -> None:
        face, pose = self._face, self._pose
        if face is None or not self.isVisible():
            return
        view = turn(*self._turn_deg) * (-1 if self._mirrored else 1, 1, 1)
        if pose:
            view = view @ turn(pose.yaw_deg, pose.pitch_deg, pose.roll_deg)
        if self.bust and self.bust.head.fits(face):
            neutral = pose is None or is_average(self._fused)
            mesh = self.bust.lit(face, view.astype(np.float32), neutral, self._fused)
        elif not face.shape.size:
            mesh = mesh_shading.lit_surface(face, view)
        else:
            return
        zoom = self._zoom * min(self.width() / self.height() / _HEAD_ASPECT, 1)
        self.canvas.draw(replace(mesh, vertices=mesh.vertices * zoom))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._grip = event.position() - self._grip, event.position()
        turned = self._turn_deg + np.array([moved.x(), -moved.y()]) * _DEGREES_PER_PX
        self._turn_deg = turned.clip(-_MAX_TURN_DEG, _MAX_TURN_DEG)
        self._draw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._turn_deg, self._zoom, self._grip = np.zeros(2), 1.0, event.position()
        self._draw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom = float(np.clip(self._zoom * 1.001 ** event.angleDelta().y(), *_ZOOM_RANGE))
        self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.canvas.resize(self.size())
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()
