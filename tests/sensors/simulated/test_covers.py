import numpy as np
import pytest

from sensors.geometry.rasterizer import render
from sensors.lens import Intrinsics, ray_map
from sensors.simulated.cameras.camera import measure
from sensors.simulated.covers.hand import COVERED_SHARE, FACE_RADII_MM
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.held_out.covers import HELD_OUT_COVERS
from sensors.simulated.materials import Material
from sensors.simulated.noise import SENSORS
from tests.simulated_sitters import sitter

LENS, NOSE_MM = Intrinsics.centred(241, 241, 600), np.array([0, 0, 600.0])
# Pixels are about a millimetre wide, and the nose tip is in the middle.
PLACES = {"nose": (120, 120), "chin": (178, 120), "eye": (90, 150), "forehead": (42, 120)}


def seen(cover, seed=0):
    person = (COVERS | HELD_OUT_COVERS)[cover](sitter(0), np.random.default_rng(seed)) if cover else sitter(0)
    return render(person.meshes(NOSE_MM), LENS)


@pytest.mark.parametrize(
    ("cover", "hidden", "shown"),
    [
        ("surgical mask", ("nose", "chin"), ("eye",)),
        ("beard", ("chin",), ("nose", "eye")),
        ("opaque lenses", ("eye",), ("nose", "chin")),
        ("clear lenses", (), ("eye", "nose", "chin")),
        ("straight fringe", ("forehead",), ("nose", "chin")),
        ("cap", ("forehead",), ("nose", "chin")),
        ("chin cup", ("chin",), ("nose", "eye")),
        ("nose guard", ("nose",), ("chin",)),
    ],
)
def test_a_cover_hides_its_part_and_is_not_labelled_skin(cover, hidden, shown):
    bare, covered = seen(None), seen(cover)
    for place in map(PLACES.get, hidden):
        assert covered.material[place] != Material.SKIN
        assert covered.depth_mm[place] < bare.depth_mm[place]
    assert all(covered.material[PLACES[place]] == Material.SKIN for place in shown)


@pytest.mark.parametrize("cover", COVERS | HELD_OUT_COVERS)
def test_every_wearer_gets_another_shape(cover):
    assert np.mean(np.abs(seen(cover, 1).depth_mm - seen(cover, 2).depth_mm) > 1) > 0.01


@pytest.mark.parametrize("cover", HELD_OUT_COVERS)
def test_a_held_out_cover_hides_up_to_a_quarter_of_the_face(cover):
    bare_mm = seen(None).depth_mm
    face = np.linalg.norm(ray_map(LENS)[..., :2] * bare_mm[..., None] / FACE_RADII_MM, axis=2) < 1
    for seed in range(4):
        assert 0.05 < np.mean((seen(cover, seed).depth_mm < bare_mm)[face & (bare_mm > 0)]) <= COVERED_SHARE


def test_absorbing_lenses_and_the_near_limit_return_nothing():
    rng, scene = np.random.default_rng(0), seen("lens holes")
    depth = measure(scene, SENSORS["azure-kinect"], rng).depth
    assert depth[PLACES["eye"]] == 0 < depth[PLACES["nose"]]
    close = render(sitter(0).meshes(np.array([0, 0, 435.0])), LENS)
    depth = measure(close, SENSORS["d415"], rng).depth
    assert depth[PLACES["nose"]] == 0
    assert depth[depth > 0].min() >= SENSORS["d415"].near_limit_mm
