import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay

from sensors.errors import SourceError
from sensors.files.limits import MAX_SCAN_MB
from sensors.opening import SourceOptions, open_source

RADIUS_MM = 100
PLY_HEADER = (
    "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 1\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n200 0 0\n0 200 0\n"
)


def ball_with_a_knob(unit_mm=1.0):
    """The knob is at the top right of the front, as seen."""
    knob = trimesh.creation.icosphere(2, 10).apply_translation((40, 40, 80))
    shape = trimesh.creation.icosphere(5, RADIUS_MM) + knob
    return shape.apply_translation((300, 1500, -70)).apply_scale(1 / unit_mm)


def pixel_mm(path):
    (frame,) = open_source(path)
    return 600 / frame.intrinsics.fx


def seen_area_mm2(path):
    (frame,) = open_source(path)
    return np.count_nonzero(frame.depth) * pixel_mm(path) ** 2


def radii_mm(path, options=None):
    """Each measured pixel's distance from the ball's centre."""
    (frame,) = open_source(path, options or SourceOptions())
    z_mm = frame.millimetres()
    rows, columns = np.nonzero(z_mm)
    points = frame.intrinsics.rays(np.stack([columns, rows], axis=1)) * z_mm[rows, columns, None]
    return np.linalg.norm(points - (0, 0, 600 + RADIUS_MM), axis=1), points


@pytest.mark.parametrize(
    ("name", "unit_mm"), [("tête 1.PLY", 1), ("m.ply", 1000), ("mm.obj", 1), ("m.OBJ", 1000)]
)
def test_mesh_is_seen_from_the_front_unmirrored(tmp_path, name, unit_mm):
    ball_with_a_knob(unit_mm).export(tmp_path / name)
    radii, points = radii_mm(tmp_path / name)
    assert seen_area_mm2(tmp_path / name) > 22_500
    assert np.median(np.abs(radii - RADIUS_MM)) < 0.1
    assert points[radii > RADIUS_MM + 5, :2].mean(axis=0) == pytest.approx((42, -42), abs=5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", "v 0 0 0\n# Zoë\nv 200 0 0\nv 0 200 0\nf 1 2 3"),
        ("a.ply", PLY_HEADER.replace("element vertex", "comment Zoë\n\nelement vertex") + "3 0 1 2"),
    ],
    ids=["obj", "ply"],
)
def test_text_as_windows_saves_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    size_mm = np.ptp(radii_mm(tmp_path / name)[1], axis=0)
    assert size_mm == pytest.approx((200, 200, 0), abs=2 * pixel_mm(tmp_path / name))


def test_point_cloud_gives_its_front_surface(tmp_path):
    trimesh.PointCloud(ball_with_a_knob().vertices).export(tmp_path / "cloud.ply")
    radii, points = radii_mm(tmp_path / "cloud.ply")
    assert seen_area_mm2(tmp_path / "cloud.ply") > 20_000
    assert np.percentile(np.abs(radii - RADIUS_MM), 90) < 0.5
    assert points[:, 2].max() < 600 + 1.3 * RADIUS_MM


@pytest.mark.parametrize("count", [8_000, 20_000, 100_000])
def test_surfaces_under_the_skin_do_not_show_between_its_points(tmp_path, count):
    directions = trimesh.unitize(np.random.default_rng(0).normal(size=(count, 3)))
    shells_mm = np.resize([RADIUS_MM, RADIUS_MM, RADIUS_MM - 12], count)
    trimesh.PointCloud(directions * shells_mm[:, None]).export(tmp_path / "cloud.ply")
    radii, _ = radii_mm(tmp_path / "cloud.ply")
    assert seen_area_mm2(tmp_path / "cloud.ply") > 20_000
    assert np.mean(np.abs(radii - RADIUS_MM) > 2) < 0.01


def dome(across_mm, down_mm):
    x, y = (axis.ravel() for axis in np.meshgrid(np.arange(-80, 81, across_mm), np.arange(-80, 81, down_mm)))
    return np.column_stack([x, y, -(x * x + y * y) / 400])


