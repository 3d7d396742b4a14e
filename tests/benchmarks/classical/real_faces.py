"""The classical method on the real frames of ../shared/data.

python -m tests.benchmarks.classical.real_faces
"""

import math
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from recognition.methods import load_recognizer
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.tracking.identifier import Identifier
from recognition.training.classical.thresholds import fitted_tail
from sensors.opening import SourceOptions, open_source
from tests.benchmarks.real_faces import FIVE_VIEWS, NEUTRAL, ONE_SHOT, frames_of, labels, people, share
from tests.benchmarks.rendered.bench import LoadedGallery
from tests.conftest import SHARED_DATA


def enrolled(faces, views):
    return [np.array([own[v].embedding for v in views if own[v] and not own[v].problem]) for own in faces]


def all_scores(recognizer, faces, gallery):
    """(people, frames, people); minus infinity where there is no face."""
    matcher, nobody = recognizer.matcher(gallery), np.full(len(gallery), -np.inf)
    return np.array([[matcher.scores([face]) if face else nobody for face in own] for own in faces])


def rank_1(scores, probes):
    chosen = scores[:, probes]
    right = (chosen.argmax(axis=2) == np.arange(len(scores))[:, None]) & np.isfinite(chosen[..., 0])
    return share(right.sum(), right.size)


def strangers_scores(scores, members):
    pairs = np.concatenate([scores[one, :, other] for one in members for other in members if one != other])
    return pairs[np.isfinite(pairs)]


def report(title, recognizer, frames, gallery, scores, probes, tails):
    """Each person's frames are judged with their own one of `tails`."""
    right = wrong = among_eight = beside_one = visits = 0
    for person, tail in enumerate(tails):
        others = {str(other): views for other, views in enumerate(gallery) if other != person}
        with patch.object(recognizer, "calibration", replace(recognizer.calibration, real_tail=tail)):
            nine, eight, one = (
                recognizer.matcher(gallery[:count]).threshold(DEFAULT_STRANGER_RATE, looks=1)
                for count in (len(gallery), len(others), 1)
            )
            identifier = Identifier(recognizer, LoadedGallery(others))
            visits += any(seen.name for frame in frames[person] for seen in identifier.identify(frame).faces)
        own, theirs = scores[person, probes], np.delete(scores[person], person, axis=1)
        named = own.argmax(axis=1)[own.max(axis=1) >= nine]
        right, wrong = right + (named == person).sum(), wrong + (named != person).sum()
        among_eight += (theirs.max(axis=1) >= eight).sum()
        beside_one += (theirs >= one).sum()
    print(title)
    print(f"  five-view, named rightly: {share(right, len(tails) * len(probes))}, wrongly: {wrong}")
    print(f"  strangers named, 8 enrolled: {share(among_eight, scores[..., 0].size)}")
    print(f"  strangers named, 1 enrolled: {share(beside_one, scores[..., 1:].size)}")
    print(f"  strangers' folders named as visits: {share(visits, len(tails))}")


def main():
    recognizer, frames = load_recognizer("hmm"), [frames_of(person) for person in people()]
    faces = [[next(iter(recognizer.analyze(frame)), None) for frame in own] for own in frames]
    labelled = zip((face for own in faces for face in own), labels(), strict=True)
    errors_px = [
        math.dist(face.nose_px, (float(row["x8"]), float(row["y8"]))) for face, row in labelled if face
    ]
    print(
        f"found: {share(len(errors_px), len(labels()))}; nose at most {max(errors_px):.1f} px from its label"
    )

    numbers, everyone = range(len(frames[0])), range(len(frames))
    one_shot = all_scores(recognizer, faces, enrolled(faces, ONE_SHOT))
    print(f"one-shot rank-1: {rank_1(one_shot, [n for n in numbers if n not in ONE_SHOT])}")
    gallery, probes = enrolled(faces, FIVE_VIEWS), [n for n in numbers if n % 6 != NEUTRAL]
    scores = all_scores(recognizer, faces, gallery)
    print(f"five-view rank-1: {rank_1(scores, probes)}")
    print(f"the tail of everyone: {np.round(fitted_tail(strangers_scores(scores, everyone)), 3)}")

    # A face that cannot be judged is ranked, but never named.
    scores[[[bool(face and face.problem) for face in own] for own in faces]] = -np.inf
    without = [fitted_tail(strangers_scores(scores, {*everyone} - {person})) for person in everyone]
    for title, tails in (
        ("shipped (threshold fitted to these people)", [recognizer.calibration.real_tail] * len(frames)),
        ("leave one person out", without),
    ):
        report(title, recognizer, frames, gallery, scores, probes, tails)

    for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
        with open_source(SHARED_DATA / "scenes" / scene, SourceOptions(depth_unit_mm=unit_mm)) as source:
            print(
                scene, unit_mm, [[str(f.problem or "usable") for f in recognizer.analyze(x)] for x in source]
            )


if __name__ == "__main__":
    main()
