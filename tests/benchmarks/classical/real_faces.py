"""The classical method on the real frames of ../shared/data.

python -m tests.benchmarks.classical.real_faces [found|named|gate|others]...
"""

import math
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from recognition.classical.detection.nose_search import nose_candidates_mm
from recognition.classical.geometry.range_image import RangeImage, despeckled_mm
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.consistency import other_person
from recognition.gallery.gallery import Gallery
from recognition.models.bundle import SHIPPED
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.tracking.identifier import Identifier
from recognition.training.classical.thresholds import fitted, sittings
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
FRAMES, EXPRESSIVE = range(54), (3, 16, 36, 49)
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


def left_out():
    """For each person, the recognizer that the stage calibrates without them."""
    recipe = Recipe(SHIPPED.folder, Path(), ICT_MODEL, 0, None, 1, FACES, KINECT[1])
    model, rendered, real = sittings(recipe)
    for person in range(len(real)):
        compensation, calibration = fitted(model, rendered, real[:person] + real[person + 1 :])
        yield ClassicalRecognizer(calibration=calibration, compensation=compensation)


def named(shipped, frames):
    for title, recognizers in (("shipped", [shipped] * len(frames)), ("leave one person out", left_out())):
        tally = defaultdict(list)
        for person, recognizer in enumerate(recognizers):
            neutral = [{n: nearest(recognizer, own[n]) for n in FIVE_VIEWS} for own in frames]
            faces = [nearest(recognizer, frame) for frame in frames[person]]
            outcomes = identifications(recognizer, person, neutral, faces, frames[person])
            for what, hits in (*outcomes, *refusals(recognizer, person, neutral, faces)):
                tally[what].extend(hits)
        print(title, *(f"  {what}: {share(sum(hits), len(hits))}" for what, hits in tally.items()), sep="\n")


def identifications(recognizer, person, neutral, faces, frames):
    """Of one person's frames, with them enrolled and as a stranger."""
    judged = np.array([bool(face and not face.problem) for face in faces])
    for protocol, (views, probes) in PROTOCOLS.items():
        gallery = [np.array([o[v].embedding for v in views if o[v] and not o[v].problem]) for o in neutral]
        matcher, nobody = recognizer.matcher(gallery), np.full(len(gallery), -np.inf)
        scores = np.array([matcher.scores(face.evidence) if face else nobody for face in faces])
        right = (scores.argmax(axis=1) == person) & np.isfinite(scores[:, person])
        yield f"{protocol}, rank-1", right[probes]
        # A face that cannot be judged is ranked, but never named.
        scores[~judged] = -np.inf
        nine, eight, one = (recognizer.calibration.threshold(n, DEFAULT_STRANGER_RATE, 1) for n in (9, 8, 1))
        passed, theirs = scores.max(axis=1) >= nine, np.delete(scores, person, axis=1)
        yield f"{protocol}, named", (passed & right)[probes]
        yield f"{protocol}, named wrongly", (passed & ~right)[probes]
        yield f"{protocol}, strangers' frames named among 8", theirs.max(axis=1) >= eight
        yield f"{protocol}, strangers' frames named beside 1", (theirs >= one).ravel()
        rest = LoadedGallery({str(other): own for other, own in enumerate(gallery) if other != person})
        identifier = Identifier(recognizer, rest)
        visit = any(seen.name for frame in frames for seen in identifier.identify(frame).faces)
        yield f"{protocol}, strangers' visits named", [visit]


def refusals(recognizer, person, neutral, faces):
    own, later = neutral[person], neutral[person + 1 :]
    (frontal,) = ONE_SHOT
    enrollments = {
        "two people, a still of each": [(own[frontal], other[frontal]) for other in later],
        "two people, five views of each": [(*own.values(), *other.values()) for other in later],
        "one person's five views": [own.values()],
        "one person's neutral and expressive still": [(own[frontal], faces[n]) for n in EXPRESSIVE],
    }
    for what, each in enrollments.items():
        yield f"refused, {what}", [bool(other_person(recognizer, [*filter(None, views)])) for views in each]


def gate(recognizer, _):
    """The places that the search brings up in real rooms, at their own size and shrunk to a face's range."""
    margins = []
    for unit_mm in (1, 0.4):
        with open_source(SHARED_DATA / "scenes" / "no-face", SourceOptions(depth_unit_mm=unit_mm)) as rooms:
            for frame in rooms:
                z_mm = despeckled_mm(frame)
                for place_mm in nose_candidates_mm(z_mm, frame.intrinsics)[0]:
                    image = RangeImage.around(z_mm, frame.intrinsics, place_mm)
                    rows = [candidate.features for candidate in recognizer.locator.candidates(image)]
                    margins.append(
                        recognizer.classifier.gate.margins(np.array(rows)).max() if rows else np.nan
                    )
    print(f"places that pass the correlation: {share(np.isfinite(margins).sum(), len(margins))}")
    print(f"and the gate: {share(np.greater_equal(margins, 0).sum(), len(margins))}")


def others(recognizer, _):
    for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
        with open_source(SHARED_DATA / "scenes" / scene, SourceOptions(depth_unit_mm=unit_mm)) as source:
            print(
                scene, unit_mm, [[str(f.problem or "usable") for f in recognizer.analyze(x)] for x in source]
            )
    with open_source(SHARED_DATA / "other-sensors" / "structured-light-far" / "a") as source:
        first, *later = source
    gallery = Gallery()
    enroll_from_frames(recognizer, gallery, "a", [first]).save(gallery)
    identifier = Identifier(recognizer, gallery)
    video = [seen.name for frame in later for seen in identifier.identify(frame).faces]
    stills = [seen.name for frame in later for seen in Identifier(recognizer, gallery).identify(frame).faces]
    for how, names in (("video", video), ("stills", stills)):
        print(f"structured-light-far/a as {how}, from its first frame: {share(names.count('a'), len(later))}")


PARTS = {"found": found, "named": named, "gate": gate, "others": others}


def main(*parts):
    recognizer, frames = ClassicalRecognizer(), [frames_of(person) for person in people()]
    for part in parts or PARTS:
        PARTS[part](recognizer, frames)


if __name__ == "__main__":
    main(*sys.argv[1:])
