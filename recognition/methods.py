"""The recognition methods by name. Importing this module loads none of them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from recognition.models.bundle import SHIPPED, ModelBundle
from sensors.errors import DepthFaceError

if TYPE_CHECKING:
    from recognition.recognizer import Recognizer

DEFAULT_METHOD = "deep"
DEVICES = ("auto", "cpu", "cuda", "mps")


def _deep(device: str, bundle: ModelBundle) -> "Recognizer":
    from recognition.deep.pipeline import DeepRecognizer

    return DeepRecognizer(device, bundle)


def _hmm(device: str, bundle: ModelBundle) -> "Recognizer":
    """It has no work for a graphics card, and runs on the CPU whatever the device."""
    from recognition.classical.pipeline import ClassicalRecognizer

    return ClassicalRecognizer(bundle)


METHODS: dict[str, Callable[[str, ModelBundle], "Recognizer"]] = {"deep": _deep, "hmm": _hmm}


def load_recognizer(
    method: str = DEFAULT_METHOD, device: str = "auto", models: str | Path | None = None
) -> "Recognizer":
    """`models` is the folder of a model bundle to use in place of the shipped one."""
    for kind, name, known in (("method", method, tuple(METHODS)), ("device", device, DEVICES)):
        if name not in known:
            raise DepthFaceError(f"There is no {kind} {name!r}; choose one of {', '.join(known)}.")
    return METHODS[method](device, open_bundle(models))


def open_bundle(models: str | Path | None) -> ModelBundle:
    """A folder that is no bundle is refused at once, ahead of a method's slow imports."""
    bundle = SHIPPED if models is None else ModelBundle(Path(models))
    bundle.manifest()
    return bundle
