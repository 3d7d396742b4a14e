"""What the paper's stages add: finding without the curvature triples, and scoring without the HMMs.

python -m tests.benchmarks.classical.ablation [real|rendered]...
"""

import math
import sys
from dataclasses import dataclass

import numpy as np

from recognition.classical.detection.hypotheses import MEAN_LANDMARKS_MM, hypotheses
from recognition.classical.locator import Locator
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.training.classical.compensation import fit_compensation
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from sensors.simulated.subjects import SMALL_POSE_DEG, Subject
from tests.benchmarks.classical.real_faces import NOSE, landmark_px, nearest
from tests.benchmarks.real_faces import ONE_SHOT, frames_of, labels, people
from tests.benchmarks.rendered.bench import ict_heads

SEED, PEOPLE, DISTANCE_MM = 3, 100, 700
FOUND_PX, FOUND_MM, FAR = 4, 8, 0.001
REAL_EXPRESSIONS = ("mouth wide", "mouth half open", "neutral", "smile", "frown", "eyes shut")
FRONTAL_POSE = 4
# Yaw, pitch and roll, and the expression. Every other person turns the other way.
RENDERED = {
    "neutral": ((0, 0, 0), {}),
    "full smile": ((0, 0, 0), {"mouthSmile": 1.0, "cheekSquint": 1.0}),
    "jaw wide open": ((0, 0, 0), {"jawOpen": 1.0}),
    "full pucker": ((0, 0, 0), {"mouthPucker": 1.0}),
    **{f"yaw {yaw}": ((yaw, 0, 0), {}) for yaw in (30, 45, 60)},
    "pitch 35": ((0, 35, 0), {}),
    "roll 30": ((0, 0, 30), {}),
}


class NoseAlone(Locator):
    """Starts from a frontal pose at the nose tip only."""

    def candidates(self, image):
        poses = self._aligner.best_poses(image, np.eye(3)[None], -MEAN_LANDMARKS_MM[2:])
        return self.correlated(image, hypotheses(image), *poses)


@dataclass(frozen=True)
class Probe:
    groups: tuple[str, ...]
    person: int
    found: tuple[bool, bool]
    """With the triples, and without."""
    scores: np.ndarray | None
    """(2, people): by the HMMs and by cosine, if the product finds the face."""


def finders():
    product, ablated = ClassicalRecognizer(), ClassicalRecognizer()
    model = ablated.model
    ablated.locator = NoseAlone(model.reference_mm, model.regressions, model.eigenspace, model.shape_modes_mm)
    return product, ablated


def scorer(recognizer, enrolled):
    """Both arms read the same compensated surface."""
    matcher = recognizer.matcher([face.embedding[None] for face in enrolled])
    signatures = recognizer.compensation.signatures
    gallery = signatures(np.array([face.embedding for face in enrolled]))
    return lambda face: np.array([matcher.scores(face.evidence), gallery @ signatures(face.embedding)])


def real(product, ablated):
    """The one-shot protocol. The compensation has not seen the person who is probed."""
    frames, rows = [frames_of(person) for person in people()], iter(labels())
    faces = [[nearest(product, frame) for frame in own] for own in frames]
    embeddings = [np.array([face.embedding for face in own if face and not face.problem]) for own in faces]
    for person, own in enumerate(frames):
        compensation = fit_compensation(
            product.model.variation, embeddings[:person] + embeddings[person + 1 :]
        )
        score = scorer(ClassicalRecognizer(compensation=compensation), [each[ONE_SHOT[0]] for each in faces])
        for number, frame in enumerate(own):
            face, nose_px = faces[person][number], landmark_px(next(rows), NOSE)
            if number not in ONE_SHOT:
                arms = face, nearest(ablated, frame)
                found = tuple(bool(arm) and math.dist(arm.nose_px, nose_px) <= FOUND_PX for arm in arms)
                pose = "frontal" if number // 6 == FRONTAL_POSE else "turned"
                groups = "all", pose, REAL_EXPRESSIONS[number % 6]
                yield Probe(groups, person, found, score(face) if found[0] else None)


def rendered(product, ablated):
    """One neutral still on an Azure Kinect enrolls."""

    def shot(subject, take, angles_deg=(0, 0, 0), expression=None):
        rng = subject.rng(f"classical ablation {take}")
        angles_deg = tuple(rng.normal(np.multiply(angles_deg, (-1) ** subject.index), SMALL_POSE_DEG))
        return portrait(
            subject.dressed(rng), SENSORS["azure-kinect"], rng, DISTANCE_MM, angles_deg, expression
        )

    subjects = [Subject(ict_heads(), SEED, index) for index in range(PEOPLE)]
    score = scorer(product, [nearest(product, shot(subject, "enrolled").frame) for subject in subjects])
    for group, condition in RENDERED.items():
        for subject in subjects:
            true = shot(subject, group, *condition)
            arms = [nearest(recognizer, true.frame) for recognizer in (product, ablated)]
            found = tuple(bool(arm) and math.dist(arm.nose_mm, true.nose_mm) <= FOUND_MM for arm in arms)
            yield Probe(("all", group), subject.index, found, score(arms[0]) if found[0] else None)


def report(probes):
    """Each scorer has one threshold, from the impostors of all groups. A face that is not found is a miss."""
    scored = [probe for probe in probes if probe.scores is not None]
    thresholds = np.quantile(
        np.hstack([np.delete(p.scores, p.person, axis=1) for p in scored]), 1 - FAR, axis=1
    )
    print(f"probes; per cent found [triples, nose alone]; rank-1 and TAR at {FAR:.1%} FAR [HMM, cosine]")
    for group in dict.fromkeys(group for probe in probes for group in probe.groups):
        found = [probe.found for probe in probes if group in probe.groups]
        own = [probe for probe in scored if group in probe.groups]
        first = [probe.scores.argmax(axis=1) == probe.person for probe in own]
        accepted = [probe.scores[:, probe.person] > thresholds for probe in own]
        cells = (np.round(100 * np.sum(hits, axis=0) / len(found), 1) for hits in (found, first, accepted))
        print(f"  {group:16}", len(found), *cells, flush=True)


PARTS = {"real": real, "rendered": rendered}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        report([*PARTS[part](*finders())])
