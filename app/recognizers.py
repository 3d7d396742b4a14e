"""Loading a method for the command line and the window."""

from recognition.methods import load_recognizer
from recognition.recognizer import Recognizer
from recognition.threads import use_one_thread


def load_for_own_process(method: str, device: str, models: str | None) -> Recognizer:
    """Unlike a host program's, our work between frames gains nothing from more threads either."""
    recognizer = load_recognizer(method, device, models)
    use_one_thread()
    return recognizer
