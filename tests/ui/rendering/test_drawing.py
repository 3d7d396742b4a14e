"""The arithmetic behind the pictures."""

from dataclasses import replace

import numpy as np
import pytest

from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.morphable.head import load_head
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from tests.ui.desk import pixels
from ui.rendering import mesh_shading, pictures
from ui.rendering.bust import bust_of
from ui.rendering.mesh_shading import LitMesh

SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32)
HALVES = np.array([(0, 1, 2), (0, 2, 3)])


def test_the_rasterizer_interpolates_without_gaps_and_clips():
    image = mesh_shading.rasterize(
        LitMesh(3 * SQUARE.T, HALVES, 4 + 3 * SQUARE[:, 0] + 0.3 * SQUARE[:, 1]), 20, 20
    )
    down, across = np.mgrid[:20, :20] / 10 - 1
    assert image == pytest.approx(4 + across - 0.1 * down, abs=1e-4)


@pytest.mark.parametrize(("small_z", "centre"), [(0.5, 2), (-0.5, 1)])
def test_the_nearer_surface_hides_the_farther(small_z, centre):
    vertices = np.vstack([SQUARE / 2 + (0, 0, small_z), SQUARE])
    mesh = LitMesh(vertices.T, np.vstack([HALVES, HALVES + 4]), np.repeat([2, 1], 4))
    assert mesh_shading.rasterize(mesh, 20, 20)[[10, 1], [10, 1]].tolist() == [centre, 1]


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_bust_is_lit_has_a_soft_outline_and_a_mouth_that_opens_on_darkness(mirror):
    bust, view = bust_of(load_head(SHIPPED)), np.diag([mirror, 1, 1]).astype(np.float32)
    with np.load(SHIPPED.path(Part.FACE_MODEL)) as model:
        gaping = replace(bust.average, expression=0.8 * (model["expression_names"] == "jawOpen"))

    closed, opened = (
        mesh_shading.picture(bust.lit(gaping, view, neutral), 300, 300) for neutral in (True, False)
    )

    def dark_px(picture):
        return (picture[170:250, 120:180, :3].max(axis=-1) < 40).sum()

    assert dark_px(closed) < 100 < 400 < dark_px(opened)
    assert closed[90:150, 110:150, :3].mean() > 150
    assert (opened[60:250, 130:170, 3] == 255).all()
    assert ((closed[..., 3] > 20) & (closed[..., 3] < 235)).sum() > 500


@pytest.mark.parametrize("unit_mm", [1.0, 0.1])
def test_depth_takes_the_colour_that_the_scale_shows(unit_mm):
    depth = np.repeat([[500 / unit_mm, 2000 / unit_mm, 0, 65535]], 10, axis=1).repeat(8, axis=0)
    frame = DepthFrame(depth.astype(np.uint16), Intrinsics.centred(40, 8, 50), unit_mm)
    near, far, *holes = pixels(pictures.depth_image(frame, 40, 8, mirrored=False))[4, 5::10]
    scale = pixels(pictures.scale_image())[::-1, 0]
    assert near == pytest.approx(scale[63], abs=4)
    assert far == pytest.approx(scale[190], abs=4)
    assert np.max(holes) < 20
    assert pixels(pictures.depth_image(frame, 40, 8, mirrored=True))[4, 35].tolist() == near.tolist()
