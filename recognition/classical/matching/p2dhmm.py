"""Discrete pseudo-2D hidden Markov models, flattened to ordinary ones by a marker before each column.

Three superstates follow each other across the image. Each is a marker state and three states that follow
each other down a column. Only marker states emit the marker, so a superstate takes whole columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np

SUPERSTATES = COLUMN_STATES = 3
STATES = SUPERSTATES * (1 + COLUMN_STATES)
IS_MARKER = np.arange(STATES) % (1 + COLUMN_STATES) == 0
# Even the least likely words cannot underflow float64 in this many steps.
_RESCALE_EVERY = 15


def _edges() -> np.ndarray:
    onward = [(state, state + 1) for state in range(STATES - 1)]
    staying = [(state, state) for state in np.flatnonzero(~IS_MARKER)]
    next_column = [(marker + COLUMN_STATES, marker) for marker in np.flatnonzero(IS_MARKER)]
    return np.array(onward + staying + next_column)


EDGES = _edges()
"""(E, 2): the transitions that are allowed, from and to. A sequence starts in state 0."""


@dataclass(frozen=True, eq=False)
class Counts:
    """How often a model is expected to have taken each transition, and emitted each symbol in each state."""

    transitions: np.ndarray
    emissions: np.ndarray


@dataclass(frozen=True, eq=False)
class Hmm:
    transitions: np.ndarray
    """(E,) float32 probabilities of EDGES."""
    emissions: np.ndarray
    """(words + 1, STATES) float32; each column sums to 1. The last symbol is the marker."""

    @classmethod
    def maximum_likelihood(cls, counts: Counts) -> "Hmm":
        """Baum-Welch's maximization step."""
        leaving = np.bincount(EDGES[:, 0], counts.transitions)[EDGES[:, 0]]
        emissions = counts.emissions / counts.emissions.sum(axis=0)
        return cls((counts.transitions / leaving).astype(np.float32), emissions.astype(np.float32))

    def expected_counts(self, sequences: Sequence[np.ndarray]) -> Counts:
        """Baum-Welch's expectation step."""
        counts = Counts(np.zeros(len(EDGES)), np.zeros(self.emissions.shape))
        for sequence in sequences:
            _count(sequence, EDGES, self.transitions, self.emissions, counts.transitions, counts.emissions)
        return counts


class HmmBank:
    """Many models, laid side by side so that each step of the forward algorithm serves them all at once."""

    def __init__(self, models: Sequence[Hmm]) -> None:
        self._transitions = np.stack([model.transitions for model in models], axis=-1).astype(np.float64)
        emissions = np.stack([model.emissions for model in models])
        self._emissions = np.ascontiguousarray(np.moveaxis(emissions, 0, -1))

    def log_likelihoods(self, sequence: np.ndarray) -> np.ndarray:
        return _forward(sequence, EDGES, self._transitions, self._emissions)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forward(
    sequence: np.ndarray, edges: np.ndarray, transitions: np.ndarray, emissions: np.ndarray
) -> np.ndarray:
    _, states, models = emissions.shape
    before, now, logs = np.zeros((states, models)), np.zeros((states, models)), np.zeros(models)
    now[0] = 1
    for step, symbol in enumerate(sequence):
        if step:
            before, now = now, before
            now[:] = 0
            for edge in range(len(edges)):
                source, target, probability = before[edges[edge, 0]], now[edges[edge, 1]], transitions[edge]
                for model in range(models):
                    target[model] += source[model] * probability[model]
        flat, emitted = now.ravel(), emissions[symbol].ravel()
        for index in range(len(flat)):
            flat[index] *= emitted[index]
        if step % _RESCALE_EVERY == 0 or step == len(sequence) - 1:
            total = now.sum(axis=0)
            logs += np.log(total)
            now /= total
    return logs


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _count(
    sequence: np.ndarray,
    edges: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    transition_counts: np.ndarray,
    emission_counts: np.ndarray,
) -> None:
    """Forward-backward. The backward pass divides each state's posterior among its predecessors."""
    steps, states = len(sequence), emissions.shape[1]
    arriving, forward = np.zeros((steps, states)), np.zeros((steps, states))
    arriving[0, 0] = 1
    for step in range(steps):
        total = 0.0
        for state in range(states):
            forward[step, state] = arriving[step, state] * emissions[sequence[step], state]
            total += forward[step, state]
        for state in range(states):
            forward[step, state] /= total
        if step + 1 < steps:
            for edge in range(len(edges)):
                arriving[step + 1, edges[edge, 1]] += forward[step, edges[edge, 0]] * transitions[edge]
    posterior, earlier = forward[-1].copy(), np.zeros(states)
    for step in range(steps - 1, -1, -1):
        for state in range(states):
            emission_counts[sequence[step], state] += posterior[state]
        earlier[:] = 0
        for edge in range(len(edges)):
            source, target = edges[edge, 0], edges[edge, 1]
            if step and posterior[target] > 0:
                share = forward[step - 1, source] * transitions[edge] / arriving[step, target]
                transition_counts[edge] += share * posterior[target]
                earlier[source] += share * posterior[target]
        posterior, earlier = earlier, posterior
