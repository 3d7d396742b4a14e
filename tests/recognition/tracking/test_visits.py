import csv

import pytest

from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from recognition.tracking.visit_log import VisitLog
from recognition.tracking.visits import VisitTracker
from tests.scripted import ANN, BOB, CAT, STRANGER, ScriptedRecognizer, Seen, enroll, video

FPS = 30
ann, bob, cat, stranger, nobody = [Seen(ANN)], [Seen(BOB)], [Seen(CAT)], [Seen(STRANGER)], [()]
turned = [Seen(CAT, problem=Status.TURNED_AWAY)]


@pytest.fixture
def identifier():
    enroll(Gallery(), Ann=ANN, Bob=BOB)
    return Identifier(ScriptedRecognizer(), Gallery())


def events_of(identifier, *parts, at_frame=lambda index: None):
    """Each part is shots and the seconds for which they last."""
    visits, events = VisitTracker(identifier.recognizer, identifier.gallery), []
    for index, frame in enumerate(
        video(*(s for shots, seconds in parts for s in shots * int(FPS * seconds)))
    ):
        at_frame(index)
        events += visits.update(identifier.identify(frame))
    return events + visits.finish()


def story(events):
    return [f"{event.kind} {event.visit} {event.name}" for event in events]


@pytest.mark.parametrize(("person", "name"), [(ann, "Ann"), (stranger, None)])
def test_turning_away_and_short_exits_stay_one_visit(identifier, person, name):
    parts = (person, 2), (turned, 8), (person, 2), (nobody, 4.8), (person, 2), (nobody, 6), (person, 2)
    events = events_of(identifier, *parts)
    assert story(events) == [f"arrived 1 {name}", f"left 1 {name}", f"arrived 2 {name}", f"left 2 {name}"]
    assert events[0].time_s == pytest.approx(0 if name else 1, abs=0.05)
    assert events[0].time_s + events[1].seconds == pytest.approx(18.8, abs=0.05)
    assert events[1].time_s == pytest.approx(23.8, abs=0.05)


def test_whoever_takes_the_place_is_another_visit(identifier):
    events = events_of(identifier, (ann, 1), (stranger, 2), (cat, 2), (bob, 1))
    arrivals = ["arrived 1 Ann", "arrived 2 None", "arrived 3 None", "arrived 4 Bob"]
    assert story(events) == arrivals + [line.replace("arrived", "left") for line in arrivals]


def test_a_glimpse_and_a_face_that_cannot_be_judged_are_no_visit(identifier):
    assert events_of(identifier, (stranger, 0.8), (nobody, 2), (turned, 3)) == []


def test_two_at_once_leave_each_in_their_own_time(identifier):
    both = [(Seen(ANN, x=30), Seen(STRANGER, x=110))]
    events = events_of(identifier, (both, 2), ([Seen(ANN, x=30)], 6))
    assert story(events) == ["arrived 1 Ann", "arrived 2 None", "left 2 None", "left 1 Ann"]


@pytest.mark.parametrize("gap_s", [0, 2])
def test_a_stranger_who_is_enrolled_meanwhile_is_identified(identifier, gap_s):
    def enroll_them(index):
        if index == 2 * FPS:
            enroll(Gallery(), Cat=CAT)

    events = events_of(identifier, (cat, 2), (nobody, gap_s), (cat, 1), at_frame=enroll_them)
    assert story(events) == ["arrived 1 None", "identified 1 Cat", "left 1 Cat"]
    assert [event.score for event in events] == [None, pytest.approx(1), pytest.approx(1)]


@pytest.mark.parametrize("gap_s", [0, 2])
def test_a_renamed_person_keeps_their_visit(identifier, gap_s):
    def rename(index):
        if index == 2 * FPS:
            Gallery().rename("Ann", "Anne")

    events = events_of(identifier, (ann, 2), (nobody, gap_s), (ann, 7), at_frame=rename)
    assert story(events) == ["arrived 1 Ann", "identified 1 Anne", "left 1 Anne"]


@pytest.mark.parametrize("afterwards", [ann, turned, nobody])
def test_a_removed_person_goes_on_as_a_stranger(identifier, afterwards):
    def remove(index):
        if index == FPS:
            Gallery().remove("Ann")

    events = events_of(identifier, (ann, 1), (afterwards, 7), at_frame=remove)
    assert story(events) == ["arrived 1 Ann", "left 1 None"]
    assert events[1].score is None


def test_a_name_that_was_removed_while_its_frame_was_judged_starts_no_visit(identifier):
    visits, result = VisitTracker(identifier.recognizer, Gallery()), identifier.identify(video(*ann)[0])
    Gallery().remove("Ann")
    assert (result.faces[0].name, visits.update(result)) == ("Ann", [])


def test_a_visit_loses_a_name_that_passes_to_someone_else(identifier):
    def hand_over(index):
        if index == FPS:
            Gallery().remove("Ann")
            Gallery().rename("Bob", "Ann")

    events = events_of(identifier, (ann, 1), (bob, 1), at_frame=hand_over)
    assert story(events) == ["arrived 1 Ann", "arrived 2 Ann", "left 1 None", "left 2 Ann"]


def test_the_windows_log_follows_each_gallery_that_it_has_names_from(identifier, tmp_path):
    other = Gallery(tmp_path / "other.sqlite")
    enroll(other, Ann=CAT)
    log = VisitLog()
    for source, shots in (
        (Identifier(identifier.recognizer, other), cat),
        (identifier, ann + bob + nobody * 6 * FPS + ann),
    ):
        for frame in video(*shots):
            log.add(source.identify(frame), "kinect", source)
    assert [entry.name for entry in log.entries] == ["Ann", "Ann", "Bob", "Ann"]

    Gallery().remove("Ann")
    Gallery().rename("Bob", "Rob")
    log.follow_galleries()
    assert [entry.name for entry in log.entries] == ["Ann", "Rob", None]
    assert log.entries[-1].best_score is None
    other.remove("Ann")
    log.follow_galleries()
    assert [entry.name for entry in log.entries] == ["Rob", None]


def test_the_windows_log_has_the_same_visits_and_exports_names_as_text(identifier, tmp_path):
    Gallery().rename("Ann", '=1+1,"é"')
    log = VisitLog()
    for frame in video(*ann * 31, *nobody * 29, *ann * 31, *stranger * 40):
        log.add(identifier.identify(frame), "@x.mkv", identifier)
    assert [(entry.name, round(entry.seconds)) for entry in log.entries] == [('=1+1,"é"', 3), (None, 0)]

    log.export_csv(tmp_path / "log.csv")

    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["name"], row["best_score"], row["source"]) for row in csv.DictReader(file)]
    assert rows == [('\'=1+1,"é"', "1.000", "'@x.mkv"), ("Unknown", "", "'@x.mkv")]
