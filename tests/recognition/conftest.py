import pytest

from recognition.deep.pipeline import DeepRecognizer


@pytest.fixture(scope="session")
def recognizer():
    return DeepRecognizer("cpu")
