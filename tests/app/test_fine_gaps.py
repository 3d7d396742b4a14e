"""Depth that was registered to a larger picture, or has lost scattered pixels."""

from dataclasses import replace

import numpy as np
import pytest

from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS, load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.frame import DepthFrame
from sensors.geometry.fine_gaps import without_fine_gaps
from sensors.lens import Intrinsics
from sensors.simulated.processing.lost_pixels import LostPixels
from sensors.simulated.processing.registration import Registration
from tests.command_line import depthface, identified
from tests.recognition.deep.test_pipeline import shot

SPARSE = (Registration(1.3), Registration(3), lambda frame: LostPixels(0.3)(frame, np.random.default_rng(0)))


@pytest.mark.parametrize("no_measurement", [0, 0xFFFF])
def test_gaps_close_but_holes_and_edges_stay(no_measurement):
    depth = np.full((40, 40), 700, np.uint16)
    depth[:, 20:], depth[10:20, 4:14] = 1500, 0
    whole = DepthFrame(depth, Intrinsics.centred(40, 40, 500))
    assert without_fine_gaps(whole) is whole
    depth[1:30:3] = depth[:, 1:18:3] = depth[:, 25:38:3] = no_measurement
    closed = without_fine_gaps(replace(whole, depth=depth)).depth
    expected = whole.depth.copy()
    expected[1:30:3, 20] = 700  # a gap on the edge goes to the nearer side
    np.testing.assert_array_equal(closed, expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_sparse_frame_enrolls_and_is_named_and_a_strangers_is_not(method):
    recognizer, gallery = load_recognizer(method), Gallery()
    enroll_from_frames(recognizer, gallery, "Ann", [SPARSE[1](shot(0).frame)]).save(gallery)
    for index, name in ((0, "Ann"), (1, None)):
        frames = (change(shot(index, seed=1).frame) for change in SPARSE)
        assert [Identifier(recognizer, gallery).identify(one).faces[0].name for one in frames] == [name] * 3


def test_another_programs_sparse_frames_are_named(shared_data):
    folder = shared_data / "failing" / "sparse-depth"
    depthface("enroll", "--folders", folder / "people")
    assert [frame["faces"][0]["name"] for frame in identified(*(folder / "cases").iterdir())] == ["P0"] * 4
