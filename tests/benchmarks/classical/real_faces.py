"""The classical method on the real frames of ../shared/data.

python -m tests.benchmarks.classical.real_faces [found|named|others]...
"""

import math
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from recognition.classical.pipeline import ClassicalRecognizer
from recognition.enrollment.consistency import other_person
from recognition.models.bundle import SHIPPED
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.tracking.identifier import Identifier
from recognition.training.classical.thresholds import ThresholdTraining, calibrated, measured
from recognition.training.data.sittings import miscalibrated
from recognition.training.recipe import Recipe
from sensors.opening import SourceOptions, open_source
from tests.benchmarks.real_faces import (
    FACES,
    FIVE_VIEWS,
    KINECT,
    NEUTRAL,
    ONE_SHOT,
    frames_of,
    labels,
    people,
    share,
)
from tests.benchmarks.rendered.bench import ICT_MODEL, LoadedGallery
from tests.conftest import SHARED_DATA

NOSE, EYES = 8, (range(4), range(4, 8))
SOCKET_SIGMAS_MM = (15, 11)
FRAMES = range(54)
# The enrolled frames, and the probes.
PROTOCOLS = {
    "one-shot": (ONE_SHOT, [n for n in FRAMES if n not in ONE_SHOT]),
    "five-view": (FIVE_VIEWS, [n for n in FRAMES if n % 6 != NEUTRAL]),
}


def landmark_px(row, *numbers):
    return np.mean([(float(row[f"x{n}"]), float(row[f"y{n}"])) for n in numbers], axis=0)


def shallower(frame, row):
    """With the eye sockets filled in by 4 mm."""
    pixels, depth = np.indices(frame.depth.shape)[::-1].transpose(1, 2, 0), frame.depth.astype(float)
    for eye in EYES:
        offsets_mm = (pixels - landmark_px(row, *eye)) * depth[..., None] / frame.intrinsics.fx
        depth -= 4 * np.exp(-np.square(offsets_mm / SOCKET_SIGMAS_MM).sum(axis=2) / 2) * (depth > 0)
    return replace(frame, depth=depth.round().astype(np.uint16))


CHANGES = {
    "as they are": lambda frame, row: frame,
    "sockets 4 mm shallower": shallower,
    "mirrored": lambda frame, row: replace(frame, depth=frame.depth[:, ::-1]),
    "focal length 10% short": lambda frame, row: miscalibrated(frame, 0.9, 1),
    "focal length 10% long": lambda frame, row: miscalibrated(frame, 1.1, 1),
}


def nearest(recognizer, frame):
    return next(iter(recognizer.analyze(frame)), None)


def found(recognizer, frames):
    """A face counts if its nose is within 4 pixels of the label."""
    for title, change in CHANGES.items():
        hits = []
        for frame, row in zip((frame for own in frames for frame in own), labels(), strict=True):
            face, (x, y) = nearest(recognizer, change(frame, row)), landmark_px(row, NOSE)
            x = frame.intrinsics.width - 1 - x if title == "mirrored" else x
            hits.append(bool(face) and math.dist(face.nose_px, (x, y)) <= 4)
        worst = np.reshape(hits, (len(frames), -1)).mean(axis=1).min()
        print(f"found, {title}: {share(sum(hits), len(hits))}; worst person {worst:.1%}", flush=True)


def left_out(recognizer):
    """For each person, the calibration that the stage makes without them."""
    recipe, training = (
        Recipe(SHIPPED.folder, Path(), ICT_MODEL, 0, None, 1, FACES, KINECT[1]),
        ThresholdTraining(),
    )
    rendered, real, signatures = measured(recipe, training)
    return [
        replace(calibrated(rendered, real.without(n), training), **signatures) for n in range(real.people)
    ]


