"""All that the classical method learns, as one file of plain arrays."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from recognition.classical.codebook import Codebook
from recognition.classical.eigenspace import Eigenspace
from recognition.classical.p2dhmm import Hmm
from recognition.classical.scoring import Background


@dataclass(frozen=True, eq=False)
class ClassicalModel:
    reference_mm: np.ndarray
    """Heights on FRONT."""
    regressions: np.ndarray
    eigenspace: Eigenspace
    bends_mm: np.ndarray
    background: Background

    @classmethod
    def load(cls, path: Path) -> "ClassicalModel":
        with np.load(path) as file:
            return cls(
                file["reference_mm"],
                file["regressions"],
                Eigenspace(file["mean_mm"], file["modes"], file["sigmas_mm"]),
                file["bends_mm"],
                Background(
                    Codebook(file["feature_weights"], file["words"]),
                    Hmm(file["transitions"], file["emissions"]),
                ),
            )

    def save(self, path: Path | BinaryIO) -> None:
        arrays = {
            "reference_mm": self.reference_mm,
            "regressions": self.regressions,
            "bends_mm": self.bends_mm,
        }
        arrays |= vars(self.eigenspace) | vars(self.background.codebook) | vars(self.background.hmm)
        np.savez(
            path, allow_pickle=False, **{name: array.astype(np.float32) for name, array in arrays.items()}
        )
