"""What every training stage is given."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import Tensor

from recognition.models.files import FACE_MODEL
from recognition.morphable.face_model import FaceModel
from recognition.training.data.populations import Population, foreign_population, load_heads, own_population
from recognition.training.data.samples import draw_sample
from recognition.training.data.shards import cached_samples

SCENES = 120_000
SHARD_SIZE = 1000


@dataclass(frozen=True)
class Recipe:
    models: Path
    """Earlier stages' files are read from here, and this stage's is written here."""
    work: Path
    """Cached samples and checkpoints."""
    ict: Path | None
    seed: int
    device: torch.device
    budget: float
    """A factor on the numbers of samples and steps; 1 gives the shipped files."""
    real_people: Path | None = None
    """Only the calibration reads them, with `intrinsics`."""
    intrinsics: str | None = None

    @cached_property
    def face_model(self) -> FaceModel:
        return FaceModel(self.models / FACE_MODEL)

    @cached_property
    def populations(self) -> list[Population]:
        foreign = [] if self.ict is None else [foreign_population(load_heads(self.ict), self.face_model)]
        return [own_population(self.models / FACE_MODEL), *foreign]

    def scaled(self, count: int) -> int:
        return max(round(count * self.budget), 4)

    def scenes(self, *keys: str) -> dict[str, Tensor]:
        draw = partial(draw_sample, self.populations)
        return cached_samples(self.work / "scenes", draw, self.scaled(SCENES), SHARD_SIZE, self.seed, keys)
