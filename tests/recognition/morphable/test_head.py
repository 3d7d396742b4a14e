import numpy as np
import trimesh
from scipy.spatial import KDTree

from recognition.methods import load_recognizer
from recognition.models.bundle import SHIPPED
from recognition.morphable.head import load_head, loop_subdivision
from sensors.simulated.noise import SENSORS
from tests.simulated_sitters import sitting


def test_the_subdivision_is_loops():
    ball = trimesh.creation.icosphere(1)
    matrix, triangles = loop_subdivision(ball.faces, len(ball.vertices))
    ours, theirs = trimesh.Trimesh(matrix @ ball.vertices, triangles), ball.subdivide_loop()
    assert ours.is_volume
    assert KDTree(theirs.vertices).query(ours.vertices)[0].max() < 0.01


def test_the_head_is_a_closed_solid_that_has_the_fitted_face():
    (frame,) = sitting(0, SENSORS["azure-kinect"], (0, 0, 700), [(0, 0, 0)])
    fit = load_recognizer("deep", "cpu").analyze(frame)[0].reconstruction
    model = load_head(SHIPPED)
    control_mm = model.neutral_mm(fit.shape) + model.motion_mm(fit.expression)
    head = trimesh.Trimesh(model.finish @ control_mm, model.triangles, process=False)
    assert head.is_volume
    assert (head.extents > (140, 230, 180)).all()
    nearest = KDTree(head.vertices).query(fit.vertices_mm)[1]
    off_mm = ((fit.vertices_mm - head.vertices[nearest]) * head.vertex_normals[nearest]).sum(axis=1)
    assert np.median(np.abs(off_mm)) < 0.3
