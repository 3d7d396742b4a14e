"""The recognition methods by name. Importing this module loads none of them."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from recognition.threads import use_one_thread

if TYPE_CHECKING:
    from recognition.recognizer import Recognizer

DEFAULT_METHOD = "deep"
DEVICES = ("auto", "cpu", "cuda", "mps")


def _deep(device: str) -> "Recognizer":
    from recognition.deep.pipeline import DeepRecognizer

    use_one_thread()
    return DeepRecognizer(device=device)


def _hmm(device: str) -> "Recognizer":
    """It has no work for a graphics card, and runs on the CPU whatever the device."""
    from recognition.classical.pipeline import ClassicalRecognizer

    use_one_thread()
    return ClassicalRecognizer()


METHODS: dict[str, Callable[[str], "Recognizer"]] = {"deep": _deep, "hmm": _hmm}


def load_recognizer(method: str = DEFAULT_METHOD, device: str = "auto") -> "Recognizer":
    return METHODS[method](device)