@pytest.mark.parametrize("meshed", [False, True])
@pytest.mark.parametrize(("across_mm", "down_mm"), [(1, 1), (2, 2), (5, 5), (0.5, 8)])
def test_pixels_are_as_coarse_as_the_sampling(tmp_path, across_mm, down_mm, meshed):
    points = dome(across_mm, down_mm)
    triangles = Delaunay(points[:, :2]).simplices if meshed else None
    (trimesh.Trimesh(points, triangles) if meshed else trimesh.PointCloud(points)).export(tmp_path / "a.ply")
    diagonal_mm = np.hypot(across_mm, down_mm)
    assert 0.95 * diagonal_mm / np.sqrt(2) < pixel_mm(tmp_path / "a.ply") < 1.1 * down_mm


def test_repeating_points_does_not_make_a_cloud_finer(tmp_path):
    points = np.repeat(dome(5, 5), 10, axis=0)
    trimesh.PointCloud(np.random.default_rng(0).normal(points, 0.2)).export(tmp_path / "a.ply")
    assert pixel_mm(tmp_path / "a.ply") > 4


def test_a_noisy_cloud_with_strays_stays_whole_and_in_place(tmp_path):
    rng, points = np.random.default_rng(0), dome(2, 2)
    points[:, 2] = rng.normal(0, 1, len(points))
    points[rng.choice(len(points), 10), 2] = 60
    trimesh.PointCloud(points).export(tmp_path / "a.ply")
    z_mm = radii_mm(tmp_path / "a.ply")[1][:, 2]
    assert len(z_mm) > 0.85 * len(points)
    assert z_mm.mean() == pytest.approx(660, abs=0.5)
    assert 0.5 < z_mm.std() < 1


def test_a_hole_in_a_cloud_is_not_filled(tmp_path):
    points = dome(2, 2)
    trimesh.PointCloud(points[np.hypot(*points[:, :2].T) > 15]).export(tmp_path / "a.ply")
    assert np.hypot(*radii_mm(tmp_path / "a.ply")[1][:, :2].T).min() > 12


@pytest.mark.parametrize("meshed", [False, True])
def test_a_marker_beside_the_scan_does_not_replace_it(tmp_path, meshed):
    points = dome(4, 4)
    faces = Delaunay(points[:, :2]).simplices + 4 if meshed else [(1, 2, 3)]
    lines = [f"v {x} {y} {z}" for x, y, z in [(90, 0, -9), (95, 0, -9), (90, 5, -9), *points]]
    (tmp_path / "a.obj").write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in faces]))
    assert seen_area_mm2(tmp_path / "a.obj") > 20_000


def test_an_unusual_unit_must_be_stated(tmp_path):
    ball_with_a_knob(0.001).export(tmp_path / "um.ply")
    with pytest.raises(SourceError, match="micrometres"):
        open_source(tmp_path / "um.ply")
    radii, _ = radii_mm(tmp_path / "um.ply", SourceOptions(None, 0.001))
    assert np.median(radii) == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.obj", b""),
        ("words.ply", b"hello"),
        ("cut.ply", trimesh.creation.icosphere(2, 100).export(file_type="ply")[:2000]),
        ("stray-index.ply", (PLY_HEADER + "3 0 1 999999\n").encode()),
        ("cut-text.ply", trimesh.creation.icosphere(2, 100).export(file_type="ply", encoding="ascii")[:-500]),
        ("boast.ply", PLY_HEADER.replace("vertex 3", "vertex 4000000000").encode()),
        ("line.obj", b"v 0 0 0\nv 200 0 0\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_scan_is_one_line(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SourceError, match=r"^[^\n]*damaged[^\n]*$"):
        open_source(tmp_path / name)


def test_huge_scan_is_refused_unread(tmp_path):
    with (tmp_path / "huge.ply").open("wb") as file:
        file.truncate((MAX_SCAN_MB + 1) * 2**20)
    with pytest.raises(SourceError, match="limit of 256 MB"):
        open_source(tmp_path / "huge.ply")
