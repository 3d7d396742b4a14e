"""The Gaussian algebra, against SciPy's densities."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from recognition.scoring.plda import Gaussian, predictive


def covariance(rng, size=4):
    root = rng.normal(size=(size, 2 * size))
    return root @ root.T / size


@pytest.mark.parametrize("kinship", [1.0, 0.5])
def test_a_score_is_the_ratio_of_the_two_joint_densities(kinship):
    rng = np.random.default_rng(0)
    mean, first, second, shared = *rng.normal(size=(3, 4)), rng.uniform(0.1, 1, 4)
    between, first_error, second_error = (covariance(rng) for _ in range(3))

    def joint(kinship):
        common, total = kinship * between + np.diag(shared), between + np.diag(shared)
        both = np.block([[total + first_error, common], [common, total + second_error]])
        return multivariate_normal(np.r_[mean, mean], both).logpdf(np.r_[first, second])

    enrolled = Gaussian.from_moments(first, first_error)
    densities = predictive(mean, between, shared, enrolled, np.array([kinship, 0]))
    related, unrelated = (
        densities * Gaussian.from_moments(second, second_error)
    ).log_integral() - densities.log_integral()
    assert related - unrelated == pytest.approx(joint(kinship) - joint(0))


def test_a_probe_that_shows_nothing_speaks_for_nobody():
    rng = np.random.default_rng(1)
    enrolled = Gaussian.from_moments(rng.normal(size=4), covariance(rng))
    densities = predictive(np.zeros(4), np.eye(4), np.full(4, 0.1), enrolled, np.array([1.0, 0]))
    nothing = Gaussian(np.zeros((4, 4)), np.zeros(4))
    np.testing.assert_allclose((densities * nothing).log_integral(), densities.log_integral())
