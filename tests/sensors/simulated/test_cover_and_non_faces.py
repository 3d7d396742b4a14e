import numpy as np
import pytest

from sensors.geometry.pose import head_rotation
from sensors.geometry.rasterizer import render
from sensors.lens import ray_map
from sensors.simulated.covers.hand import FACE_RADII_MM, cover
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import window
from sensors.simulated.scenery.non_faces import BEFORE_A_HEAD, KINDS, non_face
from tests.simulated_sitters import sitter

LENS = SENSORS["azure-kinect"].lens


@pytest.mark.parametrize("distance_mm", [450, 700, 1100])
def test_a_cover_hides_a_quarter_of_the_face_from_30_mm_before_the_nose(distance_mm):
    rng, nose = np.random.default_rng(0), np.array([20.0, -30, distance_mm])
    lens, places = window(LENS, nose, 200), []
    for _ in range(20):
        angles = tuple(rng.normal(0, 4, 3))
        rotation = head_rotation(nose, *angles)
        head = sitter(0).meshes(nose, angles)[0]
        bare = render([head], lens).depth_mm
        points = (ray_map(lens) * bare[..., None] - nose) @ rotation
        face = (bare > 0) & (np.linalg.norm(points[..., :2] / FACE_RADII_MM, axis=2) < 1)
        hand = cover(head, nose, rotation, rng)
        assert (render([hand], lens).depth_mm[face] > 0).mean() == pytest.approx(0.25, abs=0.02)
        assert ((nose - hand.vertices_mm) @ nose / np.linalg.norm(nose)).min() == pytest.approx(30, abs=0.5)
        places.append(hand.vertices_mm.mean(axis=0) - nose)
    assert len({(x > 0, y > 0) for x, y, _ in places}) == 4


def test_non_faces_are_seeded_in_view_and_hide_the_head_behind_them():
    heads, seen = sitter(0).heads, set()
    for seed in range(4 * len(KINDS)):
        thing = non_face(heads, seed, 700)
        middle = window(LENS, thing.place_mm, 45)
        depth = render(thing.meshes, middle).depth_mm
        assert np.array_equal(depth, render(non_face(heads, seed, 700).meshes, middle).depth_mm)
        assert depth[depth > 0].min() == pytest.approx(700, abs=60)
        if thing.setting == BEFORE_A_HEAD:
            assert np.array_equal(depth, render(thing.meshes[:1], middle).depth_mm)
        seen |= {thing.kind, thing.setting}
    assert seen >= {*KINDS, BEFORE_A_HEAD}
