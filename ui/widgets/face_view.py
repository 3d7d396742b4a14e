"""The shaded 3D face: drag to turn it, scroll to zoom, double-click to put it back."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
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
from sensors.geometry.pose import turn
from ui.rendering import mesh_shading
from ui.widgets.controls import smooth_painter

_GL_RENDERER = 0x1F01
_EMULATORS = ("llvmpipe", "softpipe", "swiftshader", "gdi generic", "basic render")
_DEGREES_PER_PX = 0.6
_MAX_TURN_DEG = 90
_ZOOM_RANGE = (0.6, 3.0)


def has_graphics_card() -> bool:
    """Whether OpenGL runs on hardware. Emulated, it would composite the whole window on the processor."""
    context, surface = QOpenGLContext(), QOffscreenSurface()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        return False
    renderer = str(context.functions().glGetString(_GL_RENDERER)).lower()
    context.doneCurrent()
    return context.format().version() >= (2, 1) and not any(name in renderer for name in _EMULATORS)


class SoftwareCanvas(QWidget):
    _MAX_SIZE_PX = 360
    """Larger views are scaled up from this size, which keeps a frame to a few milliseconds."""

    def __init__(self) -> None:
        super().__init__()
        self._image = QImage()

    def draw(self, vertices: np.ndarray, triangles: np.ndarray, shade: np.ndarray) -> None:
        size_px = min(int(min(self.width(), self.height()) * self.devicePixelRatioF()), self._MAX_SIZE_PX)
        grey = cv2.convertScaleAbs(mesh_shading.rasterize(vertices, triangles, shade, size_px), alpha=255)
        palette = np.outer(np.arange(256), [*mesh_shading.CLAY_RGB, 0]).astype(np.uint8)
        palette[1:, 3] = 255
        pixels = palette.take(np.asarray(grey, np.uint8), axis=0)
        softened = cv2.GaussianBlur(pixels, (3, 3), 0.6)
        self._image = QImage(
            softened.data, size_px, size_px, QImage.Format.Format_RGBA8888_Premultiplied
        ).copy()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height())
        with smooth_painter(self) as painter:
            area = QRectF((self.width() - side) / 2, (self.height() - side) / 2, side, side)
            painter.drawImage(area, self._image)


class FaceView(QWidget):
    def __init__(self, opengl: bool) -> None:
        super().__init__()
        if opengl:
            from ui.rendering.opengl_canvas import OpenGLCanvas
        self.canvas: OpenGLCanvas | SoftwareCanvas = OpenGLCanvas() if opengl else SoftwareCanvas()
        self.canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setParent(self)
        self.canvas.hide()
        self.setMinimumSize(96, 96)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setToolTip("Drag to turn, scroll to zoom, double-click to reset")
        self._face: Reconstruction | None = None
        self._pose: HeadPose | None = None
        self._mirrored = False
        self._turn_deg, self._zoom = np.zeros(2), 1.0
        self._grip = QPointF()

    def show_face(
        self, face: Reconstruction | None, pose: HeadPose | None = None, mirrored: bool = False
    ) -> None:
        """Frontal and neutral unless a pose is given."""
        self._face, self._pose, self._mirrored = face, pose, mirrored
        self.canvas.setVisible(face is not None)
        self._draw()

    def _draw(self) -> None:
        if self._face is not None and self.isVisible():
            vertices, triangles = mesh_shading.placed(self._face, self._pose, self._mirrored)
            vertices = (vertices @ turn(*self._turn_deg).T * self._zoom).astype(np.float32)
            self.canvas.draw(vertices, triangles, mesh_shading.brightness(vertices, triangles))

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
