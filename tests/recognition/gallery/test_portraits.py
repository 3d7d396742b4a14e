from dataclasses import replace

import numpy as np
import pytest

from recognition.gallery import rows
from recognition.gallery.database import GalleryFile
from recognition.gallery.gallery import Gallery
from tests.scripted import CAT, ScriptedRecognizer, enroll


@pytest.fixture
def other_method():
    recognizer = ScriptedRecognizer(version=3)
    recognizer.version = "worse-0"
    return recognizer


def shown(gallery):
    return [(one.name, one.views, one.enrolled_at, one.portrait) for one in gallery.people()]


def read_as_version_0_1_did(gallery, recognizer):
    with GalleryFile(gallery.path).writing() as database:
        for person in rows.read_people(database):
            (view,) = rows.read_views(database, person.name)
            face = view.unpacked().measure(recognizer)
            view = replace(view, vectors={recognizer.version: rows.pack_vector(face.embedding)})
            rows.write_person(
                database, replace(person, portrait=rows.pack_portrait(face.normalized_mm)), [view]
            )


def test_reading_with_any_method_changes_nothing_that_is_shown(gallery, other_method):
    # Its portrait is now of the second view only, so making it again from both would show.
    enroll(gallery, Ann=CAT)
    before = shown(gallery)
    for recognizer in (other_method, ScriptedRecognizer(), ScriptedRecognizer(version=1), other_method):
        assert list(gallery.embeddings(recognizer)) == ["Ann", "Bob"]
        assert shown(gallery) == before


@pytest.mark.parametrize("moved", [False, True])
def test_overwritten_portraits_come_back_once(gallery, other_method, tmp_path, moved):
    before = shown(gallery)
    read_as_version_0_1_did(gallery, other_method)
    if moved:
        gallery.export_to(tmp_path / "export")
        gallery = Gallery(tmp_path / "export")
    revision, recognizer = gallery.revision(), ScriptedRecognizer()
    assert shown(gallery) != before
    for _ in range(2):
        gallery.embeddings(recognizer)
        assert shown(gallery) == before
    assert len(recognizer.calls) == 2
    assert gallery.revision() != revision
    assert np.argmax(gallery.embeddings(other_method)["Ann"]) == 3
    assert len(other_method.calls) == 2
