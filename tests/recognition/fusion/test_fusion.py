"""Fusion on rendered people, through the real method."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from app.live.heads import LiveHeads
from recognition.fusion.head_fusion import fuse
from recognition.fusion.solid import solid
from recognition.fusion.surface_points import head_points
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.morphable.head import WholeHead, load_head
from recognition.tracking.identifier import Identifier
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from tests.benchmarks.fusion import errors_mm, rms, saved_head, turning
from tests.simulated_sitters import sitter

KINECT = SENSORS["azure-kinect"]


@pytest.fixture(scope="module")
def recognizer():
    return load_recognizer("deep", "cpu")


@pytest.fixture(scope="module")
def hatted():
    """Frames of someone in a woollen hat, and the true points in them."""
    rng = np.random.default_rng(0)
    return turning(COVERS["woollen hat"](replace(sitter(0), worn=[]), rng), KINECT, rng, frames=24)


def still(recognizer, person, **pose):
    frame = portrait(person, KINECT, np.random.default_rng(1), **pose).frame
    return frame, recognizer.analyze(frame)[0]


def test_reconstruct_saves_one_solid_with_the_hat_and_nothing_of_the_next_person(
    recognizer, hatted, tmp_path
):
    frames, seen_mm = hatted
    other = portrait(sitter(1), KINECT, np.random.default_rng(0), 1100, whole_image=True).frame
    lens = frames[0].intrinsics
    left, top = round(KINECT.lens.cx - lens.cx), round(KINECT.lens.cy - lens.cy)
    other = replace(frames[0], depth=other.cropped(left, top, lens.width, lens.height).depth)
    assert recognizer.analyze(other)

    head = saved_head([*frames, *(replace(other, timestamp_s=3 + k / 8) for k in range(8))], tmp_path)

    assert (head.is_volume, head.body_count, head.euler_number) == (True, 1, 2)
    face_mm, rest_mm = errors_mm(head, seen_mm)
    assert rms(face_mm) < 0.5
    assert np.median(rest_mm) < 1
    assert np.quantile(rest_mm, 0.9) < 3


def test_the_live_head_fills_in_changes_no_score_and_starts_afresh(recognizer, hatted):
    frames, identifier = hatted[0], Identifier(recognizer, Gallery())
    live = LiveHeads(load_head(SHIPPED), recognizer, stored=True)
    results = [identifier.identify(frame) for frame in frames]
    first, *_, last = (live.update(result)[result.faces[0]] for result in results)
    assert 0.4 < first.measured.mean() < last.measured.mean() - 0.05
    assert last.measured[last.vertices_mm[:, 2] < -190].max() < 0.1

    newcomer = replace(still(recognizer, sitter(1))[0], timestamp_s=3.0)
    (fresh,) = live.update(after := identifier.identify(newcomer)).values()

    alone = fuse(load_head(SHIPPED), [(after.frame, after.faces[0].face)])
    assert (fresh.vertices_mm == alone.vertices_mm).all()
    unfused = Identifier(recognizer, Gallery())
    for frame, result in zip(frames[:8], results, strict=False):
        assert (unfused.identify(frame).faces[0].face.embedding == result.faces[0].face.embedding).all()


def test_one_still_with_an_open_mouth_gives_a_shut_one(recognizer):
    model = load_head(SHIPPED)
    resting, gaping = (
        solid(
            fuse(model, [still(recognizer, sitter(0), expression=expression)]).vertices_mm, model.triangles
        )[0]
        for expression in ({}, {"jawOpen": 0.7})
    )
    mouth = (np.linalg.norm(resting[:, :2] - (0, -35), axis=1) < 18) & (resting[:, 2] > -80)
    assert np.abs(gaping - resting)[mouth].max() < 6
    assert gaping[mouth, 2].min() > -30


def test_a_hand_that_passes_leaves_no_trace(recognizer):
    model, (frame, face) = load_head(SHIPPED), still(recognizer, sitter(0))
    depth, (column, row) = frame.depth.copy(), map(round, face.nose_px)
    depth[row - 15 : row + 15, column + 10 : column + 35] = face.nose_mm[2] - 10
    clear, hand = (frame, face), (replace(frame, depth=depth), face)
    bare, passed, stayed = (
        fuse(model, shots).offsets_mm for shots in ([clear] * 8, [*[clear] * 6, hand, hand], [hand] * 8)
    )
    assert np.abs(passed - bare).max() < 2 < 15 < np.abs(stayed - bare).max()


def test_a_neighbour_s_head_is_left_out(recognizer):
    frame, face = still(recognizer, sitter(0))
    beside = replace(face, nose_mm=tuple(np.add(face.nose_mm, (100, 0, 0))))
    assert (
        head_points(frame, face, [beside])[0][:, 0].max() < 55 < head_points(frame, face, [])[0][:, 0].max()
    )


def test_a_model_of_a_face_only_still_gives_a_solid(recognizer):
    with np.load(SHIPPED.path(Part.FACE_MODEL)) as file:
        arrays = dict(file)
    in_front = (arrays["mean"][arrays["triangles"], 2] > -70).all(axis=1)
    kept, triangles = np.unique(arrays["triangles"][in_front], return_inverse=True)
    arrays |= {name: arrays[name][..., kept, :] for name in ("mean", "identity", "expression")}
    model = WholeHead.from_arrays(arrays | {"triangles": triangles.reshape(-1, 3)})
    fused = fuse(model, [still(recognizer, sitter(0))])
    assert trimesh.Trimesh(*solid(fused.vertices_mm, model.triangles)).is_volume
