import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from recognition.evaluation.reconstruction_error import TrueFace
from sensors.errors import SourceError

RADII_MM = np.array([70, 110, 90])


@pytest.fixture(scope="module")
def head():
    sphere = trimesh.creation.icosphere(4)
    return trimesh.Trimesh(sphere.vertices * RADII_MM - (0, 0, RADII_MM[2]), sphere.faces)


def true_face(geometry, folder):
    geometry.export(folder / "truth.ply")
    return TrueFace(folder / "truth.ply")


def test_the_pose_is_no_error(head, tmp_path):
    points_mm = head.triangles_center[head.triangles_center[:, 2] > -70]
    moved_mm = Rotation.from_rotvec([4, -3, 2], degrees=True).apply(points_mm) + np.array([3, -5, 4])
    assert true_face(head, tmp_path).errors_mm(moved_mm)[0] < 0.02


def test_the_papers_error_is_the_norm_of_all_offsets_over_their_number(head, tmp_path):
    offsets_mm = 2 * head.face_normals
    rms_mm, papers_mm = true_face(head, tmp_path).errors_mm(head.triangles_center + offsets_mm)
    assert rms_mm == pytest.approx(2, rel=0.01)
    assert papers_mm == pytest.approx(np.linalg.norm(offsets_mm) / len(offsets_mm), rel=0.01)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda mesh: mesh.apply_scale(0.001),
        lambda mesh: mesh.apply_translation((0, 0, 600)),
        lambda mesh: trimesh.PointCloud(mesh.vertices),
    ],
)
def test_another_unit_or_place_or_a_cloud_is_refused(head, tmp_path, spoil):
    with pytest.raises(SourceError, match="give a mesh in millimetres"):
        true_face(spoil(head.copy()), tmp_path)
