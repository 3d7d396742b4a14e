import weakref
from dataclasses import replace

import numpy as np
import pytest

from recognition.classical.features.compensation import Variation
from recognition.classical.matching.ubm import Ubm
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.gallery.consistency import other_person
from recognition.training.classical.compensation import fit_compensation
from recognition.training.data.sittings import miscalibrated
from sensors.opening import open_source
from sensors.simulated.catalogue import CAMERAS, PROCESSING
from sensors.simulated.covers.wardrobe import COVERS
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from tests.simulated_sitters import sitter

PEOPLE, RATE = 6, 0.01
STRONGEST = "strongest spatial filter"


@pytest.fixture(scope="module")
def recognizer():
    return ClassicalRecognizer()


def frame(index, seed, camera="azure-kinect", distance_mm=700, cover=None):
    person = COVERS[cover](sitter(index), np.random.default_rng(1)) if cover else sitter(index)
    return portrait(person, SENSORS[camera], np.random.default_rng([index, seed]), distance_mm).frame


def passes(recognizer, enrolled, probes):
    """(probes, enrolled): which stills reach the threshold of which one-shot enrollments."""
    views, faces = ([recognizer.analyze(still)[0] for still in stills] for stills in (enrolled, probes))
    matcher = recognizer.matcher([face.embedding[None] for face in views])
    return np.array([matcher.scores(face.evidence) for face in faces]) >= matcher.threshold(RATE, attempts=1)


@pytest.mark.parametrize(
    "shared",
    [
        lambda *shot: frame(*shot, cover="beard"),
        lambda *shot: frame(*shot, cover="straight fringe"),
        lambda *shot: miscalibrated(frame(*shot), 0.8, 1),
    ],
    ids=["beard", "fringe", "focal length"],
)
def test_what_two_people_share_does_not_make_them_one(recognizer, shared):
    passed = passes(recognizer, *([shared(index, seed) for index in range(PEOPLE)] for seed in (0, 1)))
    assert not passed[~np.eye(PEOPLE, dtype=bool)].any()


@pytest.mark.parametrize(("share", "lowered"), [(0, False), (1, True)])
def test_resembling_the_whole_gallery_speaks_for_nobody(recognizer, share, lowered):
    """Each face is made half of one and the same other person's."""
    views, probes = ([recognizer.analyze(frame(index, seed))[0] for index in range(7)] for seed in (0, 1))
    common = views.pop().embedding
    views, probes = (
        [replace(face, embedding=(face.embedding + share * common) / (1 + share)) for face in faces[:6]]
        for faces in (views, probes)
    )
    trusting = ClassicalRecognizer(calibration=replace(recognizer.calibration, usual_resemblance=1))
    wary, plain = (
        np.array(
            [
                one.matcher([face.embedding[None] for face in views]).scores(one.pool([probe]))
                for probe in probes
            ]
        )
        for one in (recognizer, trusting)
    )
    assert (wary <= plain).all()
    assert ((plain - wary).max(axis=1).mean() > 0.3) == lowered


@pytest.mark.parametrize("index", range(4))
def test_the_views_of_one_bearded_person_are_not_taken_for_two_people(recognizer, index):
    faces = [face for seed in range(3) for face in recognizer.analyze(frame(index, seed, cover="beard"))]
    assert len(faces) > 1
    assert other_person(recognizer, faces) == []


def test_pooling_noisy_frames_raises_the_score(recognizer):
    matcher = recognizer.matcher([recognizer.analyze(frame(0, 0))[0].embedding[None]])
    faces = [face for seed in range(1, 9) for face in recognizer.analyze(frame(0, seed, "d435", 750))]
    assert (
        matcher.scores(recognizer.pool(faces))[0]
        > np.mean([matcher.scores(face.evidence)[0] for face in faces]) + 1
    )


def test_one_real_still_from_afar_names_the_later_frames(recognizer, shared_data):
    with open_source(shared_data / "other-sensors" / "structured-light-far" / "a") as source:
        first, *later = source
    assert passes(recognizer, [first], later).mean() > 0.8


