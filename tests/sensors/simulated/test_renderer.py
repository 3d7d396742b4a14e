import numpy as np
import pytest

from sensors.geometry.rasterizer import render
from sensors.lens import Intrinsics, ray_map
from sensors.simulated.scenery.rooms import wall_mm
from sensors.simulated.scenery.solids import blob, limb, sheet
from tests.sensors.test_geometry import WARPED

LENS = Intrinsics.centred(120, 100, 200)


@pytest.mark.parametrize(("lens", "centre"), [(LENS, (20, -10, 700)), (WARPED, (-330, 150, 700))])
def test_a_ball_comes_out_round(lens, centre):
    depth = render([blob(centre, (90, 90, 90), steps=60)], lens).depth_mm
    points = (ray_map(lens) * depth[..., None])[depth > 0]
    assert len(points) > 2000
    np.testing.assert_allclose(np.linalg.norm(points - centre, axis=1), 90, atol=0.2)


def test_a_tilted_plane_is_exact_and_has_no_cracks():
    x, y = np.meshgrid(*[np.linspace(-500, 500, 3)] * 2)
    depth = render([sheet(np.stack([x, y, 800 + x / 2], axis=-1))], LENS).depth_mm
    np.testing.assert_allclose(depth, wall_mm(LENS, np.array([0, 0, 800]), np.array([-0.5, 0, 1])), atol=1e-2)


def test_the_nearest_surface_wins_and_what_is_behind_the_camera_is_not_drawn():
    meshes = [
        limb((-80, 0, 600), (80, 0, 600), 20),
        blob((0, 0, 900), (50, 50, 50)),
        blob((0, 0, -400), (90,) * 3),
    ]
    depth = render(meshes, LENS, np.full((100, 120), 2000.0)).depth_mm
    assert (depth[50, 60], depth[0, 0]) == pytest.approx((580, 2000), abs=1)
