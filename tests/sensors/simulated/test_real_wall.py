"""The simulated D435s beside a real one, on the slanted wall that their settings were chosen on."""

import numpy as np
import pytest

from sensors.geometry.rasterizer import render
from sensors.opening import open_source
from sensors.simulated.cameras.camera import measure
from sensors.simulated.catalogue import CAMERAS

BASELINE_MM, SIDE_PX, RIM_PX, FURTHEST_MM, PATCHES = 50, 64, 16, 650, 8


def plane_terms(rim_px=0):
    rows, columns = np.indices((SIDE_PX + 2 * rim_px,) * 2) - rim_px
    return np.stack([np.ones_like(rows), rows, columns], axis=-1)


def fitted(frame, left, top):
    """A patch's plane in pixels of disparity, and what that leaves."""
    depth_mm = frame.cropped(left, top, SIDE_PX, SIDE_PX).millimetres()
    disparity_px, seen = frame.intrinsics.fx * BASELINE_MM / np.maximum(depth_mm, 1), depth_mm > 0
    plane = np.linalg.lstsq(plane_terms()[seen], disparity_px[seen])[0]
    return plane, np.where(seen, disparity_px - plane_terms() @ plane, 0)


def statistics(residuals):
    """Of (patches, 2 frames, side, side): the RMS, the autocorrelations, and the share that stays fixed."""
    errors = np.array(residuals)
    variance = np.mean(errors**2)
    correlations = [
        np.mean(lines[..., lag:] * lines[..., :-lag]) / variance
        for lines in (errors, errors.swapaxes(2, 3))
        for lag in (1, 2, 4, 8)
    ]
    return variance**0.5, correlations, np.mean(errors[:, 0] * errors[:, 1]) / variance


@pytest.fixture(scope="module")
def wall(shared_data):
    """The two real frames, and the corners of the flattest patches nearby."""
    with open_source(next((shared_data / "recordings" / "realsense-d435").glob("*.bag"))) as recording:
        frames = list(recording)
    patches = np.lib.stride_tricks.sliding_window_view(frames[0].depth, (SIDE_PX, SIDE_PX))[::32, ::32]
    whole = (patches.max(axis=(2, 3)) < FURTHEST_MM) & ((patches > 0).mean(axis=(2, 3)) > 0.98)
    corners = (32 * np.argwhere(whole)[:, ::-1]).tolist()
    return frames, sorted(corners, key=lambda corner: fitted(frames[0], *corner)[1].std())[:PATCHES]


@pytest.mark.parametrize("name", ["d435-stereo", "d435-held-out"])
def test_the_noise_has_the_real_size_and_grain(wall, name):
    frames, corners = wall
    rng, residuals = np.random.default_rng(0), []
    for left, top in corners:
        lens = frames[0].intrinsics.cropped(left - RIM_PX, top - RIM_PX, *[SIDE_PX + 2 * RIM_PX] * 2)
        disparity_px = plane_terms(RIM_PX) @ fitted(frames[0], left, top)[0]
        scene = render([], lens, lens.fx * BASELINE_MM / disparity_px)
        pair = (measure(scene, CAMERAS[name], rng, still_seed=left + top) for _ in frames)
        residuals.append([fitted(frame, RIM_PX, RIM_PX)[1] for frame in pair])

    rms_px, correlations, fixed = statistics(residuals)
    real = statistics([[fitted(frame, *corner)[1] for frame in frames] for corner in corners])
    assert rms_px == pytest.approx(real[0], rel=0.2)
    assert correlations == pytest.approx(real[1], abs=0.2)
    # Noise that is fresh in every frame would average away, and flatter every figure on video.
    assert real[2] - 0.1 < fixed < 0.9
