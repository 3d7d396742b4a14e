from dataclasses import replace

import numpy as np
import pytest

from recognition.enrollment.guided import GuidedEnrollment
from recognition.enrollment.views import enroll_from_frames
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from sensors.errors import DepthFaceError
from tests.scripted import (
    ANN,
    BOB,
    CAT,
    SIZE,
    STRANGER,
    CosineMatcher,
    ScriptedRecognizer,
    Seen,
    blend,
    enroll,
    frame_of,
    video,
)


@pytest.fixture
def identifier(tmp_path):
    gallery = Gallery(tmp_path / "people.sqlite")
    enroll(gallery, Ann=ANN, Bob=BOB)
    return Identifier(ScriptedRecognizer(), gallery)


def watch(identifier, *shots):
    return [identifier.identify(frame).faces for frame in video(*shots)]


def names(identifier, *shots):
    return [faces[0].name if faces else None for faces in watch(identifier, *shots)]


def names_alone(identifier, *shots):
    return [names(Identifier(identifier.recognizer, identifier.gallery), shot)[0] for shot in shots]


def noisy(look, rng, sigma):
    return look + rng.normal(0, sigma, SIZE)


def test_a_single_frame_is_named_with_ranked_candidates(identifier):
    (face,) = identifier.identify(frame_of(Seen(blend(BOB, 0.9, ANN)))).faces
    assert (face.status, face.name, face.threshold) == (Status.IDENTIFIED, "Bob", pytest.approx(0.8))
    assert [(one.name, round(one.score, 2)) for one in face.candidates] == [("Bob", 0.9), ("Ann", 0.44)]


def test_the_stranger_rate_sets_how_strict_naming_is(identifier):
    assert names(identifier, Seen(blend(ANN, 0.75))) == [None]
    identifier.stranger_rate = 0.1
    assert names(identifier, Seen(blend(ANN, 0.75))) == ["Ann"]


def test_an_absent_gallery_gives_no_candidates_and_stays_absent(tmp_path):
    gallery = Gallery(tmp_path / "none.sqlite")
    (face,) = Identifier(ScriptedRecognizer(), gallery).identify(frame_of(Seen(ANN))).faces
    assert (face.status, face.candidates, face.threshold) == (Status.UNKNOWN, (), None)
    assert not gallery.path.exists()


def test_a_face_that_cannot_be_judged_has_candidates_but_no_name(identifier):
    (face,) = identifier.identify(frame_of(Seen(ANN, problem=Status.TOO_FAR))).faces
    assert (face.status, face.name, face.label) == (Status.TOO_FAR, None, "Too far away")
    assert face.candidates[0].name == "Ann"


@pytest.mark.parametrize(("likeness", "verdict"), [(0.86, "Ann"), (0.81, None)])
def test_pooling_settles_a_face_on_which_single_frames_disagree(identifier, likeness, verdict):
    """Noise costs each frame about 0.04. Averaging it away must not lift a look-alike over the threshold."""
    rng = np.random.default_rng(0)
    shots = [Seen(noisy(blend(ANN, likeness), rng, 0.08)) for _ in range(60)]
    assert set(names_alone(identifier, *shots)) == {"Ann", None}
    assert set(names(identifier, *shots)[10:]) == {verdict}


def test_poor_frames_weigh_less(identifier):
    shots = [Seen(ANN, quality=1.0), Seen(blend(ANN, 0.85), quality=0.05)]
    assert watch(identifier, *shots)[-1][0].candidates[0].score > 0.99


def test_a_name_does_not_flicker_at_the_threshold(identifier):
    swaying = 0.8 + 0.02 * np.cos(np.arange(200) / 15)
    assert set(names(identifier, *(Seen(blend(ANN, likeness)) for likeness in swaying))) == {"Ann"}


def test_a_held_name_must_be_won_again_at_a_stricter_rate(identifier):
    frames = video(*[Seen(blend(ANN, 0.83))] * 11)
    assert {identifier.identify(frame).faces[0].name for frame in frames[:10]} == {"Ann"}
    identifier.stranger_rate = 0.001
    assert identifier.identify(frames[10]).faces[0].name is None


def test_a_face_that_stays_unknown_meets_a_rising_threshold_and_a_named_one_does_not(identifier, monkeypatch):
    monkeypatch.setattr(
        CosineMatcher, "threshold", lambda self, rate, attempts=1: 0.8 + 0.001 * (attempts - 1)
    )
    nearing = [Seen(blend(ANN, likeness)) for likeness in np.linspace(0.78, 0.83, 100)]
    assert names_alone(identifier, nearing[-1]) == ["Ann"]
    assert set(names(identifier, *nearing)) == {None}
    identifier.reset()
    assert set(names(identifier, *[nearing[-1]] * 100)) == {"Ann"}


