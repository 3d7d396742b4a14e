"""Our pseudo-2D HMM as the ordinary one that hmmlearn takes."""

import numpy as np
import pytest

from recognition.classical.matching.p2dhmm import EDGES, STATES


def flattened(hmm, **options):
    peer = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(
        STATES, n_features=len(hmm.emissions), init_params="", **options
    )
    peer.startprob_, peer.transmat_ = np.eye(STATES)[0], np.zeros((STATES, STATES))
    peer.transmat_[tuple(EDGES.T)] = hmm.transitions
    peer.emissionprob_ = hmm.emissions.T.astype(float)
    return peer
