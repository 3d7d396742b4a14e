"""Dataclasses of arrays that all have one row for each face."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Batch:
    def __getitem__(self, rows: np.ndarray | int) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(one).values() for one in batches), strict=True)))

    def put(self, rows: np.ndarray, others: Self) -> None:
        """Overwrite these rows with all of the others'."""
        for column, new in zip(vars(self).values(), vars(others).values(), strict=True):
            column[rows] = new