@pytest.mark.parametrize("frames", [1, 4, 9])
def test_judging_a_frame_again_is_no_new_evidence(identifier, monkeypatch, frames):
    def threshold(self, rate, attempts=1):
        return 0.6 - 0.1 * np.log10(rate) + 0.002 * (attempts - 1)

    def verdict(result):
        (face,) = result.faces
        return face.track, face.name, face.threshold, face.pooled_frames

    monkeypatch.setattr(CosineMatcher, "threshold", threshold)
    *clip, following = video(*[Seen(blend(ANN, 0.81))] * (frames + 1))
    undisturbed = Identifier(identifier.recognizer, identifier.gallery)
    *_, last, expected = [verdict(undisturbed.identify(frame)) for frame in (*clip, following)]
    assert not any(identifier.identify(frame).repeated for frame in clip)
    for index in range(8):
        enroll(identifier.gallery, **{f"Cat {index}": CAT})
        again = identifier.identify(replace(clip[-1], depth=clip[-1].depth.copy()))
        assert (again.repeated, verdict(again)) == (True, last)
    assert last[1] == "Ann"
    assert verdict(identifier.identify(following)) == expected


def test_a_still_is_judged_again_by_the_present_gallery_and_rate(identifier):
    still = frame_of(Seen(blend(ANN, 0.83)))
    for rate, name in ((0.01, "Ann"), (0.001, None), (0.01, "Ann")):
        identifier.stranger_rate = rate
        assert identifier.identify(still).faces[0].name == name
    identifier.gallery.remove("Ann")
    assert identifier.identify(still).faces[0].name is None
    identifier.reset()
    assert not identifier.identify(still).repeated


@pytest.mark.parametrize(
    ("setting", "value"),
    [("top", bad) for bad in (0, -1, 1.5, None)]
    + [("stranger_rate", bad) for bad in (0, 1, -0.1, np.nan, "0.1", None)],
)
def test_a_setting_out_of_range_is_refused_and_changes_nothing(identifier, setting, value):
    with pytest.raises(DepthFaceError, match=setting):
        Identifier(identifier.recognizer, identifier.gallery, **{setting: value})
    with pytest.raises(DepthFaceError, match=setting):
        setattr(identifier, setting, value)
    assert names(identifier, Seen(ANN)) == ["Ann"]


def test_enrollment_refuses_a_bad_rate_and_bare_arrays(identifier):
    who, frame = (identifier.recognizer, identifier.gallery, "Cat"), frame_of(Seen(CAT))
    with pytest.raises(DepthFaceError, match="stranger_rate"):
        GuidedEnrollment(*who, stranger_rate=0)
    with pytest.raises(DepthFaceError, match="stranger_rate"):
        enroll_from_frames(*who, [frame], stranger_rate=0)
    with pytest.raises(DepthFaceError, match="not ndarray"):
        enroll_from_frames(*who, [frame.depth])


def test_a_bare_array_is_refused_and_the_track_goes_on(identifier):
    first, second = video(Seen(ANN), Seen(ANN))
    identifier.identify(first)
    with pytest.raises(DepthFaceError, match="DepthFrame, not ndarray"):
        identifier.identify(second.depth)
    (face,) = identifier.identify(second).faces
    assert (face.name, face.pooled_frames) == ("Ann", 2)


def test_a_name_outlasts_a_blink_but_not_a_cover(identifier):
    clear, covered = Seen(ANN), Seen(ANN, problem=Status.OCCLUDED)
    seen = watch(identifier, *[clear] * 6, covered, clear, *[covered] * 6, clear)
    assert [faces[0].label for faces in seen] == ["Ann"] * 11 + ["Face covered"] * 3 + ["Ann"]
    assert {faces[0].track for faces in seen} == {1}


@pytest.mark.parametrize("gap", [[], [()], [()] * 10, [Seen(ANN, problem=Status.TURNED_AWAY)] * 10])
@pytest.mark.parametrize("successor", [STRANGER, blend(ANN, 0.78)], ids=["stranger", "look-alike"])
def test_a_name_never_passes_to_whoever_takes_the_same_place(identifier, gap, successor):
    assert names(identifier, *[Seen(ANN)] * 20, *gap, *[Seen(successor)] * 20)[-20:] == [None] * 20


def test_one_odd_frame_is_judged_alone_and_costs_the_template_nothing(identifier):
    seen = [faces[0] for faces in watch(identifier, *[Seen(ANN)] * 8, Seen(blend(ANN, 0.78)), Seen(ANN))]
    assert [(one.name, one.pooled_frames) for one in seen[-3:]] == [("Ann", 8), (None, 0), ("Ann", 9)]


def test_a_look_alike_does_not_slip_into_the_template_on_one_lucky_frame(identifier):
    successor = [Seen(blend(ANN, likeness)) for likeness in (0.7, 0.81, 0.7)]
    seen = watch(identifier, *[Seen(ANN)] * 8, *successor)
    assert [faces[0].pooled_frames for faces in seen[-3:]] == [0, 0, 0]


