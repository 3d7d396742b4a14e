"""The score that names a face at a given false positive identification rate (FPIR)."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import NormalDist
from typing import BinaryIO

from recognition.recognizer import VISIT_LOOKS


@dataclass(frozen=True)
class Calibration:
    """What was fitted to the scores of one classical model. Training writes it."""

    real_tail: tuple[float, float]
    """The mean and sigma of the normal distribution that fits the upper tail of real impostors' scores."""
    rendered_tail: tuple[float, float]
    """The same for rendered people, who differ more on average but have closer look-alikes."""
    same_person_similarity: float
    """The cosine with a track's pooled signature that most of its frames reach, and few of anyone else."""
    change_similarity: float
    """The cosine below which two signatures of one person hardly ever fall, in any pose and expression."""

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        values = json.loads(path.read_bytes())
        real, rendered = (
            (float(mean), float(sigma)) for mean, sigma in (values["real_tail"], values["rendered_tail"])
        )
        similarities = float(values["same_person_similarity"]), float(values["change_similarity"])
        if not all(map(math.isfinite, (*real, *rendered, *similarities))) or min(real[1], rendered[1]) < 0:
            raise ValueError("a value is not finite, or a sigma is negative")
        return cls(real, rendered, *similarities)

    def save(self, file: BinaryIO) -> None:
        file.write(json.dumps(asdict(self), indent=2).encode() + b"\n")


@dataclass(frozen=True)
class ThresholdSettings:
    tail_margin: float = 0.01
    """For the sampling error of the fitted tails."""
    pooling_gain: float = 0.1
    """How much higher an impostor scores once pooling has removed the noise."""
    visit_gain: float = 0.08
    """How much higher again at the best moment of a whole visit."""
    attempts_per_visit: int = 2
    """The FPIR is split between the first frame, which is all that a still gets, and the rest."""
    min_gallery_size: int = 8
    """A smaller gallery gets no lower threshold, since the real tail was fitted on about this many."""


def threshold(
    fpir: float, people: int, looks: int, calibration: Calibration, settings: ThresholdSettings
) -> float:
    """For a gallery of this many people, on a face's `looks`-th frame."""
    gain = settings.pooling_gain * (1 - 1 / looks) + settings.visit_gain * min(
        math.log(looks, VISIT_LOOKS), 1
    )
    comparisons = settings.attempts_per_visit * max(people, settings.min_gallery_size)
    sigmas = -NormalDist().inv_cdf(fpir / comparisons)
    tails = calibration.real_tail, calibration.rendered_tail
    return gain + settings.tail_margin + max(mean + sigma * sigmas for mean, sigma in tails)
