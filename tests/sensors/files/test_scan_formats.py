import gzip
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensors.errors import SourceError
from sensors.files import limits
from sensors.files.scans.reading import read_surface
from sensors.opening import open_source
from tests.scan_files import WRITERS, Grid, saved
from tests.sensors.files.damage import damaged, seeded

CORNER = [[1, 0, 0], [0, 2, 0], [0, 0, 3]]
POINTS = "point [1 0 0, 0 2 0, 0 0 3]"
SHAPE = f"Shape {{ geometry IndexedFaceSet {{ coord Coordinate {{ {POINTS} }} coordIndex [0 1 2] }} }}"
PLY = (
    "ply\nformat {} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    "element face {}\nproperty list uchar int vertex_indices\nproperty uchar red\nend_header\n"
)


def slope():
    x, y = np.meshgrid(np.arange(6) * 30.5, np.arange(5) * -20.25)
    points = np.stack([x, y, x / 2 + y / 4 - 900], axis=-1)
    points[0, 0] = np.nan
    return Grid(points)


def surface_of(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    return read_surface(tmp_path / name)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_points_that_were_saved(tmp_path, name):
    surface = read_surface(saved(slope(), tmp_path, name))
    found, expected = (np.unique(points.round(1), axis=0) for points in (surface.vertices, slope().cloud))
    assert found == pytest.approx(expected, abs=0.11)
    assert len(surface.triangles) in (0, 39, 38)


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(st.data())
def test_any_damage_gives_a_frame_or_one_line(tmp_path, name, data):
    path = saved(slope(), tmp_path, name)
    path.write_bytes(data.draw(damaged(path.read_bytes())))
    try:
        assert len(list(open_source(path))) == 1
    except SourceError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("a.obj", "a.xyz")])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    path = saved(slope(), tmp_path, name)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(SourceError, match="cut short"):
        read_surface(path)


def test_vrml_2_nests_transforms_and_reuses_nodes(tmp_path):
    text = f"""#VRML V2.0 utf8
        WorldInfo {{ title "Zoë }} # \\" {{" }}  # point [9 9 9] }}
        PROTO Unused [ field SFFloat size 1 ] {{ {SHAPE} }}
        Transform {{ children [ Transform {{ children DEF 3face {SHAPE} scale 2 2 2 }} ]
                     translation 10 0 0 rotation 0 0 2 1.5707963 }}
        Switch {{ choice [ USE 3face ] }}
        USE 3face"""
    surface = surface_of(tmp_path, "a.wrl", text, "cp1252")
    assert surface.vertices == pytest.approx(np.array([[10, 2, 0], [6, 0, 0], [10, 0, 6], *CORNER]), abs=1e-5)
    assert surface.triangles.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_vrml_1_keeps_a_transform_until_its_separator_ends(tmp_path):
    text = """#VRML V1.0 ascii
        Separator {
          Separator { Scale { scaleFactor 9 9 9 } }
          MatrixTransform { matrix 1 0 0 0  0 1 0 0  0 0 1 0  5 0 0 1 }
          Texture2 { image 1 1 3 0xFF00FF }
          PackedColor { orderedRGBA [ 0xFF0000FF, 0x00FF00FF ] }
          Coordinate3 { point [ 1 0 0, 0 2e0 0, 0 0 3, # the fourth
                                .5 -.5 +1 ] }
          IndexedFaceSet { coordIndex [ 0, 1, 2, 3, -1, 1, 2, -1, 3, 2, 1 ] }
        }"""
    (tmp_path / "a.WRL").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    surface = read_surface(tmp_path / "a.WRL")
    assert surface.vertices.tolist() == [[6, 0, 0], [5, 2, 0], [5, 0, 3], [5.5, -0.5, 1]]
    assert surface.triangles.tolist() == [[0, 1, 2], [0, 2, 3], [3, 2, 1]]


