from dataclasses import replace

import pytest

from recognition.enrollment.guided import PROMPTS, GuidedEnrollment, Hint, Stage, Step
from recognition.enrollment.views import MAX_VIEWS, enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from tests.scripted import ANN, BOB, ScriptedRecognizer, Seen, blend, enroll, video

POSES = {"centre": (0, 0), "left": (25, 0), "right": (-25, 0), "up": (0, 15), "down": (0, -15)}


@pytest.fixture
def gallery(tmp_path):
    return Gallery(tmp_path / "people.sqlite")


def from_files(gallery, *shots, name="Ann"):
    return enroll_from_frames(ScriptedRecognizer(), gallery, name, video(*shots))


def posing(look, *steps, below_deg=0):
    return [Seen(look, yaw=POSES[s][0], pitch=POSES[s][1] + below_deg) for s in steps for _ in range(10)]


def guided(gallery, *shots, **options):
    identifier = Identifier(ScriptedRecognizer(), gallery)
    guide = GuidedEnrollment(identifier.recognizer, gallery, "Ann", **options)
    return [guide.update(identifier.identify(frame)) for frame in video(*shots)]


def test_unusable_frames_are_skipped_and_counted(gallery):
    shots = [(), (Seen(ANN, x=20), Seen(BOB)), Seen(ANN, problem=Status.OCCLUDED), (), Seen(ANN)]
    enrollment = from_files(gallery, *shots)
    assert enrollment.skipped == {"no face": 2, "several faces": 1, "face covered": 1}
    assert (len(enrollment.views), enrollment.warnings) == (1, ())


def test_a_person_fails_only_when_no_frame_is_left(gallery):
    with pytest.raises(EnrollmentError, match="no face: 1"):
        from_files(gallery, ())


def test_a_long_take_keeps_its_best_frames_and_its_rare_poses(gallery):
    shots = [Seen(ANN, yaw=30, quality=0.2), *(Seen(ANN, quality=0.3 + i / 100) for i in range(60))]
    kept = [view.measure(ScriptedRecognizer()) for view in from_files(gallery, *shots).views]
    assert len(kept) == MAX_VIEWS
    assert kept[0].pose.yaw_deg == pytest.approx(30)
    assert min(face.quality for face in kept[1:]) > 0.7


def test_doubtful_enrollments_get_a_warning(gallery):
    enroll(gallery, Bob=BOB)
    assert from_files(gallery, Seen(BOB)).resembles == "Bob"
    assert from_files(gallery, Seen(BOB), name="Bob").warnings == ()
    assert "earlier views" in from_files(gallery, Seen(ANN), name="Bob").warnings[0]
    assert "differ widely" in from_files(gallery, Seen(ANN), Seen(BOB)).warnings[-1]


@pytest.mark.parametrize("below_deg", [0, 14])
def test_guidance_leads_through_five_poses_to_a_check(gallery, below_deg):
    told = guided(gallery, *posing(ANN, *POSES, "centre", below_deg=below_deg))
    assert list(dict.fromkeys(one.prompt for one in told))[:5] == list(PROMPTS.values())
    assert list(dict.fromkeys(one.stage for one in told)) == [Stage.COLLECTING, Stage.CHECKING, Stage.DONE]
    progress = [one.progress for one in told]
    assert progress == sorted(progress)
    assert (progress[0], progress[-1]) == (0, 1)
    assert not gallery.path.exists()
    assert told[-1].enrollment.save(gallery) >= len(POSES)


def test_someone_who_begins_while_looking_up_can_still_finish(gallery):
    told = guided(gallery, *posing(ANN, "up", "centre", "left", "right", "down", "centre", "up", "centre"))
    assert told[-1].stage is Stage.DONE


@pytest.mark.parametrize(("caught", "opposite"), [("down", Step.UP), ("up", Step.DOWN)])
def test_a_level_head_is_no_nod_although_the_centre_was_caught_in_one(gallery, caught, opposite):
    told = guided(gallery, *posing(ANN, caught, "centre", "left", "right", "centre"))[-1]
    assert [told.steps[step] for step in (Step.LEFT, Step.RIGHT, opposite)] == [1, 1, 0]