def test_a_name_does_not_pass_to_a_successor_who_cannot_be_judged(identifier):
    assert names(identifier, *[Seen(ANN)] * 9, Seen(STRANGER, problem=Status.LOW_QUALITY))[-1] is None


def test_a_changed_face_is_a_new_track_and_is_measured_afresh(identifier):
    *_, (before,), (after,) = watch(identifier, *[Seen(ANN)] * 8, Seen(BOB))
    assert (before.track, after.track, after.name) == (1, 2, "Bob")
    assert identifier.recognizer.calls[-2:] == ["follow", "detect"]


def test_names_stay_with_people_who_cross(identifier):
    shots = [(Seen(ANN, x=x), Seen(BOB, x=130 - x, z=720)) for x in range(20, 110, 3)]
    assert {tuple(face.name for face in faces) for faces in watch(identifier, *shots)} == {("Ann", "Bob")}


def test_one_name_is_never_on_two_faces(identifier):
    shots = [(Seen(blend(ANN, 0.9), x=20), Seen(ANN, x=100, z=900))] * 8
    for twin, ann in watch(identifier, *shots):
        assert (twin.status, twin.name, ann.name) == (Status.UNKNOWN, None, "Ann")


def test_shuffled_stills_get_no_more_wrong_names_than_they_would_alone(identifier):
    rng = np.random.default_rng(1)
    common = np.eye(SIZE)[5]
    people = [ANN + common, BOB + common, CAT + common, blend(ANN, 0.5) + common]
    enroll(identifier.gallery, Dee=people[0], Eve=people[1])
    order = rng.integers(len(people), size=600)
    shots = [Seen(noisy(people[index], rng, 0.1)) for index in order]
    together = names(identifier, *shots)
    alone = names_alone(identifier, *shots)
    truth = [("Dee", "Eve", None, None)[index] for index in order]

    def wrong(given):
        return sum(name not in (None, true) for name, true in zip(given, truth, strict=True))

    assert 0 < wrong(together) <= wrong(alone)


def test_a_steady_face_is_followed_and_the_frame_searched_every_fifth_time(identifier):
    watch(identifier, *[Seen(ANN)] * 14)
    assert identifier.recognizer.calls[4:] == (["follow"] * 5 + ["detect"]) * 2


def test_a_newcomer_is_named_within_five_frames(identifier):
    seen = watch(identifier, *[Seen(ANN, x=20)] * 10, *[(Seen(ANN, x=20), Seen(BOB, x=100, z=800))] * 5)
    assert [face.name for face in seen[-1]] == ["Ann", "Bob"]


@pytest.mark.parametrize("time_s", [4.0, 60.0])
def test_a_jump_in_time_ends_all_tracks(identifier, time_s):
    identifier.identify(frame_of(Seen(ANN), time_s=5))
    assert identifier.identify(frame_of(Seen(ANN), time_s=time_s)).faces[0].track == 2


def test_changes_made_to_the_gallery_elsewhere_show_in_the_next_frame(identifier):
    frames, elsewhere = iter(video(*[Seen(ANN)] * 12)), Gallery(identifier.gallery.path)
    for _ in range(10):
        identifier.identify(next(frames))
    elsewhere.rename("Ann", "Anna")
    assert identifier.identify(next(frames)).faces[0].name == "Anna"
    elsewhere.remove("Anna")
    assert identifier.identify(next(frames)).faces[0].name is None


def test_a_moving_face_is_looked_for_where_its_pace_takes_it(identifier, monkeypatch):
    follow, asked = identifier.recognizer.follow, []

    def noting(frame, previous, recheck):
        asked[:] = [detection.face for detection in previous]
        return follow(frame, previous, recheck)

    monkeypatch.setattr(identifier.recognizer, "follow", noting)
    for frame in np.delete(video(*(Seen(ANN, x=30 + 3 * step) for step in range(8))), 6):
        (seen,) = identifier.identify(frame).faces
    assert asked[0].nose_mm == pytest.approx(seen.face.nose_mm, abs=0.01)


@pytest.mark.parametrize(("unnamed", "first"), [(5, "Ann"), (40, None)])
def test_a_face_that_has_long_gone_unnamed_needs_a_steady_template(identifier, unnamed, first):
    before, after = [Seen(blend(ANN, 0.75))] * unnamed, [Seen(blend(ANN, 0.85))] * 4
    assert names(identifier, *before, *[()] * 5, *after)[-4:] == [first] * 3 + ["Ann"]


def test_people_who_recur_among_many_stills_keep_their_names(identifier):
    stills = [Seen(ANN), Seen(BOB), Seen(blend(ANN, 0.7)), Seen(CAT)] * 60
    assert names(identifier, *stills) == ["Ann", "Bob", None, None] * 60
