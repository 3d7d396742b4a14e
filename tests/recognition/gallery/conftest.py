import pytest

from recognition.gallery.gallery import Gallery
from tests.scripted import ANN, BOB, enroll


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "a folder é" / "people?.sqlite")
    enroll(gallery, Ann=ANN, Bob=BOB)
    return gallery
