"""The trained tests that tell a face from anything else: support vector machines with a Gaussian kernel."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO

import numpy as np


@dataclass(frozen=True, eq=False)
class Svm:
    scales: np.ndarray
    """(features,): after these factors the kernel is exp(-squared distance)."""
    support_vectors: np.ndarray
    """(vectors, features), scaled."""
    weights: np.ndarray
    bias: np.ndarray
    """A scalar. Far from all support vectors it alone decides."""

    def margins(self, features: np.ndarray) -> np.ndarray:
        """Of rows (B, features): positive for a face."""
        rows, vectors = (features * self.scales).astype(np.float32), self.support_vectors
        squared = np.vecdot(rows, rows)[:, None] + np.vecdot(vectors, vectors) - 2 * rows @ vectors.T
        return np.exp(-squared) @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class FaceClassifier:
    gate: Svm
    """Judges a coarsely aligned candidate by its place in the eigenspace, and its distance from it."""
    verifier: Svm
    """Judges what passes the gate again, on the whole face after fine alignment."""

    @classmethod
    def load(cls, path: Path) -> "FaceClassifier":
        with np.load(path) as file:
            return cls(*(Svm(*(file[f"{s.name}_{a.name}"] for a in fields(Svm))) for s in fields(cls)))

    def save(self, file: BinaryIO) -> None:
        arrays = {
            f"{stage}_{name}": np.asarray(array, np.float32)
            for stage, svm in vars(self).items()
            for name, array in vars(svm).items()
        }
        np.savez(file, allow_pickle=False, **arrays)
