import numpy as np
import pytest
from scipy.fft import dctn

from recognition.classical.features.codebook import with_markers
from recognition.classical.features.dctmod2 import dctmod2
from recognition.classical.matching.p2dhmm import EDGES, IS_MARKER, STATES, Counts, Hmm, HmmBank
from tests.recognition.classical.flattened import flattened

WORDS = MARKER = 1024


def random_hmm(rng):
    emissions = rng.gamma(0.3, size=(WORDS + 1, STATES)) + 1e-6
    emissions *= (np.arange(WORDS + 1) == MARKER)[:, None] == IS_MARKER
    return Hmm.maximum_likelihood(Counts(rng.uniform(0.1, 1, len(EDGES)), emissions))


def random_sequence(rng, columns=29):
    return with_markers(rng.integers(WORDS, size=(columns, 29)), MARKER)


def test_dctmod2_is_the_zigzag_dct_with_differences_in_place_of_the_first_three():
    patch = np.random.default_rng(0).normal(size=(128, 128)).astype(np.float32)

    def zigzag(column, row):
        block = dctn(patch[4 * row : 4 * row + 8, 4 * column : 4 * column + 8], norm="ortho")
        return block.ravel()[[0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4]]

    features = dctmod2(patch)
    assert features.shape == (29, 29, 18)
    across, down = (zigzag(7, 3) - zigzag(5, 3)) / 2, (zigzag(6, 4) - zigzag(6, 2)) / 2
    np.testing.assert_allclose(features[5, 2], np.r_[across[:3], down[:3], zigzag(6, 3)[3:]], atol=1e-5)
    np.testing.assert_allclose(dctmod2(patch + 50), features, atol=1e-3)


def test_a_marker_opens_every_column():
    assert with_markers(np.array([[5, 6], [7, 8]]), MARKER).tolist() == [MARKER, 5, 6, MARKER, 7, 8]


@pytest.mark.parametrize("columns", [1, 29])
def test_likelihoods_are_hmmlearns(columns):
    rng = np.random.default_rng(columns)
    models, sequence = [random_hmm(rng) for _ in range(5)], random_sequence(rng, columns)
    expected = [flattened(model).score(sequence[:, None]) for model in models]
    np.testing.assert_allclose(HmmBank(models).log_likelihoods(sequence), expected, rtol=1e-9)


def test_a_step_of_baum_welch_is_hmmlearns():
    rng = np.random.default_rng(0)
    model, sequences = random_hmm(rng), [random_sequence(rng) for _ in range(3)]
    peer = flattened(model, n_iter=1, params="te")
    peer.fit(np.concatenate(sequences)[:, None], [*map(len, sequences)])
    ours = Hmm.maximum_likelihood(model.expected_counts(sequences))
    np.testing.assert_allclose(ours.transitions, peer.transmat_[tuple(EDGES.T)], atol=1e-6)
    np.testing.assert_allclose(ours.emissions, peer.emissionprob_.T, atol=1e-6)
