"""What turns the HMMs' similarities into log-likelihood ratios, and a frame's conditions into information."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from recognition.classical.quality import CONDITIONS
from recognition.scoring.thresholds import Thresholds

USUAL_VIEWS = 5
MIN_GALLERY = 8
"""A smaller gallery gets no lower threshold, since real strangers were measured against about this many."""


@dataclass(frozen=True)
class Calibration:
    """What was fitted to the scores of one classical model. Training writes it, and starts from these."""

    slope: float = 1.0
    """Nats for each unit of similarity."""
    even_similarity: float = 0.0
    """The similarity that speaks neither for nor against a person with many views."""
    single_view_gain: float = 0.0
    """In nats. The HMM of one view knows fewer of its person's words, so that everyone scores lower."""
    pooling_cost: float = 0.0
    """In nats. Once pooling has removed the noise, strangers too score higher."""
    blur_cost: float = 0.0
    """The similarity that two strangers gain for each unit of the product of their lost detail."""
    best_similarity: float = 1.0
    """That of a perfect frame to its own person."""
    losses: tuple[float, ...] = (0.0,) * CONDITIONS
    """How much of it a unit of each of `QualityMeasures.conditions` costs."""
    lasting_share: float = 1.0
    """The share of that loss that pooling frames does not undo."""
    usual_resemblance: float = 1.0
    """Few faces have a higher mean similarity to other people than this."""
    still_offset: float = 0.0
    visit_offset: float = 0.0
    mismatch_score: float = 0.0
    same_person_similarity: float = 0.0
    """The cosine with a track's pooled signature that most of its frames reach, and few of anyone else."""
    change_similarity: float = 0.0
    """The cosine below which two signatures of one person hardly ever fall, in any pose and expression."""

    def threshold(self, people: int, stranger_rate: float, attempts: int) -> float:
        """HMMs are not adapted to the gallery, so no trained population counts beside its people."""
        rule = Thresholds(self.still_offset, self.visit_offset)
        return rule.score(max(people, MIN_GALLERY), stranger_rate, attempts, margin=0)

    def log_likelihood_ratios(
        self, similarities: np.ndarray | float, views: np.ndarray | float, frames: np.ndarray | float
    ) -> np.ndarray:
        """Of so many pooled frames, to people who are enrolled on so many views."""
        shift = self.single_view_gain / views - self.pooling_cost * (1 - 1 / frames)
        return np.add(self.slope * (similarities - self.even_similarity), shift)

    def same_person_llr(self, cosine: float) -> float:
        """Of two signatures. It is even where a frame just continues a track."""
        return self.slope * (cosine - self.same_person_similarity)

    def quality(self, conditions: np.ndarray) -> float:
        """The share of the best similarity that a frame should have to its own person."""
        return float(np.clip(1 - conditions @ self.losses / self.best_similarity, 0, 1))

    def information(self, quality: float, frames: float) -> float:
        """The score that so many frames of this mean quality should get."""
        loss = self.best_similarity * (1 - quality) * (self.lasting_share + (1 - self.lasting_share) / frames)
        return max(float(self.log_likelihood_ratios(self.best_similarity - loss, USUAL_VIEWS, frames)), 0.0)

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        values = json.loads(path.read_bytes())
        losses = tuple(map(float, values["losses"]))
        numbers = {name: float(values[name]) for name in asdict(cls()) if name != "losses"}
        if (
            not np.isfinite([*losses, *numbers.values()]).all()
            or min(numbers["slope"], numbers["best_similarity"]) <= 0
        ):
            raise ValueError("a value is not finite, or the slope or the best similarity is not positive")
        if len(losses) != CONDITIONS:
            raise ValueError(f"it must have {CONDITIONS} losses")
        return cls(losses=losses, **numbers)

    def save(self, file: BinaryIO) -> None:
        file.write(json.dumps(asdict(self), indent=2).encode() + b"\n")