def test_compensation_ignores_what_varies_within_a_person_and_what_all_real_people_share():
    size, rng = 12, np.random.default_rng(0)
    identity = np.eye(size, dtype=np.float32)
    zeros = np.zeros(size)
    variation = Variation(zeros, identity, identity, 30 * identity, rng.normal(size=(30, size)), zeros)
    expression, offset = 40 * identity[:2]
    people = [
        offset + rng.normal(0, 5, size) + rng.normal(size=(20, 1)) * expression + rng.normal(size=(20, size))
        for _ in range(20)
    ]

    def cosines(real_people):
        compensation = fit_compensation(variation, real_people)
        first, second = (compensation.signatures(np.array([own[n] for own in people[10:]])) for n in (0, 1))
        return np.vecdot(first, second).mean(), np.vecdot(first, np.roll(second, 1, axis=0)).mean()

    (own, strangers), (unfitted_own, unfitted_strangers) = cosines(people[:10]), cosines([])
    assert own > 0.9 > 0.7 > unfitted_own
    assert abs(strangers) < 0.2 < unfitted_strangers


def test_a_new_compensation_trains_stored_models_again(recognizer):
    views, compensation = recognizer.analyze(frame(0, 0))[0].embedding[None], recognizer.compensation
    stored = recognizer.person_model(views, None)
    other = ClassicalRecognizer(compensation=replace(compensation, whitening=2 * compensation.whitening))
    assert ClassicalRecognizer().person_model(views, stored) is stored
    assert other.person_model(views, stored) is not stored


def test_a_second_name_for_someone_costs_them_no_score(recognizer):
    first, second, probe = (recognizer.analyze(frame(0, seed))[0] for seed in range(3))
    alone = recognizer.matcher([first.embedding[None]]).scores(probe.evidence)
    twice = recognizer.matcher([first.embedding[None], second.embedding[None]]).scores(probe.evidence)
    assert twice[0] == pytest.approx(alone[0], abs=1e-3)


def test_a_persons_model_is_trained_once_and_forgotten_with_their_views(recognizer, monkeypatch):
    views, trained, train = recognizer.analyze(frame(0, 0))[0].embedding[None].copy(), [], Ubm.person

    def noting(*arguments):
        trained.append(weakref.ref(model := train(*arguments)))
        return model

    monkeypatch.setattr(Ubm, "person", noting)
    for _ in range(2):
        recognizer.matcher([views])
    assert len(trained) == 1
    del views
    assert trained[0]() is None


def through(camera, index, seed, processing=None, distance_mm=500):
    camera = replace(CAMERAS[camera], processing=PROCESSING[processing]) if processing else CAMERAS[camera]
    return portrait(sitter(index), camera, np.random.default_rng([index, seed]), distance_mm).frame


@pytest.mark.xfail(strict=True, reason="the shipped classifier learnt from cameras that only add noise")
@pytest.mark.parametrize(("processing", "distance_mm"), [("viewer's filters", 600), (STRONGEST, 500)])
def test_faces_are_found_through_strong_smoothing(recognizer, processing, distance_mm):
    assert all(recognizer.analyze(through("d435-stereo", n, 0, processing, distance_mm)) for n in range(3))


def test_a_smooth_frame_is_not_a_precise_one(recognizer):
    sharp, smooth = (
        [recognizer.analyze(through("azure-kinect-tof", index, 0, processing))[0] for index in range(3)]
        for processing in (None, "spatial filter")
    )
    matched = [recognizer.analyze(through("d435-stereo", n, 0, "viewer's filters"))[0] for n in range(3)]
    lost = recognizer.model.variation.lost_detail
    for faces in zip(sharp, smooth, matched, strict=True):
        assert lost(faces[0].embedding) <= lost(faces[1].embedding) < lost(faces[2].embedding)
        assert faces[2].quality < faces[0].quality - 0.2


def test_a_blur_that_two_people_share_is_discounted_and_does_not_make_them_one(recognizer):
    enrolled, probes = (
        [through("d435-stereo", index, seed, "spatial filter") for index in range(PEOPLE)] for seed in (0, 1)
    )
    assert not passes(recognizer, enrolled, probes)[~np.eye(PEOPLE, dtype=bool)].any()
    view, probe = (recognizer.analyze(still)[0].embedding for still in (enrolled[0], probes[1]))
    trusting = ClassicalRecognizer(calibration=replace(recognizer.calibration, blur_cost=0))
    wary, plain = (one.matcher([view[None]]).similarities(probe)[0] for one in (recognizer, trusting))
    assert wary < plain - 0.01
