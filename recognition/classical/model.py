"""All that the classical method learns, as one file of plain arrays."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO

import numpy as np

from recognition.classical.detection.eigenspace import Eigenspace
from recognition.classical.features.codebook import Codebook
from recognition.classical.features.compensation import Variation
from recognition.classical.locator import Locator
from recognition.classical.matching.p2dhmm import Hmm
from recognition.classical.matching.ubm import Ubm


@dataclass(frozen=True, eq=False)
class ClassicalModel:
    reference_mm: np.ndarray
    """Heights on FRONT."""
    regressions: np.ndarray
    """The cascade of the coarse alignment."""
    eigenspace: Eigenspace
    shape_modes_mm: np.ndarray
    """(modes, points): how the reference may deform in trimmed ICP."""
    variation: Variation
    ubm: Ubm

    def locator(self) -> Locator:
        return Locator(self.reference_mm, self.regressions, self.eigenspace, self.shape_modes_mm)

    @classmethod
    def load(cls, path: Path) -> "ClassicalModel":
        with np.load(path) as file:
            return cls(
                file["reference_mm"],
                file["regressions"],
                Eigenspace(file["mean_mm"], file["modes"], file["sigmas_mm"]),
                file["shape_modes_mm"],
                Variation(*(file[field.name] for field in fields(Variation))),
                Ubm(
                    Codebook(file["feature_weights"], file["words"]),
                    Hmm(file["transitions"], file["emissions"]),
                    file["cooccurrences"],
                ),
            )

    def save(self, path: Path | BinaryIO) -> None:
        arrays = {
            "reference_mm": self.reference_mm,
            "regressions": self.regressions,
            "shape_modes_mm": self.shape_modes_mm,
            "cooccurrences": self.ubm.cooccurrences,
        }
        arrays |= vars(self.eigenspace) | vars(self.variation) | vars(self.ubm.codebook) | vars(self.ubm.hmm)
        np.savez_compressed(
            path, allow_pickle=False, **{name: array.astype(np.float32) for name, array in arrays.items()}
        )
