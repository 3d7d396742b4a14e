"""What every training stage is given."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

from recognition.deep.reconstruction import Reconstructor
from recognition.deep.runtimes.torch_runtime import TorchRuntime
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.training.data.populations import Population, foreign_population, load_heads, own_population
from recognition.training.data.samples import draw_sample
from recognition.training.data.shards import cached_samples

SCENES, SHARD_SIZE = 48_000, 1000
"""The rendered scenes that the detector and NetN learn from, and how many of them share a file."""


@dataclass(frozen=True)
class Recipe:
    models: Path
    """The bundle's folder: earlier stages' files are read from it, and this stage's is written to it."""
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
    other_face_model: Path | None = None
    """A 3DMM to import. The detector and NetN then start from the shipped ones."""
    fine_tune: bool = False
    """Whether the detector and NetN start from the bundle's own."""

    @property
    def bundle(self) -> ModelBundle:
        return ModelBundle(self.models)

    @cached_property
    def face_model(self) -> FaceModel:
        return FaceModel.load(self.bundle)

    @cached_property
    def populations(self) -> list[Population]:
        foreign = [] if self.ict is None else [foreign_population(load_heads(self.ict), self.face_model)]
        return [own_population(self.bundle.path(Part.FACE_MODEL)), *foreign]

    @cached_property
    def cache(self) -> Path:
        """Samples and checkpoints of one imported 3DMM are kept apart from those of any other."""
        return self.work / self.bundle.fingerprint(Part.FACE_MODEL) if self.other_face_model else self.work

    def reconstructor(self) -> Reconstructor:
        """On the networks as they are now, whether or not they have been exported."""
        return Reconstructor(TorchRuntime(self.bundle, self.device), self.face_model.arrays)

    def scaled(self, count: int) -> int:
        return max(round(count * self.budget), 4)

    def scenes(self, *keys: str, count: int = SCENES, shard_size: int = SHARD_SIZE) -> dict[str, Tensor]:
        draw = partial(draw_sample, self.populations)
        return cached_samples(self.cache / "scenes", draw, self.scaled(count), shard_size, self.seed, keys)

    def writing(self, part: str, **facts: Any) -> AbstractContextManager[BinaryIO]:
        """A file for a stage's result. The manifest gets the options and `facts`, but no path or name."""
        options = {"seed": self.seed, "budget": self.budget, "ict": self.ict is not None}
        options["fine_tune"] = self.fine_tune
        return self.bundle.writing(part, {"depthface": version("depthface"), **options, **facts})