@pytest.mark.parametrize("gap", ["nan nan nan", "-nan(ind) NaN inf", "1.#QNAN0 -1.#IND 1.#INF"])
def test_vrml_drops_unmeasured_points(tmp_path, gap):
    text = f"#VRML V1.0 ascii\nCoordinate3 {{ point [{gap},\n1 0 0, {gap},\n0 2 0, 0 0 3] }} PointSet {{ }}"
    assert surface_of(tmp_path, "a.wrl", text).vertices.tolist() == CORNER
    with pytest.raises(SourceError, match="'oops' among the numbers"):
        surface_of(tmp_path, "a.wrl", text.replace("0 2 0", "oops 2 0"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.obj", "o a\nv 1 0 0\nv 0 2 0\nv 0 0 3\nf -3 -2 -1\no b\nv 4 4 4\nf -4/1 -2//1 -1/1/1"),
        ("a.obj", "v\t1\t0\t0 # a\n  v 0 2 \\\n0\nv 0 0 3 1 1 1\nvn 9 9 9\nv 4 4 4\nf\t1 2 3 4 # quad"),
        ("a.ply", f"{PLY.format('ascii', 1)}1 0 0\n0 2 0\n\n0 0 3\n4 4 4\n4 0 1 2 3 9\n"),
    ],
)
def test_meshes_as_programs_write_them(tmp_path, name, text):
    surface = surface_of(tmp_path, name, text)
    assert surface.vertices.tolist() == [*CORNER, [4, 4, 4]]
    assert surface.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]


@pytest.mark.parametrize(("kind", "order"), [("binary_little_endian", "<"), ("binary_big_endian", ">")])
def test_binary_ply_with_triangles_and_quads(tmp_path, kind, order):
    body = struct.pack(f"{order}12f B3iB B4iB", *np.ravel(CORNER), 4, 4, 4, 3, 3, 2, 1, 9, 4, 0, 1, 2, 3, 9)
    (tmp_path / "a.ply").write_bytes(PLY.format(kind, 2).encode() + body)
    surface = read_surface(tmp_path / "a.ply")
    assert surface.vertices.tolist() == [*CORNER, [4, 4, 4]]
    assert surface.triangles.tolist() == [[3, 2, 1], [0, 1, 2], [0, 2, 3]]


def test_stl_as_text_and_padded(tmp_path):
    mesh = slope().mesh
    for content in (
        mesh.export(file_type="stl_ascii").upper().encode(),
        mesh.export(file_type="stl") + bytes(77),
    ):
        (tmp_path / "a.stl").write_bytes(content)
        surface = read_surface(tmp_path / "a.stl")
        assert surface.vertices[surface.triangles] == pytest.approx(mesh.triangles)


@pytest.mark.parametrize(
    "header",
    [
        "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1\nPOINTS 3",
        "# .PCD v.6\nFIELDS x y z \nSIZE 4 4 4\nTYPE F F F\nWIDTH 1\nHEIGHT 3",
        "COLUMNS x y z\nPOINTS 3",
    ],
)
def test_pcd_of_older_versions(tmp_path, header):
    for body in (b"ascii\n1 0 0\n0 2 0\n0 0 3", b"binary\n" + np.array(CORNER, "<f4").tobytes() + bytes(99)):
        (tmp_path / "a.pcd").write_bytes(f"{header}\nDATA ".encode() + body)
        assert read_surface(tmp_path / "a.pcd").vertices.tolist() == CORNER


def test_pcd_with_other_fields_before_the_place(tmp_path):
    header = "VERSION .7\nFIELDS fpfh x y z\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 2 1 1 1\nWIDTH 3\nHEIGHT 1\n"
    text = header + "POINTS 3\nDATA ascii\n9 9 1 0 0 \n9 9 0 2 0 \n9 9 0 0 3 \n"
    assert surface_of(tmp_path, "a.pcd", text).vertices.tolist() == CORNER


def test_unmeasured_pixels_at_the_origin_are_dropped(tmp_path):
    assert surface_of(tmp_path, "a.xyz", "0 0 0\n" * 5 + "1 0 0\n0 2 0\n0 0 3").vertices.tolist() == CORNER


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"buffers": [{"uri": "../beside.bin", "byteLength": 4}]}, "in its own folder"),
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "without compression"),
    ],
)
def test_gltf_that_cannot_be_read_says_why(tmp_path, change, cause):
    (tmp_path / "beside.bin").write_bytes(b"1234")
    (tmp_path / "scan").mkdir()
    path = saved(slope(), tmp_path / "scan", "a.gltf")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SourceError, match=cause):
        read_surface(path)


def test_a_small_file_cannot_stand_for_a_huge_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SCAN_MB", 1)
    doubling = "".join(f"DEF n{i + 1} Group {{ children [USE n{i} USE n{i}] }}" for i in range(40))
    files = {
        "a.abs.gz": gzip.compress(b" " * 2**21),
        "a.wrl": f"#VRML V2.0 utf8\nDEF n0 Group {{ }} {doubling}".encode(),
        "a.pcd": b"FIELDS x\nSIZE 4\nTYPE F\nCOUNT 1\nWIDTH 1\nPOINTS 4000000000\nDATA binary\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(SourceError, match="the limit of"):
            read_surface(tmp_path / name)
