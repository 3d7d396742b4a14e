import numpy as np
import pytest

from recognition.enrollment.views import enroll_from_frames
from recognition.face import Cover
from tests.scripted import ANN, CAT, ScriptedRecognizer, Seen, blend, enroll, frame_of


def portrait(gallery):
    return gallery.people()[0].normalized_mm


def portrait_of(recognizer, *looks):
    faces = [recognizer.analyze(frame_of(Seen(look)))[0] for look in looks]
    return pytest.approx(recognizer.fuse(faces)[1], abs=1 / 32)


def test_the_classical_method_leaves_a_portrait_alone(gallery):
    classical, before = ScriptedRecognizer(version=3), portrait(gallery)
    classical.version = "hmm-0"
    assert list(gallery.embeddings(classical)) == ["Ann", "Bob"]
    assert np.array_equal(portrait(gallery), before)


def test_new_weights_make_the_portrait_again_from_the_bare_views(gallery):
    enroll(gallery, Ann=CAT)
    masked = frame_of(Seen(blend(ANN, 0.9), cover=Cover.MASK))
    enroll_from_frames(ScriptedRecognizer(), gallery, "Ann", [masked]).save(gallery)
    newer, revision = ScriptedRecognizer(version=1), gallery.revision()
    gallery.embeddings(newer)
    assert portrait(gallery) == portrait_of(newer, ANN, CAT)
    assert gallery.revision() == revision


def test_a_view_that_is_removed_while_it_is_measured_has_no_part_in_the_portrait(gallery):
    enroll(gallery, Ann=CAT)

    class Overtaken(ScriptedRecognizer):
        def fuse(self, faces):
            gallery.remove_view("Ann", gallery.views("Ann")[1], np.full((2, 2), 7))
            return super().fuse(faces)

    gallery.embeddings(Overtaken(version=1), ["Ann"])
    assert portrait(gallery).tolist() == [[7, 7], [7, 7]]
