"""The arithmetic behind the pictures."""

import numpy as np
import pytest

from recognition.face import HeadPose, Reconstruction
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from tests.ui.desk import pixels
from ui.rendering import mesh_shading, pictures

SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], np.float32)
HALVES = np.array([(0, 1, 2), (0, 2, 3)])


def test_the_rasterizer_interpolates_without_gaps_and_clips():
    image = mesh_shading.rasterize(3 * SQUARE, HALVES, 4 + 3 * SQUARE[:, 0] + 0.3 * SQUARE[:, 1], 20)
    down, across = np.mgrid[:20, :20] / 10 - 1
    assert image == pytest.approx(4 + across - 0.1 * down, abs=1e-4)


@pytest.mark.parametrize(("small_z", "centre"), [(0.5, 2), (-0.5, 1)])
def test_the_nearer_surface_hides_the_farther(small_z, centre):
    vertices = np.vstack([SQUARE / 2 + (0, 0, small_z), SQUARE])
    image = mesh_shading.rasterize(vertices, np.vstack([HALVES, HALVES + 4]), np.repeat([2, 1], 4), 20)
    assert (image[10, 10], image[1, 1]) == (centre, 1)


def test_the_mesh_follows_pose_and_expression_unless_neutral():
    rest = np.vstack([SQUARE, [(0, 0, 1), (0, 0, -1)]])
    face, turned = (
        Reconstruction(None, None, None, None, rest * (1, 1, 1.2), rest, HALVES),
        HeadPose(30, 0, 0),
    )

    def nose(**how):
        return mesh_shading.placed(face, **how)[0][4] * np.sqrt(2)

    assert nose(pose=turned, mirrored=False) == pytest.approx([0.6, 0, 1.039], abs=1e-3)
    assert nose(pose=turned, mirrored=True) == pytest.approx([-0.6, 0, 1.039], abs=1e-3)
    assert nose(pose=None, mirrored=False) == pytest.approx([0, 0, 1], abs=1e-3)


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
