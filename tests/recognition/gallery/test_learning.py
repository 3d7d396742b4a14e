import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from app.live.watching import events_of
from recognition.enrollment.views import enroll_from_frames
from recognition.errors import ArgumentError, GalleryError
from recognition.gallery import learning
from recognition.gallery.gallery import MAX_LEARNED_VIEWS, Gallery
from recognition.gallery.guests import GuestGallery
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from recognition.tracking.visits import VisitRules
from sensors.simulated.subjects import Subject
from tests.benchmarks.kiosk.months import VISITS, drifted, filmed
from tests.benchmarks.rendered.conditions import KINECT
from tests.recognition.gallery.contents import contents
from tests.scripted import ANN, CAT, SIZE, CosineMatcher, ScriptedRecognizer, Seen, blend, enroll, video
from tests.simulated_sitters import sitter


@pytest.fixture
def identifier(gallery, monkeypatch):
    """A cosine of 0.3 wins a name, and 0.5 is beyond doubt."""
    monkeypatch.setattr(CosineMatcher, "threshold", lambda _, rate, attempts=1: 0.1 - 0.1 * np.log10(rate))
    monkeypatch.setattr(learning, "LEARNED_LOOK_PENALTY", 0.01)
    return Identifier(ScriptedRecognizer(), gallery, top=1)


def name_of(identifier, frames, learn=True):
    events = list(events_of(frames, identifier, lambda: False, VisitRules(learn=learn)))
    return events[-1].name if events else None


def visit(identifier, look, frames=4):
    return name_of(identifier, video(*[Seen(look)] * frames))


def marks(gallery, name="Ann"):
    return [view.learned for view in gallery.views(name)]


@pytest.mark.parametrize(
    ("likeness", "frames", "learned"),
    [(0.7, 4, True), (0.9, 4, False), (0.52, 4, False), (0.4, 4, False), (0.7, 2, False)],
    ids=["changed", "nothing new", "a jump", "named with doubt", "a glimpse"],
)
def test_a_view_is_learned_only_if_it_is_new_and_beyond_doubt(identifier, gallery, likeness, frames, learned):
    for _ in range(2):
        assert visit(identifier, blend(ANN, likeness), frames) == "Ann"
    assert marks(gallery) == [False] + [True] * learned
    assert [one.last_seen is not None for one in gallery.people()] == [True, False]


def test_learned_views_give_the_name_but_lead_no_further_from_the_enrolled(identifier, gallery):
    far = blend(ANN, 0.1)
    assert visit(identifier, far) is None
    visit(identifier, blend(ANN, 0.7))
    assert (visit(identifier, far), marks(gallery)) == ("Ann", [False, True])
    gallery.remove_view("Ann", gallery.views("Ann")[1], np.zeros((4, 4)))
    assert (visit(identifier, far), marks(gallery)) == (None, [False])


def test_learned_views_are_few_and_never_displace_or_outlast_the_enrolled(identifier, gallery, tmp_path):
    (enrolled,) = contents(gallery)["Ann"][2]
    looks = [blend(ANN, 0.65, other) for other in np.eye(SIZE)[3:9]]
    for look in looks:
        visit(identifier, look)
    assert contents(gallery)["Ann"][2][0] == enrolled
    kept = gallery.learned_embeddings(identifier.recognizer, ["Ann"])["Ann"]
    assert kept == pytest.approx(np.array(looks[-MAX_LEARNED_VIEWS:]), abs=1e-3)
    with pytest.raises(GalleryError, match="only view"):
        gallery.remove_view("Ann", gallery.views("Ann")[0], np.zeros((4, 4)))
    Gallery(tmp_path / "other").import_from(gallery.path)
    assert marks(Gallery(tmp_path / "other")) == [False] + [True] * MAX_LEARNED_VIEWS


def test_nothing_is_learned_of_a_face_that_two_people_would_claim(identifier, gallery):
    enroll(gallery, Twin=blend(ANN, 0.9, CAT))
    assert (visit(identifier, blend(ANN, 0.7)), marks(gallery)) == ("Ann", [False])


def test_what_is_learned_of_a_guest_stays_in_memory(identifier, gallery):
    before, party = gallery.path.read_bytes(), GuestGallery(gallery)
    enroll(party, Cat=CAT)
    identifier = Identifier(identifier.recognizer, party)
    assert [visit(identifier, blend(CAT, likeness)) for likeness in (0.7, 0.1)] == ["Cat"] * 2
    assert gallery.path.read_bytes() == before


def test_a_released_gallery_takes_the_last_sighting_and_keeps_it_through_a_removal(tmp_path):
    gallery = Gallery(shutil.copy(Path(__file__).parents[2] / "fixtures" / "gallery-v1.sqlite", tmp_path))
    before, noon = contents(gallery), datetime(2027, 1, 5, 12, tzinfo=UTC)
    first, second = before
    gallery.note_visit(first, noon)
    assert contents(gallery) == before
    gallery.remove(second)
    assert [person.last_seen for person in gallery.people()] == [noon]


def test_the_classical_method_does_not_learn(identifier):
    identifier.recognizer.version = "hmm-1"
    with pytest.raises(ArgumentError, match="deep method"):
        visit(identifier, ANN)


@pytest.mark.parametrize("index", [0, 1])
def test_a_rendered_face_is_followed_to_where_its_enrollment_no_longer_names_it(tmp_path, index):
    recognizer, gallery = load_recognizer(device="cpu"), Gallery(tmp_path / "people")
    subject, rng = Subject(sitter(0).heads, 2, index), np.random.default_rng(0)
    enroll_from_frames(recognizer, gallery, "Ada", KINECT.enrollment(subject, 5)).save(gallery)
    identifier, changed = Identifier(recognizer, gallery), filmed(drifted(subject, "shape", 1, rng), rng)
    assert name_of(identifier, changed, learn=False) is None
    for share in np.arange(1, 9) / VISITS:
        name_of(identifier, filmed(drifted(subject, "shape", share, rng), rng))
    assert name_of(identifier, changed, learn=False) == "Ada"
