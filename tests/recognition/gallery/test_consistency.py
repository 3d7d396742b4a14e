"""No way of adding views puts two people under one name, unless it is forced."""

import pytest

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import MixedPeopleError
from recognition.gallery.gallery import Gallery, OnConflict
from recognition.gallery.guests import GuestGallery
from recognition.methods import load_recognizer
from sensors.opening import SourceOptions, open_source
from sensors.simulated.noise import SENSORS
from tests.command_line import depthface
from tests.recognition.gallery.contents import contents
from tests.scripted import ANN, BOB, CAT, ScriptedRecognizer, Seen, blend, enroll, video
from tests.simulated_sitters import sitting


def enrollment(gallery, *looks):
    return enroll_from_frames(ScriptedRecognizer(), gallery, "Cat", video(*map(Seen, looks)))


@pytest.mark.parametrize("as_guest", [False, True])
def test_a_name_that_was_taken_since_the_enrollment_is_checked_on_saving(gallery, as_guest):
    gallery = GuestGallery(gallery) if as_guest else gallery
    first, same, other = (enrollment(gallery, look) for look in (CAT, blend(CAT, 0.9), -CAT))
    first.save(gallery)
    with pytest.raises(MixedPeopleError, match="'Cat' show another person"):
        other.save(gallery)
    assert [same.save(gallery), other.save(gallery, force=True)] == [1, 1]


def test_an_import_names_all_who_differ_and_takes_in_nobody(gallery, tmp_path):
    other, before = Gallery(tmp_path / "other"), contents(gallery)
    enroll(other, Abe=CAT, Ann=-ANN, Bob=-BOB)
    with pytest.raises(MixedPeopleError, match="'Ann', 'Bob' show another person"):
        gallery.import_from(other.path, OnConflict.MERGE, recognizer=ScriptedRecognizer())
    assert contents(gallery) == before


def test_a_stranger_among_a_persons_views_is_not_merged(gallery, tmp_path):
    other = Gallery(tmp_path / "other")
    enroll(gallery, Cat=CAT)
    enrollment(other, blend(CAT, 0.9), blend(CAT, 0.95), -CAT).save(other, force=True)
    with pytest.raises(MixedPeopleError):
        gallery.import_from(other.path, OnConflict.MERGE, recognizer=ScriptedRecognizer())


@pytest.fixture(scope="module")
def classical():
    return load_recognizer("hmm")


def test_the_command_and_the_api_check_without_being_given_a_recognizer(classical, tmp_path):
    here, same, other = (Gallery(tmp_path / name) for name in ("here", "same", "other"))
    for gallery, index, yaw_deg in ((here, 0, 0), (same, 0, 10), (other, 1, 0)):
        frames = sitting(index, SENSORS["kinect-v2"], (0, 0, 700), [(yaw_deg, 0, 0)])
        enroll_from_frames(classical, gallery, "Ann", frames).save(gallery)
    with pytest.raises(MixedPeopleError):
        here.add("Ann", other.views("Ann"), other.people()[0].normalized_mm)
    merge = ("--on-conflict", "merge", "--gallery", here.path)
    assert "(use --force)" in depthface("people", "import", other.path, *merge, status=1).stderr
    depthface("people", "import", same.path, *merge)
    assert len(here.views("Ann")) == 2
    depthface("people", "import", other.path, *merge, "--force")
    assert len(here.views("Ann")) == 3


@pytest.mark.parametrize("pair", [("p1", "p6"), ("p2", "p8"), ("p5", "p7")], ids="-".join)
def test_real_people_whom_the_classical_method_confuses_are_refused_under_it(classical, shared_data, pair):
    frames, gallery = [], Gallery()
    for person in pair:
        with open_source(shared_data / "kinect2-faces" / person / "26.png", SourceOptions("365")) as source:
            frames += source
    assert "two different people" in enroll_from_frames(classical, gallery, "Ann", frames).conflict
    enroll_from_frames(classical, gallery, "Ann", frames[:1]).save(gallery)
    assert "not the one" in enroll_from_frames(classical, gallery, "Ann", frames[1:]).conflict
