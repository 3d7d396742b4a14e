"""Dataclasses of tensors that all have one row for each face."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Batch:
    def __getitem__(self, rows: Tensor | int | slice | list[int]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def where(self, chosen: Tensor, other: Self) -> Self:
        """These rows where `chosen` (B,) is set, and the other's elsewhere."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(a.where(chosen.view(-1, *[1] * (a.ndim - 1)), b) for a, b in pairs))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(*(torch.cat(column) for column in zip(*(vars(b).values() for b in batches), strict=True)))
