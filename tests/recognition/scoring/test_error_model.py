from dataclasses import replace

import numpy as np
import pytest
import torch

from recognition.scoring.error_model import ErrorModel, likelihood
from recognition.scoring.observations import BLURS_MM, CONDITIONS, Observations

SITES, PATTERNS = 30, 4
COMMON, LASTING, FRESH = 30 * np.eye(3)


def error_model(share_logits):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(SITES, PATTERNS)), rng.normal(size=(SITES, 3))
    shares = np.tile(share_logits, (2 + PATTERNS, 1))
    return ErrorModel(*factors, shares, np.log([10, 10]), np.zeros((CONDITIONS + 1, SITES)), np.zeros(2))


def frames(count):
    """Alike in all but their heights."""
    ones = (np.ones((count, size)) for size in (SITES, SITES, PATTERNS, len(BLURS_MM), CONDITIONS, 2, 0))
    return Observations(np.random.default_rng(1).normal(size=(count, SITES)), *ones)


def test_the_likelihood_is_that_of_the_full_covariance_of_the_seen_sites():
    rng = np.random.default_rng(0)
    factors, loadings = rng.normal(size=(2, SITES, 5))
    precisions = rng.uniform(0.5, 3, SITES) * (seen := np.arange(SITES) > 7)
    precision, projection = likelihood(precisions, factors, loadings)
    pull = np.linalg.solve(
        factors[seen] @ factors[seen].T + np.diag(precisions[seen] ** -2), loadings[seen]
    ).T
    np.testing.assert_allclose(precision, pull @ loadings[seen])
    np.testing.assert_allclose(projection[:, seen], pull)
    assert not projection[:, ~seen].any()


@pytest.mark.parametrize(
    ("shares", "step_mm", "sigma"), [(COMMON, 100, 1), (LASTING, 0, 1), (LASTING, 100, 0.5), (FRESH, 0, 0.5)]
)
def test_four_frames_halve_only_the_errors_that_they_do_not_share(shares, step_mm, sigma):
    seen = replace(frames(4), nose_mm=np.outer(np.arange(4), (step_mm, 0)))
    pool = error_model(shares).pool(seen)
    np.testing.assert_allclose(np.r_[1 / pool.precisions, pool.local_mm, pool.pattern_scales], sigma, 1e-4)
    np.testing.assert_allclose(pool.heights_mm, seen.heights_mm.mean(axis=0))


def test_a_site_comes_from_the_frames_that_saw_it():
    seen = frames(2)
    seen.precisions[0, :2] = seen.precisions[1, 1] = 0
    pool = error_model(FRESH).pool(seen)
    assert pool.heights_mm[0] == pytest.approx(seen.heights_mm[1, 0])
    assert pool.precisions[:3] == pytest.approx([1, 0, 2**0.5])


def test_training_pools_as_the_product_does():
    errors, seen = error_model(np.zeros(3)), frames(3)
    batch = Observations(*(torch.from_numpy(array)[None] for array in vars(seen).values()))
    trained = ErrorModel(*map(torch.from_numpy, vars(errors).values())).pool(batch, torch)
    for (tensor,), array in zip(vars(trained).values(), vars(errors.pool(seen)).values(), strict=True):
        np.testing.assert_allclose(tensor, array)
