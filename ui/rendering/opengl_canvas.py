"""The 3D face drawn by the graphics card. Imported only where there is one: PyOpenGL loads slowly."""

import numpy as np
from pyqtgraph.opengl import GLMeshItem, GLViewWidget, shaders
from PySide6.QtGui import QMatrix4x4

from ui import theme
from ui.rendering.mesh_shading import PALETTE_RGB, LitMesh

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
    def __init__(self, ground: str) -> None:
        super().__init__()
        self.ground = ground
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

    def draw(self, mesh: LitMesh) -> None:
        colours = np.ones((len(mesh.shade), 4), np.float32)
        colours[:, :3] = PALETTE_RGB[mesh.blends.astype(np.uint8), (255 * mesh.shade).astype(np.uint8)] / 255
        vertices = np.ascontiguousarray(mesh.vertices.T, np.float32)
        self._mesh.setMeshData(vertexes=vertices, faces=mesh.triangles, vertexColors=colours)
        self._mesh.show()

    def paintGL(self) -> None:
        self.setBackgroundColor(self.ground or theme.current().card)
        super().paintGL()

    def viewMatrix(self) -> QMatrix4x4:
        return QMatrix4x4()

    def projectionMatrix(self, region: object, viewport: object) -> QMatrix4x4:
        across = self.width() / self.height()
        matrix = QMatrix4x4()
        matrix.ortho(-across, across, -1, 1, -10, 10)
        return matrix
