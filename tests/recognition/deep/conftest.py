import pytest

from recognition.deep.pipeline import DeepRecognizer


@pytest.fixture(scope="package")
def recognizer():
    return DeepRecognizer("cpu")
