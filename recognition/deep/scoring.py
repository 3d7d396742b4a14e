"""Scores against the gallery, and the score that a stranger is unlikely to reach."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from recognition.face import Face
from recognition.recognizer import VISIT_LOOKS
from recognition.scoring.face_space import FaceSpace
from recognition.scoring.pooling import pooled

# One standard deviation of strangers' scores. It puts a perfect match near 1.
SIGMA = 0.16
# Like any cosine's, the upper tail of strangers' scores is shorter than a normal one. It is normal, with
# TAIL_SIGMA, in TAIL_LIMIT * atanh(score / TAIL_LIMIT). Fitted to rendered people.
TAIL_LIMIT, TAIL_SIGMA = 1.1, 0.169
# Over a visit the threshold rises by this many standard deviations, with the square of the frames' logarithm.
# Most people are named in their first second, when it has risen by a quarter of that.
VISIT_SIGMAS = 1.2
# Under that rise a stranger is named in a whole visit up to this many times as often as on the first look.
VISIT_CHANCES = 2.7
# The tail is that of the average gallery and camera. So that unluckier ones keep the rate too, we aim lower.
AIM = 0.5
# Fewer people than this can hardly show that their camera makes faces alike, and get no lower threshold.
SMALLEST_COHORT = 8

# The less of a face is seen, the more look-alikes it has. Below this quality scores shrink: by 5% under a
# cover over a quarter of it, and by 10% at 60 degrees of yaw.
GOOD_QUALITY, POOR_QUALITY_POWER = 0.6, 0.25

# Everyone whom a space explains this nearly as well as their own tells where its strangers lie.
KIN_LOG_ODDS = 40.0
# So many people tell how widely a gallery's scores scatter, and this much of it is usual between templates.
SCATTER_SAMPLE, USUAL_SCATTER = 300, 1.12 * SIGMA


class DeepMatcher:
    """Each person is compared in the space that explains their face best."""

    def __init__(self, spaces: Sequence[FaceSpace], people: Sequence[np.ndarray]) -> None:
        views = np.array([len(person) for person in people], np.float32)
        means = np.stack([np.add.reduce(person) for person in people]) / views[:, None]
        claims = np.array([space.log_likelihood(means) for space in spaces])
        homes, kin = claims.argmax(axis=0), claims > claims.max(axis=0) - KIN_LOG_ODDS
        self._count, self._groups = len(people), []
        for home in np.unique(homes):
            space, rows = spaces[home], np.flatnonzero(homes == home)
            places = space.coordinates(means)
            centre = space.centre(places[kin[home]], views[kin[home]])
            self._groups.append((space, rows, centre, SIGMA * space.comparable(places[rows] - centre)))
        self._tail_sigma = TAIL_SIGMA * self._widening(means[:SCATTER_SAMPLE])

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        quality = sum(face.quality for face in faces) / len(faces)
        trust = min(quality / GOOD_QUALITY, 1) ** POOR_QUALITY_POWER
        return trust * self.compare(pooled(faces, [face.embedding for face in faces]))

    def compare(self, embeddings: np.ndarray) -> np.ndarray:
        """(..., people) scores of embeddings (..., E)."""
        scores = np.empty((*embeddings.shape[:-1], self._count), np.float32)
        for space, rows, centre, templates in self._groups:
            scores[..., rows] = space.comparable(space.coordinates(embeddings) - centre) @ templates.T
        return scores

    def threshold(self, stranger_rate: float, *, looks: int = VISIT_LOOKS) -> float:
        # Every enrolled person is another chance of a look-alike.
        chances = VISIT_CHANCES * max(self._count, SMALLEST_COHORT)
        rise = VISIT_SIGMAS * min(math.log(looks, VISIT_LOOKS), 1) ** 2
        sigmas = rise - NormalDist().inv_cdf(AIM * stranger_rate / chances)
        return TAIL_LIMIT * math.tanh(self._tail_sigma * sigmas / TAIL_LIMIT)

    def _widening(self, means: np.ndarray) -> float:
        """How much more than usual these people's scores for each other scatter, beyond chance; at least 1.

        People who differ in fewer ways than we expect have more look-alikes, among strangers too.
        """
        count = len(means)
        if count < SMALLEST_COHORT:
            return 1.0
        others = self.compare(means)[:, :count][~np.eye(count, dtype=bool)]
        # Quartiles, since one person under two names must not count.
        low, high = np.quantile(others, (0.25, 0.75))
        scatter = (high - low) / (2 * NormalDist().inv_cdf(0.75))
        return max(float(scatter) / USUAL_SCATTER / (1 + 2 / count), 1.0)
