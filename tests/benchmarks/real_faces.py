"""Accuracy on the real frames of ../shared/data, through the command line.

python -m tests.benchmarks.real_faces
"""

import csv
import math
import tempfile
from pathlib import Path

import numpy as np

from tests.command_line import depthface, identified
from tests.conftest import SHARED_DATA

FACES = SHARED_DATA / "kinect2-faces"
KINECT = ("--intrinsics", 365)
ONE_SHOT, FIVE_VIEWS, NEUTRAL = (26,), (8, 20, 26, 32, 44), 2


def labels():
    with (FACES / "labels.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def identify_all(rows, views, folder):
    """Enroll these views of everyone; then the nearest face, or None, in each row's frame on its own."""
    gallery = ("--gallery", folder / f"{len(views)}-views")
    for person in sorted({row["person"] for row in rows}):
        depthface(
            "enroll", person, *(FACES / person / f"{view:02d}.png" for view in views), *KINECT, *gallery
        )
    frames = identified(*(FACES / row["file"] for row in rows), *KINECT, *gallery, "--top", 9)
    return [frame["faces"][0] if frame["faces"] else None for frame in frames]


def nose_errors_px(rows, faces):
    labelled = ((float(row["x8"]), float(row["y8"])) for row in rows)
    return np.array(
        [math.dist(f["nose"], at) if f else np.inf for f, at in zip(faces, labelled, strict=True)]
    )


def number(row):
    return int(Path(row["file"]).stem)


def report(title, probes):
    def share(count):
        return f"{count}/{len(probes)} = {count / len(probes):.1%}"

    found = [(row["person"], face) for row, face in probes if face]
    scores = [(c["name"] == person, c["score"]) for person, face in found for c in face["candidates"]]
    genuine, impostor = (np.array([s for same, s in scores if same == wanted]) for wanted in (True, False))
    print(f"{title}: rank-1 {share(sum(face['candidates'][0]['name'] == person for person, face in found))}")
    for far in (0.01, 0.001):
        print(f"  TAR at {far:.1%} FAR {share(int((genuine > np.quantile(impostor, 1 - far)).sum()))}")
    print(f"  named rightly {share(sum(face['name'] == person for person, face in found))}")
    print(f"  named wrongly {share(sum(face['name'] not in (None, person) for person, face in found))}")


def report_strangers(rows, folder):
    """Each person against the five views of all the others."""
    named, people = 0, sorted({row["person"] for row in rows})
    for person in people:
        gallery = folder / f"without-{person}"
        gallery.write_bytes((folder / "5-views").read_bytes())
        depthface("people", "remove", person, "--gallery", gallery)
        frames = identified(*sorted((FACES / person).glob("*.png")), *KINECT, "--gallery", gallery)
        named += sum(any(face["name"] for face in frame["faces"]) for frame in frames)
    print(f"strangers named, with {len(people) - 1} enrolled: {named}/{len(rows)} = {named / len(rows):.1%}")


def main():
    rows = labels()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        faces = identify_all(rows, ONE_SHOT, folder)
        errors = nose_errors_px(rows, faces)
        print(f"of {len(rows)}: found {np.isfinite(errors).sum()}, nose within 6 px {(errors <= 6).sum()}")
        print(f"nose error: median {np.median(errors):.1f} px, worst {errors.max():.1f} px")
        report("one-shot", [(r, f) for r, f in zip(rows, faces, strict=True) if number(r) not in ONE_SHOT])
        faces = identify_all(rows, FIVE_VIEWS, folder)
        report("five-view", [(r, f) for r, f in zip(rows, faces, strict=True) if number(r) % 6 != NEUTRAL])
        report_strangers(rows, folder)
        for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
            images = sorted((SHARED_DATA / "scenes" / scene).glob("*.png"))
            frames = identified(*images, "--depth-unit", unit_mm, "--gallery", folder / "empty")
            print(
                scene,
                f"at {unit_mm} mm:",
                [[(f["nose"], f["status"]) for f in frame["faces"]] for frame in frames],
            )


if __name__ == "__main__":
    main()
