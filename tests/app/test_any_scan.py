"""Scans in any axes, unit and surroundings, from the file to the name."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.command_line import depthface, identified
from tests.scan_files import ORIENTATIONS, Grid, saved
from tests.simulated_sitters import sitter


def scanned(index, **options):
    return Grid.scanned(sitter(index), np.random.default_rng(len(options)), **options)


def names(*arguments):
    return [face["name"] for frame in identified(*arguments) for face in frame["faces"]]


@pytest.fixture(autouse=True)
def enrolled(tmp_path):
    for index in range(2):
        (tmp_path / "people" / f"p{index}").mkdir(parents=True)
        saved(scanned(index), tmp_path / "people" / f"p{index}", "a.abs.gz")
    depthface("enroll", "--folders", tmp_path / "people")


def test_any_axes_unit_and_background(tmp_path):
    cases = [
        (0, "cloud.ply", ORIENTATIONS[5], 1000, True),
        (1, "one.wrl", ORIENTATIONS[14], 10, False),
        (0, "a.glb", Rotation.from_rotvec((0.7, 2, -1)).as_matrix(), 1, False),
        (2, "a.bnt", ORIENTATIONS[22], 10, True),
    ]
    paths = [
        saved(scanned(index, wall=wall).placed(rotation, unit_mm, (90, 1500, -40)), tmp_path, name)
        for index, name, rotation, unit_mm, wall in cases
    ]
    assert names(*paths) == ["p0", "p1", "p0", None]


def test_everyone_in_a_closed_room_is_named(tmp_path):
    walls = trimesh.sample.sample_surface(trimesh.creation.box((3000, 2400, 3000)), 150_000, seed=0)[0]
    people = [scanned(0, wall=False).cloud + np.array([-500, 300, -700]), scanned(1, wall=False).cloud + 200]
    trimesh.PointCloud(np.concatenate([walls, *people]) / 1000).export(tmp_path / "room.ply")
    assert names(tmp_path / "room.ply") == ["p1", "p0"]


def test_a_scale_in_vrml_counts_unless_only_the_bare_coordinates_show_a_face(tmp_path):
    """The first is as GavabDB's files are: millimetres under a scale of a half."""
    for name, unit_mm in (("gavab.wrl", 1), ("true.wrl", 0.5)):
        text = saved(scanned(1, wall=False).placed(np.eye(3), unit_mm), tmp_path, "one.wrl").read_text()
        (tmp_path / name).write_text(text.replace("{", "{ Transform { scaleFactor 0.5 0.5 0.5 }", 1))
    assert names(tmp_path / "gavab.wrl", tmp_path / "true.wrl") == ["p1", "p1"]


def test_an_unknown_unit_is_named_as_the_cause_and_can_be_given(tmp_path):
    path = saved(scanned(0, wall=False).placed(np.eye(3), 25.4), tmp_path, "a.xyz")
    shown = depthface("identify", path)
    assert "no face" in shown.stdout and "depth unit" in shown.stderr
    assert names(path, "--depth-unit", 25.4) == ["p0"]
