"""Accuracy on the real frames of ../shared/data, through the command line.

python -m tests.benchmarks.real_faces
"""

import csv
import math
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from recognition.deep.net_f import EMBEDDING_SIZE
from recognition.deep.pipeline import DeepRecognizer
from recognition.methods import METHODS
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.training.calibrate import mean_embedding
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


def protocols(recognizer, probed_people):
    """The probes of each protocol, for these people's frames."""
    probes = defaultdict(list)
    with tempfile.TemporaryDirectory() as name, patch.dict(METHODS, deep=lambda device: recognizer):
        one, five, others = (Path(name) / gallery for gallery in ("one", "five", "others"))
        enrolled(ONE_SHOT, one)
        enrolled(FIVE_VIEWS, five)
        for person in probed_people:
            rows = [row for row in labels() if row["person"] == person]
            probes["all"] += probed(rows, one)
            probes["five-view"] += probed([row for row in rows if number(row) % 6 != NEUTRAL], five)
            depthface("people", "remove", person, "--gallery", shutil.copy(five, others))
            probes["strangers"] += probed(rows, others)
    probes["one-shot"] = [(row, face) for row, face in probes["all"] if number(row) not in ONE_SHOT]
    return probes


def share(count, total):
    return f"{count}/{total} = {count / total:.1%}"


def report(title, probes, lone_threshold):
    print(title)
    for protocol in ("one-shot", "five-view"):
        total, found = (
            len(probes[protocol]),
            [(row["person"], face) for row, face in probes[protocol] if face],
        )
        scores = [(c["name"] == person, c["score"]) for person, face in found for c in face["candidates"]]
        genuine, impostor = (np.array([s for same, s in scores if same == kind]) for kind in (True, False))
        counts = {
            "rank-1": sum(face["candidates"][0]["name"] == person for person, face in found),
            "TAR at 1% FAR": (genuine > np.quantile(impostor, 0.99)).sum(),
            "TAR at 0.1% FAR": (genuine > np.quantile(impostor, 0.999)).sum(),
            "named rightly": sum(face["name"] == person for person, face in found),
            "named wrongly": sum(face["name"] not in (None, person) for person, face in found),
        }
        for name, count in counts.items():
            print(f"  {protocol} {name}: {share(count, total)}")
    total, strangers = len(probes["strangers"]), [face for _, face in probes["strangers"] if face]
    print(f"  strangers named, 8 enrolled: {share(sum(bool(face['name']) for face in strangers), total)}")
    passed = sum(c["score"] >= lone_threshold for face in strangers for c in face["candidates"])
    print(f"  strangers over the threshold, 1 enrolled: {share(passed, 8 * total)}")


def main():
    shipped = DeepRecognizer()
    plain = DeepRecognizer(real_offset=np.zeros(EMBEDDING_SIZE, np.float32))
    # The lowest threshold that any gallery has.
    lone_threshold = shipped.matcher([np.eye(1, EMBEDDING_SIZE)]).threshold(DEFAULT_STRANGER_RATE)

    probes = protocols(shipped, people())
    errors = nose_errors_px(probes["all"])
    print(f"found: {share(np.isfinite(errors).sum(), len(errors))}")
    print(f"nose within 6 px: {share((errors <= 6).sum(), len(errors))}, median {np.median(errors):.1f} px")
    report("shipped (calibrated on these people)", probes, lone_threshold)

    means = {person: mean_embedding(plain, FACES / person, KINECT[1]) for person in people()}
    probes = defaultdict(list)
    for person in means:
        offset = np.mean([mean for other, mean in means.items() if other != person], axis=0)
        for protocol, found in protocols(DeepRecognizer(real_offset=offset), [person]).items():
            probes[protocol] += found
    report("leave-one-person-out", probes, lone_threshold)
    report("uncalibrated", protocols(plain, people()), lone_threshold)

    with tempfile.TemporaryDirectory() as name:
        for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
            images = sorted((SHARED_DATA / "scenes" / scene).glob("*.png"))
            frames = identified(*images, "--depth-unit", unit_mm, "--gallery", Path(name) / "empty")
            print(scene, unit_mm, [[(f["nose"], f["status"]) for f in frame["faces"]] for frame in frames])


if __name__ == "__main__":
    main()
