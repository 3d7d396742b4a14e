"""Our filters beside librealsense's own, which run on a software device."""

from dataclasses import replace

import numpy as np
import pytest

from sensors.simulated.catalogue import CAMERAS
from sensors.simulated.portraits import portrait
from sensors.simulated.processing.realsense_filters import (
    Decimation,
    HoleFilling,
    SpatialFilter,
    TemporalFilter,
)
from tests.simulated_sitters import sitter

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)
BASELINE_MM = 50.0


@pytest.fixture(scope="module")
def frames():
    """A face with holes and steps, and three more frames of it with further noise and holes."""
    rng = np.random.default_rng(0)
    first = portrait(sitter(0), CAMERAS["d435-stereo"], rng).frame.cropped(0, 0, 240, 240)
    shape = first.depth.shape
    noisy = (first.depth + rng.integers(0, 30, shape, np.uint16) * (first.depth > 0) for _ in range(3))
    return [first, *(replace(first, depth=depth * (rng.random(shape) > 0.1)) for depth in noisy)]


def through(frames, *blocks):
    """The last frame's pixels and intrinsics, after all frames have gone through librealsense's blocks."""
    lens, intrinsics, stream = frames[0].intrinsics, rs.intrinsics(), rs.video_stream()
    intrinsics.width, intrinsics.height = stream.width, stream.height = lens.width, lens.height
    intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = lens.fx, lens.fy, lens.cx, lens.cy
    stream.type, stream.fmt, stream.bpp, stream.fps = rs.stream.depth, rs.format.z16, 2, 30
    stream.intrinsics = intrinsics
    device, queue = rs.software_device(), rs.frame_queue()
    sensor = device.add_sensor("Stereo Module")
    sensor.add_read_only_option(rs.option.depth_units, 0.001)
    sensor.add_read_only_option(rs.option.stereo_baseline, BASELINE_MM)
    profile = sensor.add_video_stream(stream).as_video_stream_profile()
    sensor.open(profile)
    sensor.start(queue)
    for number, frame in enumerate(frames):
        sent = rs.software_video_frame()
        sent.pixels, sent.bpp, sent.stride = frame.depth.copy(), 2, 2 * lens.width
        sent.frame_number, sent.profile, sent.depth_units = number, profile, 0.001
        sensor.on_video_frame(sent)
        result = queue.wait_for_frame()
        for block in blocks:
            result = block.process(result)
    pixels = np.array(result.get_data(), int)
    sensor.stop()
    sensor.close()
    return pixels, result.profile.as_video_stream_profile().intrinsics


def assert_alike(ours, theirs, original):
    """The library computes in single precision, and so rounds the odd pixel the other way."""
    assert np.mean(theirs != original.depth) > 0.05
    assert np.mean(ours.depth == theirs) > 0.99
    assert np.abs(ours.depth - theirs).max() <= 3


@pytest.mark.parametrize("of_disparity", [False, True])
@pytest.mark.parametrize("settings", [(), (0.25, 50, 5), (0.7, 8, 1)])
def test_the_spatial_filter(frames, settings, of_disparity):
    """The library's first sweep leaves out the last column and ours does not, so that column is empty."""
    frame = replace(frames[0], depth=frames[0].depth * (np.arange(240) < 239))
    blocks = [rs.spatial_filter(*settings, 0) if settings else rs.spatial_filter()]
    if of_disparity:
        blocks = [rs.disparity_transform(True), *blocks, rs.disparity_transform(False)]
    ours = SpatialFilter(*settings, baseline_mm=BASELINE_MM * of_disparity)(frame)
    assert_alike(ours, through([frame], *blocks)[0], frame)


@pytest.mark.parametrize("factor", [2, 3])
def test_decimation(frames, factor):
    ours, (pixels, lens) = Decimation(factor)(frames[1]), through(frames[1:2], rs.decimation_filter(factor))
    np.testing.assert_array_equal(ours.depth, pixels)
    assert (ours.intrinsics.fx, ours.intrinsics.cx) == pytest.approx((lens.fx, lens.ppx))


def test_hole_filling(frames):
    assert_alike(HoleFilling()(frames[1]), through(frames[1:2], rs.hole_filling_filter())[0], frames[1])


def test_the_temporal_filter(frames):
    block = rs.temporal_filter()
    block.set_option(rs.option.holes_fill, 0)
    *_, ours = TemporalFilter()(frames)
    assert_alike(ours, through(frames, block)[0], frames[-1])
