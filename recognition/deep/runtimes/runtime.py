"""The interface between the deep method's arrays on the host and its stages on a device."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from recognition.models.parts import Part


class Runtime(Protocol):
    """Several threads may use one at once."""

    name: str
    """Of the device."""

    def resident(self, array: np.ndarray) -> Any:
        """What to pass for an argument that never changes, so that it is uploaded only once."""
        ...

    def run(self, stage: Part, *arguments: Any) -> Sequence[np.ndarray]:
        """Arguments and results are those of the stage's module, as numpy arrays."""
        ...
