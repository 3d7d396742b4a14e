"""Accuracy on the real frames of ../shared/data.

python -m tests.benchmarks.real_faces
"""

import csv
import itertools
import math
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from recognition.deep.pipeline import DeepRecognizer
from recognition.deep.scoring import DeepMatcher
from recognition.evaluation.metrics import LABELS, metrics_of
from recognition.evaluation.trials import TrialRunner
from recognition.gallery.gallery import Gallery
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.scoring.face_statistics import RenderedFaces
from recognition.threads import use_one_thread
from recognition.tracking.identifier import Identifier
from recognition.training.deep.calibration import real_faces
from sensors.opening import SourceOptions, open_source
from tests.benchmarks.rendered.bench import LoadedGallery
from tests.command_line import depthface, identified
from tests.conftest import SHARED_DATA

FACES = SHARED_DATA / "kinect2-faces"
KINECT = ("--intrinsics", "365")
ONE_SHOT, FIVE_VIEWS, NEUTRAL = (26,), (8, 20, 26, 32, 44), 2


def labels():
    with (FACES / "labels.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def people():
    return sorted({row["person"] for row in labels()})


def number(row):
    return int(Path(row["file"]).stem)


def enrolled(views, gallery):
    for person in people():
        images = (FACES / person / f"{view:02d}.png" for view in views)
        depthface("enroll", person, *images, *KINECT, "--gallery", gallery)
    return gallery


def probed(rows, gallery):
    """Each row with the nearest face in its frame, or None. Every frame stands on its own."""
    frames = identified(*(FACES / row["file"] for row in rows), *KINECT, "--gallery", gallery, "--top", 9)
    return [(row, next(iter(frame["faces"]), None)) for row, frame in zip(rows, frames, strict=True)]


def nose_errors_px(probes):
    return np.array(
        [math.dist(f["nose"], (float(r["x8"]), float(r["y8"]))) if f else np.inf for r, f in probes]
    )


def frames_of(person):
    with open_source(FACES / person, SourceOptions(KINECT[1])) as source:
        return list(source)


def share(count, total):
    return f"{count}/{total} = {count / total:.1%}"


def report(title, recognizer_for, one, five):
    """Every protocol. `recognizer_for(person)` judges that person's frames against the two galleries."""
    trials, visits = defaultdict(list), []
    for person in people():
        recognizer, frames = recognizer_for(person), frames_of(person)
        one_shot, five_view = TrialRunner(recognizer, one), TrialRunner(recognizer, five)
        for index, frame in enumerate(frames):
            trials["strangers"].append(five_view.trial(person, "", frame))
            if index % 6 != NEUTRAL:
                trials["five-view"].append(trials["strangers"][-1])
            if index not in ONE_SHOT:
                trials["one-shot"].append(one_shot.trial(person, "", frame))
        others = {name: views for name, views in five.embeddings(recognizer).items() if name != person}
        identifier = Identifier(recognizer, LoadedGallery(others))
        visits.append(any(seen.name for frame in frames for seen in identifier.identify(frame).faces))

    print(title)
    keys = ("rank_1", "tar_at_far_0.01", "tar_at_far_0.001", "named_rightly", "named_wrongly")
    for protocol, its_keys in (
        ("one-shot", keys),
        ("five-view", keys),
        ("strangers", ("strangers_named", "strangers_named_one_enrolled")),
    ):
        rates = metrics_of(trials[protocol]).rates
        for key in its_keys:
            print(f"  {protocol}, {LABELS[key]}: {rates[key]}")
    print(f"  strangers' folders named as visits: {share(sum(visits), len(visits))}")


def report_unseen_pairs(embeddings, rendered):
    """Leaving one person out still calibrates on the enrolled. Here neither they nor the stranger count."""
    own, strangers = [], []
    expressive = [index for index in range(54) if index % 6 != NEUTRAL]
    for pair in itertools.combinations(embeddings, 2):
        rest = [frames for person, frames in embeddings.items() if person not in pair]
        spaces = rendered.spaces(real_faces(rest, rendered))
        for host, stranger in (pair, pair[::-1]):
            matcher = DeepMatcher(spaces, [embeddings[host][[*FIVE_VIEWS]]])
            threshold = matcher.threshold(DEFAULT_STRANGER_RATE, looks=1)
            own.extend(matcher.compare(embeddings[host][expressive])[:, 0] >= threshold)
            strangers.extend(matcher.compare(embeddings[stranger])[:, 0] >= threshold)
    print("leave two out, one of them enrolled from five views")
    print(f"  the enrolled one over the threshold: {share(sum(own), len(own))}")
    print(f"  the other over the threshold: {share(sum(strangers), len(strangers))}")


def main():
    use_one_thread()
    rendered, shipped = RenderedFaces.load(SHIPPED.path(Part.RENDERED_FACES)), DeepRecognizer()
    faces = {person: [shipped.analyze(frame)[0] for frame in frames_of(person)] for person in people()}
    embeddings = {person: np.array([face.embedding for face in seen]) for person, seen in faces.items()}

    def calibrated_without(person):
        usable = (embeddings[p][[face.problem is None for face in faces[p]]] for p in faces if p != person)
        return DeepRecognizer(real=real_faces(list(usable), rendered))

    with tempfile.TemporaryDirectory() as name:
        one, five = enrolled(ONE_SHOT, Path(name) / "one"), enrolled(FIVE_VIEWS, Path(name) / "five")
        errors = nose_errors_px(probed(labels(), one))
        print(f"found: {share(np.isfinite(errors).sum(), len(errors))}")
        print(f"nose within 6 px: {share((errors <= 6).sum(), len(errors))}, median {np.median(errors):.1f}")
        galleries, plain = (Gallery(one), Gallery(five)), DeepRecognizer(real=rendered.uncalibrated())
        report("shipped (calibrated on these people)", lambda person: shipped, *galleries)
        report("leave one person out", calibrated_without, *galleries)
        report("uncalibrated", lambda person: plain, *galleries)
    report_unseen_pairs(embeddings, rendered)

    with tempfile.TemporaryDirectory() as name:
        for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
            images = sorted((SHARED_DATA / "scenes" / scene).glob("*.png"))
            frames = identified(*images, "--depth-unit", unit_mm, "--gallery", Path(name) / "empty")
            print(scene, unit_mm, [[(f["nose"], f["status"]) for f in frame["faces"]] for frame in frames])


if __name__ == "__main__":
    main()
