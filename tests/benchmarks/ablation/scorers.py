"""The PLDA's likelihood ratio against the paper's cosine, on the same readings of NetF."""

import numpy as np

from recognition.methods import load_recognizer
from tests.benchmarks import real_faces as kinect2
from tests.benchmarks.rendered.conditions import COVERED, KINECT, Setup

FAR = 0.001


def scorers(recipe, subjects):
    recognizer = load_recognizer("deep", "cpu")

    def faces(frames):
        return [next(iter(recognizer.analyze(frame)), None) for frame in frames]

    print(f"  one-shot rank-1 and TAR at {FAR:.1%} FAR, in %")
    enrolled = faces(KINECT.still(subject, "enrolled") for subject in subjects)
    setups = {
        "rendered, bare": [KINECT],
        "rendered, covered": [condition.probed_on for condition in COVERED[-3:]],
        "rendered, D435 at 0.7 m": [Setup("d435-held-out", 700)],
    }
    for title, own in setups.items():
        _show(title, recognizer, enrolled, [faces(setup.still(s) for setup in own) for s in subjects])
    real, (still,) = [faces(kinect2.frames_of(person)) for person in kinect2.people()], kinect2.ONE_SHOT
    _show(
        "real, tuned",
        recognizer,
        [own[still] for own in real],
        [own[:still] + own[still + 1 :] for own in real],
    )


def _show(title, recognizer, enrolled, probes):
    """A probe in which no face is found counts as wrong."""
    matcher = recognizer.matcher([face.embedding[None] for face in enrolled])
    features, nothing = np.array([face.features for face in enrolled]), np.full(len(enrolled), -1e3)
    plda = np.array([[matcher.scores(face.evidence) if face else nothing for face in own] for own in probes])
    net_f = np.array([[features @ face.features if face else nothing for face in own] for own in probes])
    arms = {"PLDA": plda, "cosine": net_f}
    figures = ("{} {:.1f} and {:.1f}".format(arm, *_figures(scores)) for arm, scores in arms.items())
    print(f"    {title}: {'; '.join(figures)}", flush=True)


def _figures(scores):
    """From scores (people, probes, people)."""
    own = np.eye(len(scores), dtype=bool)[:, None]
    genuine, others = np.diagonal(scores, axis1=0, axis2=2).T, np.where(own, np.nan, scores)
    rank_1, tar = genuine > np.fmax.reduce(others, axis=2), genuine > np.nanquantile(others, 1 - FAR)
    return 100 * rank_1.mean(), 100 * tar.mean()
