from pathlib import Path

import numpy as np
import pytest

from recognition.enrollment.visitors import enroll_from_views
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS
from recognition.tracking import visit_log
from recognition.tracking.identifier import Identifier
from recognition.tracking.visit_log import VisitLog
from tests.command_line import depthface
from tests.scripted import ANN, BOB, CAT, STRANGER, ScriptedRecognizer, Seen, enroll, video
from tests.sensors.samples import record


def enrolled_looks(name):
    """Which of the scripted people each view shows."""
    return np.argmax(Gallery().embeddings(ScriptedRecognizer())[name], axis=1).tolist()


@pytest.fixture
def take(monkeypatch, tmp_path):
    """Ann; Bob, who has Cat behind him, looks away and steps aside; a stranger; Bob much later."""
    monkeypatch.setitem(METHODS, "deep", lambda *_: ScriptedRecognizer())
    monkeypatch.chdir(tmp_path)
    bob = [(Seen(BOB, x=30), Seen(CAT, x=110, z=900))] * 6 + [Seen(BOB, x=30, problem=Status.TURNED_AWAY)] * 2
    shots = [Seen(ANN)] * 30 + bob + [()] * 10 + [Seen(BOB, yaw=20)] * 3 + [Seen(STRANGER)] * 160
    return record(video(*shots, Seen(BOB, yaw=-20), *[()] * 40), Path("take.mkv")).path


def test_one_person_is_taken_from_a_recording_of_many_for_as_long_as_they_stay(take):
    printed = depthface("enroll", "Bob", take, "--at", 1.1).stdout
    assert printed == "Enrolled Bob: 2 new views, 2 in all; skipped 2 frames (turned away: 2)\n"
    depthface("enroll", "Ann", take, "--at", 0)
    assert (enrolled_looks("Ann"), enrolled_looks("Bob")) == ([0], [1, 1])


def test_a_time_without_a_face_is_refused(take):
    for time_s in (7.5, 99):
        assert "no face at" in depthface("enroll", "Bob", take, "--at", time_s, status=1).stderr
    depthface("enroll", "Bob", "demo", "--at", 1, status=2)
    assert not Gallery().path.exists()


def test_the_log_keeps_the_newest_strangers_in_memory_to_be_enrolled_later(monkeypatch):
    monkeypatch.setattr(visit_log, "MAX_HEADS", 1)
    enroll(gallery := Gallery(), Ann=ANN)
    before, identifier, log, events = (
        gallery.path.read_bytes(),
        Identifier(ScriptedRecognizer(), gallery),
        VisitLog(),
        [],
    )
    for frame in video(*[Seen(BOB)] * 35, *[(Seen(CAT, x=30), Seen(ANN, x=110))] * 35):
        events += log.add(identifier.identify(frame), "door", identifier)
    events += log.finish()
    assert [(event.kind, event.source) for event in events] == [("arrived", "door")] * 3 + [
        ("left", "door")
    ] * 3
    assert [(bool(one.views), bool(one.face)) for one in log.entries] == [(False, False)] * 2 + [(True, True)]
    assert gallery.path.read_bytes() == before
    enroll_from_views(identifier.recognizer, gallery, "Cat", log.entries[-1].views).save(gallery)
    assert enrolled_looks("Cat") == [2]
