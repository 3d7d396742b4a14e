"""Galleries of rendered people, as releases wrote them.

Version 0.2 wrote the second, enrolling one person with each method and reading both with the other.
"""

import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest

from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.scoring.gallery_index import GalleryIndex
from tests.recognition.gallery.contents import contents, run_sql

FIXTURES = Path(__file__).parents[2] / "fixtures"
BOTH_METHODS = "gallery-v1-both-methods.sqlite"


def opened(name, folder):
    return Gallery(shutil.copy(FIXTURES / name, folder))


@pytest.mark.parametrize("name", ["gallery-v1.sqlite", BOTH_METHODS])
def test_every_stored_value_is_read_and_survives_export_and_import(name, tmp_path):
    old, new = opened(name, tmp_path), Gallery(tmp_path / "new")
    old.export_to(tmp_path / "export")
    new.import_from(tmp_path / "export")
    assert contents(new) == contents(old)
    assert [person.views for person in new.people()] == [2, 1]
    blobs = run_sql(old.path, "SELECT vector FROM embeddings WHERE version NOT LIKE '% person'")
    assert (name == BOTH_METHODS) == any(blob.endswith(b"portrait kept") for (blob,) in blobs)
    views = [view for person in new.people() for view in new.views(person.name)]
    assert {vector.tobytes() for view in views for vector in view.embeddings.values()} == {
        zlib.decompress(blob) for (blob,) in blobs
    }


@pytest.mark.parametrize("method", ["deep", "hmm"])
def test_either_method_names_the_people_of_version_0_2(method, tmp_path):
    gallery, recognizer = opened(BOTH_METHODS, tmp_path), load_recognizer(method, "cpu")
    index = GalleryIndex(recognizer, gallery.embeddings(recognizer))
    for name in ("Simulated A", "Simulated B"):
        assert index.match([gallery.views(name)[0].measure(recognizer)], 0.01).name == name


def test_the_portraits_of_version_0_1_are_made_again_whatever_overwrote_them(tmp_path):
    gallery, recognizer = opened("gallery-v1.sqlite", tmp_path), load_recognizer(device="cpu")
    run_sql(gallery.path, f"UPDATE people SET portrait = x'{zlib.compress(bytes(16)).hex()}'")
    gallery.embeddings(recognizer)
    for person in gallery.people():
        faces = [view.measure(recognizer) for view in gallery.views(person.name)]
        assert np.abs(person.normalized_mm - recognizer.fuse(faces)[1]).max() <= 1 / 32