def named(recognizer, frames):
    faces = [[nearest(recognizer, frame) for frame in own] for own in frames]
    shipped = recognizer.calibration
    calibrations = {"shipped": [shipped] * len(frames), "leave one person out": left_out(recognizer)}
    for protocol, (views, probes) in PROTOCOLS.items():
        gallery = [np.array([o[v].embedding for v in views if o[v] and not o[v].problem]) for o in faces]
        matcher, nobody = recognizer.matcher(gallery), np.full(len(gallery), -np.inf)
        alike = np.array([[matcher.similarities(f.embedding) if f else nobody for f in own] for own in faces])
        right = (alike.argmax(axis=2) == np.arange(len(faces))[:, None]) & np.isfinite(alike[..., 0])
        print(f"{protocol}, rank-1: {share(right[:, probes].sum(), right[:, probes].size)}")
        # A face that cannot be judged is ranked, but never named.
        alike[[[bool(face and face.problem) for face in own] for own in faces]] = -np.inf
        for title, each in calibrations.items():
            tally = sum(
                outcomes(recognizer, calibration, person, gallery, alike[person], probes, frames[person])
                for person, calibration in enumerate(each)
            )
            print(
                f"  {title}: named {share(tally[0], len(faces) * len(probes))}, wrongly {tally[1]};", end=""
            )
            print(
                " as strangers, frames among 8: {}, beside 1: {}, visits: {}".format(*tally[2:]), flush=True
            )
        recognizer.calibration = shipped
    stills = [own[ONE_SHOT[0]] for own in faces]
    two = [bool(other_person(recognizer, pair)) for pair in combinations(stills, 2)]
    one = [bool(other_person(recognizer, [own[v] for v in FIVE_VIEWS if own[v]])) for own in faces]
    pairs = [(own[ONE_SHOT[0]], own[n]) for own in faces for n in (3, 16, 36, 49) if own[n]]
    apart = [bool(other_person(recognizer, pair)) for pair in pairs]
    print(f"refused: two people {share(sum(two), len(two))}; one person's five views {sum(one)};", end="")
    print(f" one person's neutral and expressive stills {share(sum(apart), len(apart))}")


def outcomes(recognizer, calibration, person, gallery, similarities, probes, frames):
    """One person's frames named rightly and wrongly; as a stranger's among eight, beside one, in a visit."""
    scores = calibration.log_likelihood_ratios(similarities, np.array([*map(len, gallery)]), 1)
    nine, eight, one = (calibration.threshold(count, DEFAULT_STRANGER_RATE, 1) for count in (9, 8, 1))
    names = scores[probes].argmax(axis=1)[scores[probes].max(axis=1) >= nine]
    theirs = np.delete(scores, person, axis=1)
    recognizer.calibration = calibration
    others = LoadedGallery({str(other): views for other, views in enumerate(gallery) if other != person})
    identifier = Identifier(recognizer, others)
    visit = any(seen.name for frame in frames for seen in identifier.identify(frame).faces)
    hits = names == person, names != person, theirs.max(axis=1) >= eight, theirs >= one, visit
    return np.array([*map(np.sum, hits)])


def others(recognizer, _):
    for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
        with open_source(SHARED_DATA / "scenes" / scene, SourceOptions(depth_unit_mm=unit_mm)) as source:
            print(
                scene, unit_mm, [[str(f.problem or "usable") for f in recognizer.analyze(x)] for x in source]
            )
    with open_source(SHARED_DATA / "other-sensors" / "structured-light-far" / "a") as source:
        first, *later = source
    identifier = Identifier(recognizer, LoadedGallery({"a": nearest(recognizer, first).embedding[None]}))
    names = [seen.name for frame in later for seen in identifier.identify(frame).faces]
    print(
        f"structured-light-far/a as video, enrolled on its first frame: {share(names.count('a'), len(later))}"
    )


PARTS = {"found": found, "named": named, "others": others}


def main(*parts):
    recognizer, frames = ClassicalRecognizer(), [frames_of(person) for person in people()]
    for part in parts or PARTS:
        PARTS[part](recognizer, frames)


if __name__ == "__main__":
    main(*sys.argv[1:])
