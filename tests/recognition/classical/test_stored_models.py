from unittest.mock import patch

import numpy as np
import pytest

from recognition.classical.matching.ubm import Ubm
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.gallery import Gallery
from recognition.gallery.rows import pack_vector
from recognition.tracking.identifier import Identifier
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from tests.recognition.gallery.contents import run_sql
from tests.simulated_sitters import sitter

MODELS = "SELECT vector FROM embeddings WHERE version LIKE '% person'"


def frame(index, seed):
    return portrait(sitter(index), SENSORS["azure-kinect"], np.random.default_rng(seed)).frame


def add(gallery, name, index, *seeds):
    frames = [frame(index, seed) for seed in seeds]
    enroll_from_frames(ClassicalRecognizer(), gallery, name, frames).save(gallery)


def start(gallery):
    """How many HMMs a fresh program trains, and the scores that it gives."""
    with patch.object(Ubm, "person", autospec=True, side_effect=Ubm.person) as training:
        (seen,) = Identifier(ClassicalRecognizer(), Gallery(gallery.path)).identify(frame(0, 9)).faces
    return training.call_count, {candidate.name: candidate.score for candidate in seen.candidates}


@pytest.fixture
def gallery(tmp_path):
    made = Gallery(tmp_path / "gallery.sqlite")
    add(made, "Ann", 0, 0, 1)
    add(made, "Bob", 1, 0, 1)
    return made


def test_a_start_trains_only_those_whose_views_have_changed(gallery):
    run_sql(gallery.path, "DELETE FROM embeddings WHERE version LIKE '% person'")
    trained, scores = start(gallery)
    assert trained == 2
    assert start(gallery) == (0, pytest.approx(scores, abs=1e-4))
    add(gallery, "Ann", 0, 2)
    gallery.rename("Bob", "Rob")
    assert [start(gallery)[0] for _ in range(2)] == [1, 0]
    assert len(run_sql(gallery.path, MODELS)) == 2


@pytest.mark.parametrize("only_a_view", [False, True])
def test_removal_leaves_nothing_of_the_model(gallery, only_a_view):
    start(gallery)
    (anns,), (bobs,) = run_sql(gallery.path, f"{MODELS} ORDER BY view")
    if only_a_view:
        gallery.remove_view("Ann", gallery.views("Ann")[-1], np.ones((8, 8)))
    else:
        gallery.remove("Ann")
    assert run_sql(gallery.path, MODELS) == [(bobs,)]
    left, pieces = gallery.path.read_bytes(), (anns[at : at + 64] for at in range(0, len(anns) - 64, 512))
    own = [piece for piece in pieces if piece not in bobs]
    assert len(own) > 20
    assert not any(piece in left for piece in own)


def test_a_stored_model_of_the_wrong_size_is_trained_again(gallery):
    _, scores = start(gallery)
    short = pack_vector(np.ones(40)).hex()
    run_sql(gallery.path, f"UPDATE embeddings SET vector = x'{short}' WHERE version LIKE '% person'")
    assert start(gallery) == (2, pytest.approx(scores, abs=1e-4))


def test_an_export_holds_views_and_no_model(gallery, tmp_path):
    start(gallery)
    gallery.export_to(tmp_path / "export.sqlite")
    assert run_sql(tmp_path / "export.sqlite", MODELS) == []
