"""The paper's experiment, Tables 1 and 2, on 61 rendered ICT people at scanner quality.

python -m tests.benchmarks.classical.paper [SEED]
"""

import math
import sys
from collections import Counter

import numpy as np
from scipy.spatial.transform import Rotation

from recognition.classical.detection.hypotheses import hypotheses
from recognition.methods import load_recognizer
from sensors.geometry.pose import head_rotation
from sensors.lens import Intrinsics
from sensors.simulated.cameras.camera import measure
from sensors.simulated.noise import Sensor
from sensors.simulated.portraits import EXPRESSIONS, Portrait, before_a_wall, window
from sensors.simulated.subjects import EXPRESSION_WEIGHTS, SMALL_POSE_DEG, Subject
from tests.benchmarks.rendered.bench import ict_heads

PEOPLE = 61
# A laser scanner: points 0.9 mm apart with 0.1 mm of noise, and half of the hair missing.
SCANNER = Sensor(
    "scanner", Intrinsics.centred(640, 640, 800), (0.1,) * 5, 0.5, 0.3, max_slope=8, hair_loss=0.5
)
DISTANCE_MM, UNIT_MM = 700.0, 0.1
PITCHES_DEG = {"look up": 35, "look down": -35}
MAX_ERROR_DEG = MAX_ERROR_MM = 5
# Per cent misaligned after curvature and PCA, misaligned after TrICP, and recognized.
PAPER = {
    "neutral1": (1.6, 0.0, None),
    "neutral2": (0.0, 0.0, 95.1),
    "random": (4.9, 1.6, 73.8),
    "laugh": (8.1, 1.6, 72.1),
    "smile": (6.5, 0.0, 90.2),
    "look up": (14.7, 13.1, 80.3),
    "look down": (4.9, 0.0, 88.5),
}


def scan(subject, condition):
    rng = subject.rng(f"scanned {condition}")
    units = {
        "smile": ["mouthSmile"],
        "laugh": ["mouthSmile", "jawOpen", "cheekSquint"],
        "random": [rng.choice(EXPRESSIONS), *rng.choice(subject.heads.expression_names, 2, replace=False)],
    }.get(condition, [])
    expression = {str(unit): rng.uniform(*EXPRESSION_WEIGHTS) for unit in units}
    angles_deg = tuple(rng.normal((0, PITCHES_DEG.get(condition, 0), 0), SMALL_POSE_DEG))
    nose_mm = np.array([0, 0, DISTANCE_MM])
    meshes = subject.dressed(rng).meshes(nose_mm, angles_deg, expression)
    scene = before_a_wall(meshes, window(SCANNER.lens, nose_mm, 200), DISTANCE_MM)
    return Portrait(
        measure(scene, SCANNER, rng, unit_mm=UNIT_MM), nose_mm, head_rotation(nose_mm, *angles_deg)
    )


def fault(shot, rotation, nose_mm):
    if math.dist(nose_mm, shot.nose_mm) > MAX_ERROR_MM:
        return "shifted"
    degrees = np.degrees(Rotation.from_matrix(shot.rotation.T @ rotation).magnitude())
    return f"{degrees:.1f} degrees" if degrees > MAX_ERROR_DEG else None


def by_the_paper(recognizer, shot, image):
    """What is wrong with the pose of the three landmarks whose patch correlates best, with no regression."""
    triples = hypotheses(image)
    best = recognizer.locator.correlated(image, triples, triples.rotations, triples.noses_mm)
    return fault(shot, *image.in_camera(best[0].rotation, best[0].nose_mm)) if best else "no face"


def examine(recognizer, shot):
    """The nearest face, and what is wrong with the paper's pose, our coarse one and the fine one."""
    faces = recognizer.find(shot.frame)
    if not faces:
        return None, "no face", "no face", "no face"
    face, found = min(faces.items(), key=lambda item: item[0].nose_mm[2])
    image = found.coarse.image
    coarse = image.in_camera(found.coarse.rotation, found.coarse.nose_mm)
    return face, by_the_paper(recognizer, shot, image), fault(shot, *coarse), fault(shot, *found.in_camera)


def main(seed="0"):
    recognizer = load_recognizer("hmm")
    subjects = [Subject(ict_heads(), int(seed), index) for index in range(PEOPLE)]
    print("per cent (the paper's): misaligned by its own steps, with regressions, after TrICP; recognized")
    for condition, (coarse, *later) in PAPER.items():
        faces, *faults = zip(*(examine(recognizer, scan(s, condition)) for s in subjects), strict=True)
        counts = [sum(map(bool, stage)) for stage in faults]
        if condition == "neutral1":
            enrolled = [index for index, face in enumerate(faces) if face]
            matcher = recognizer.matcher([faces[index].embedding[None] for index in enrolled])
        else:
            best = (face and enrolled[matcher.scores(face.evidence).argmax()] for face in faces)
            counts.append(sum(found == index for index, found in enumerate(best)))
        papers = coarse, coarse, *later
        cells = (f"{100 * n / PEOPLE:5.1f} ({paper:4.1f})" for n, paper in zip(counts, papers, strict=False))
        print(f"{condition:10}", *cells, dict(Counter(filter(None, faults[-1]))) or "", sep="  ")


if __name__ == "__main__":
    main(*sys.argv[1:])
