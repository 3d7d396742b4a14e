"""The 3D face drawn by the graphics card. Imported only where there is one: PyOpenGL loads slowly."""

import numpy as np
from pyqtgraph.opengl import GLMeshItem, GLViewWidget, shaders
from PySide6.QtGui import QMatrix4x4

from ui import theme
from ui.rendering.mesh_shading import CLAY_RGB

_VERTEX = """
uniform mat4 u_mvp;
attribute vec4 a_position;
attribute vec4 a_color;
varying vec4 v_color;
void main() { v_color = a_color; gl_Position = u_mvp * a_position; }
"""
_FRAGMENT = """
#ifdef GL_ES
precision mediump float;
#endif
varying vec4 v_color;
void main() { gl_FragColor = v_color; }
"""


class OpenGLCanvas(GLViewWidget):
    def __init__(self) -> None:
        super().__init__()
        surface = self.format()
        surface.setSamples(4)
        self.setFormat(surface)
        # pyqtgraph's own programs are compiled once per process, and die with the first window's context.
        program = shaders.ShaderProgram(
            "clay", [shaders.VertexShader(_VERTEX), shaders.FragmentShader(_FRAGMENT)]
        )
        self._mesh = GLMeshItem(shader=program, computeNormals=False)
        self._mesh.hide()
        self.addItem(self._mesh)

    def draw(self, vertices: np.ndarray, triangles: np.ndarray, shade: np.ndarray) -> None:
        colours = np.column_stack([shade[:, None] * CLAY_RGB, np.ones_like(shade)])
        self._mesh.setMeshData(vertexes=vertices, faces=triangles, vertexColors=colours)
        self._mesh.show()

    def paintGL(self) -> None:
        self.setBackgroundColor(theme.current().card)
        super().paintGL()

    def viewMatrix(self) -> QMatrix4x4:
        return QMatrix4x4()

    def projectionMatrix(self, region: object, viewport: object) -> QMatrix4x4:
        side = min(self.width(), self.height())
        across, up = self.width() / side, self.height() / side
        matrix = QMatrix4x4()
        matrix.ortho(-across, across, -up, up, -10, 10)
        return matrix