def test_turns_count_in_any_order_once_the_centre_is_done(gallery):
    told = guided(gallery, *posing(ANN, "left", "centre", "down"))[-1]
    assert [step for step, share in told.steps.items() if share == 1] == [Step.CENTRE, Step.DOWN]
    assert told.step is Step.LEFT


@pytest.mark.parametrize(
    ("shots", "hint"),
    [
        ([()], Hint.NO_FACE),
        ([(Seen(ANN, x=50), Seen(BOB, x=110))], Hint.ONE_PERSON),
        ([Seen(ANN, problem=Status.TOO_FAR)], Hint.CLOSER),
        ([Seen(ANN, problem=Status.TOO_CLOSE)], Hint.FURTHER),
        ([Seen(ANN, problem=Status.OCCLUDED)], Hint.COVERED),
        ([Seen(ANN, problem=Status.TURNED_AWAY)], Hint.TURN_LESS),
        ([Seen(ANN, x=70), Seen(ANN, x=78)], Hint.HOLD_STILL),
        ([Seen(ANN, yaw=-5), Seen(ANN, yaw=5)], Hint.HOLD_STILL),
    ],
)
def test_a_hint_says_why_frames_do_not_count(gallery, shots, hint):
    told = guided(gallery, *shots * 12)[-1]
    assert (told.hint, told.progress) == (hint, 0)


def test_a_friend_who_is_left_alone_does_not_take_the_visitor_s_place(gallery):
    friend = Seen(BOB, x=20, z=900)
    told = guided(gallery, *[(Seen(ANN), friend)] * 10, *[replace(friend, yaw=20)] * 20)[-1]
    assert (told.hint, told.steps[Step.CENTRE], told.steps[Step.LEFT]) == (Hint.NO_FACE, 1, 0)


def test_someone_far_behind_is_no_hindrance(gallery):
    behind = Seen(BOB, x=20, z=1900, problem=Status.TOO_FAR)
    assert guided(gallery, *[(Seen(ANN), behind)] * 10)[-1].steps[Step.CENTRE] == 1


@pytest.mark.parametrize("done_first", [2, 5])
@pytest.mark.parametrize("successor", [BOB, blend(ANN, 0.7)], ids=["other", "look-alike"])
def test_it_fails_if_the_person_changes(gallery, successor, done_first):
    start = posing(ANN, *list(POSES)[:done_first])
    told = guided(gallery, *start, *posing(successor, *POSES, *["centre"] * 4))
    assert (told[-1].stage, told[-1].enrollment) == (Stage.FAILED, None)
    assert "person changed" in told[-1].prompt
    assert told[-1].steps == told[len(start) - 1].steps


def test_it_carries_on_when_the_same_person_comes_back(gallery):
    away = [()] * 20
    told = guided(gallery, *posing(ANN, "centre", "left"), *away, *posing(ANN, *POSES, "centre"))
    assert told[-1].stage is Stage.DONE


def test_misses_while_the_head_is_turned_only_ask_to_look_back(gallery):
    poorly_seen = posing(blend(ANN, 0.7), *["left"] * 8)
    told = guided(gallery, *posing(ANN, "centre"), *poorly_seen, *posing(ANN, "centre", *POSES, "centre"))
    assert Hint.LOOK_BACK in [one.hint for one in told]
    assert told[-1].stage is Stage.DONE


def test_a_failed_final_check_says_what_to_change(gallery):
    told = guided(gallery, *posing(ANN, *POSES, *["centre"] * 5), stranger_rate=1e-9)[-1]
    assert (told.stage, told.enrollment) == (Stage.FAILED, None)
    assert "nearer than 0.7 m" in told.prompt


def test_it_warns_of_a_face_enrolled_under_another_name(gallery):
    enroll(gallery, Annie=ANN)
    assert guided(gallery, *posing(ANN, *POSES, "centre"))[-1].enrollment.resembles == "Annie"
