"""Cameras and filters that distort, and covers of kinds that training never saw."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from recognition.deep.pipeline import DeepRecognizer
from recognition.deep.runtimes.torch_runtime import TorchRuntime
from recognition.deep.stages.normalization import Normalizer
from recognition.enrollment.guided import GuidedEnrollment, Hint
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.models.bundle import SHIPPED
from recognition.tracking.identifier import Identifier
from sensors.opening import SourceOptions, open_source
from sensors.simulated.held_out.covers import HELD_OUT_COVERS
from tests.benchmarks import real_faces
from tests.benchmarks.rendered.conditions import Setup
from tests.command_line import depthface, identified
from tests.recognition.deep.test_hard_faces import PEOPLE, enroll, subject, watched
from tests.recognition.deep.test_pipeline import shot

KINECT, D435 = Setup("azure-kinect-tof", 700), Setup("d435-held-out", 500)
SMOOTHED = replace(D435, processing="strongest spatial filter")


@pytest.fixture(scope="module")
def gallery(recognizer, tmp_path_factory):
    return enroll(recognizer, Gallery(tmp_path_factory.mktemp("tof") / "people"), KINECT, range(PEOPLE))


def missed(*case, reason):
    return pytest.param(*case, marks=pytest.mark.xfail(strict=True, reason=reason))


SHOWS_LITTLE = "a stereo D435 shows about as much of a face as the threshold asks for"
SETUPS = [
    D435,
    *(replace(KINECT, processing=name) for name in ("spatial filter", "held-out filter")),
    *(replace(KINECT, cover=name) for name in HELD_OUT_COVERS),
]
MISSES = {D435: SHOWS_LITTLE, replace(KINECT, cover="nose guard"): "one nose guard is fitted as a nose"}


@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_nobody_gets_a_wrong_name(recognizer, gallery, setup):
    for index in range(2 * PEOPLE):
        assert watched(recognizer, gallery, setup, index)[0].name in (None, subject(index).name)


@pytest.mark.parametrize(
    "setup", [missed(one, reason=MISSES[one]) if one in MISSES else one for one in SETUPS], ids=str
)
def test_people_are_named(recognizer, gallery, setup):
    seen = [watched(recognizer, gallery, setup, index)[0] for index in range(PEOPLE)]
    assert sum(one.name == subject(index).name for index, one in enumerate(seen)) >= PEOPLE - 1
    assert Status.UNKNOWN not in [one.status for one in seen]


def test_a_smooth_frame_is_not_a_precise_one(recognizer):
    sharp, smooth = (
        [face.evidence for index in range(PEOPLE) for face in recognizer.analyze(setup.still(subject(index)))]
        for setup in (D435, SMOOTHED)
    )
    assert min(one.blur for one in smooth) > max(one.blur for one in sharp)
    assert np.mean([one.information for one in smooth]) < 0.9 * np.mean([one.information for one in sharp])


def test_the_score_comes_through_the_normalized_image(monkeypatch):
    recognizer = DeepRecognizer("cpu")
    recognizer.reconstructor.runtime = TorchRuntime(SHIPPED, torch.device("cpu"))
    recognizer.reconstructor.__init__(recognizer.reconstructor.runtime, recognizer.model)
    (enrolled,), frame, render = recognizer.analyze(shot().frame), shot(seed=1).frame, Normalizer.forward

    def score():
        return recognizer.matcher([enrolled.embedding[None]]).scores(recognizer.analyze(frame)[0].evidence)[0]

    def flat(*arguments):
        pen_mm, layers = render(*arguments)
        return 80 * pen_mm.sign(), layers

    before = score()
    monkeypatch.setattr(Normalizer, "forward", flat)
    assert score() < before - 3


@pytest.mark.parametrize(
    ("kind", "people", "names"),
    [
        missed("stereo", "people", {"S0": "S0", "S1": "S1", "S2": "S2"}, reason=SHOWS_LITTLE),
        missed("stereo", "people-on-kinect", {"S0": "S0", "S1": "S1", "S2": "S2"}, reason=SHOWS_LITTLE),
        ("viewer-filters", "people", {"P0_Depth.raw": "P0"}),
        ("chin-strap", "people", {"P1": "P1"}),
    ],
)
def test_another_renderers_cases(shared_data, kind, people, names):
    folder = shared_data / "failing" / kind
    depthface("enroll", "--folders", folder / people)
    assert {case: identified(folder / "cases" / case)[-1]["faces"][0]["name"] for case in names} == names


def test_a_filter_on_both_sides_names_no_stranger(shared_data):
    folder = shared_data / "failing" / "filtered-stranger"
    # The strongest filter leaves too little of a face to enroll.
    assert "'P10' (depth too poor" in depthface("enroll", "--folders", folder / "people", status=1).output
    for case in ("stranger", "stranger-strong-filter"):
        assert identified(folder / "cases" / case)[-1]["faces"][0]["name"] is None


@pytest.mark.parametrize(
    "name", ["d415", "structured-light-far/a", "structured-light-far/b", "structured-light-near"]
)
def test_a_real_bare_face_enrolls_or_is_told_to_come_closer(shared_data, recognizer, gallery, name):
    with open_source(min((shared_data / "other-sensors" / name).glob("*.png")), SourceOptions()) as frames:
        result = Identifier(recognizer, gallery).identify(next(iter(frames)))
    assert result.faces[0].status in (Status.UNKNOWN, Status.TOO_FAR)
    # The first frame of a track is not kept yet.
    guidance = GuidedEnrollment(recognizer, Gallery(), "Real").update(result)
    assert guidance.hint in (Hint.CLOSER, Hint.HOLD_STILL)


def test_a_real_wide_mouth_is_not_told_to_come_closer(shared_data, recognizer):
    limits = [recognizer.analyze(real_faces.frames_of(one)[24])[0].limit for one in real_faces.people()]
    assert limits == [Status.EXPRESSION] * len(limits)
