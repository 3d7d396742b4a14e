"""Pose and shape errors on rendered ICT people whom training never saw.

python -m tests.benchmarks.rendered.reconstruction
"""

from collections import defaultdict

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from recognition.deep.crop import crop_faces
from recognition.deep.detection import candidates_mm
from recognition.methods import load_recognizer
from recognition.models.parts import Part
from recognition.morphable.pen import PEN
from recognition.scoring.observations import CONDITIONS
from sensors.simulated.bodies.people import Person
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import EXPRESSIONS, FIRST_TEST_SEED, portrait
from tests.benchmarks.rendered.bench import ict_heads

PEOPLE = 166
INNER_FACE_MM = 60


def pen_error_mm(pen_mm, person):
    """RMS distance of the PEN image's inner face from the true neutral surface, after rigid alignment."""
    rows, columns = np.nonzero(pen_mm)
    plane = (
        (np.stack([columns, -rows], axis=1) + np.array([-1, 1]) * (PEN.size - 1) / 2)
        * PEN.width_mm
        / PEN.size
    )
    points = np.column_stack([plane, pen_mm[rows, columns] - PEN.floor_mm])[::3]
    nose = person.neutral_mm[person.heads.nose_vertex]
    points += nose - points[np.where(np.abs(points[:, 1]) < 20, points[:, 2], -np.inf).argmax()]
    points = points[np.linalg.norm(points - nose, axis=1) < INNER_FACE_MM]

    triangles = person.neutral_mm[person.heads.triangles].astype(float)
    triangles = triangles[np.linalg.norm(triangles.mean(1) - nose, axis=1) < INNER_FACE_MM + 25]
    tree, normals = KDTree(triangles.mean(1)), np.cross(*np.diff(triangles, axis=1).transpose(1, 0, 2))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    for _ in range(8):
        near = tree.query(points)[1]
        gap = np.einsum("nd,nd->n", triangles[near, 0] - points, normals[near])
        step = np.linalg.lstsq(np.hstack([np.cross(points, normals[near]), normals[near]]), gap)[0]
        points = Rotation.from_rotvec(step[:3]).apply(points) + step[3:]
    near, repeated = tree.query(points, 8)[1].ravel(), np.repeat(points, 8, axis=0)
    distances = np.linalg.norm(trimesh.triangles.closest_point(triangles[near], repeated) - repeated, axis=1)
    return float(np.sqrt(np.mean(distances.reshape(-1, 8).min(1) ** 2)))


def angle_deg(one, other):
    return float(np.degrees(Rotation.from_matrix(one.T @ other).magnitude()))


def net_n_alone(recognizer, frame):
    """The rotation in camera axes and the shape, at the detector's best candidate, without refinement."""
    crops = crop_faces(frame, candidates_mm(recognizer.reconstructor.runtime, frame)[:1])
    guess, beliefs = recognizer.reconstructor.regress(crops)
    return guess.in_camera(crops).rotation[0], beliefs.shape


def pen_of(recognizer, shape):
    """Of a shape (1, S) of the 3DMM, with no measured detail."""
    padded = np.pad(shape, ((0, 0), (0, recognizer.model.shape_modes - shape.shape[1])))
    neutral_mm, sites = recognizer.model.neutral_mm(padded), len(recognizer.scorer.sites)
    nothing = (np.zeros(size, np.float32) for size in (neutral_mm.shape, (1, 2, sites), (1, CONDITIONS)))
    return recognizer.reconstructor.runtime.run(Part.NORMALIZE, neutral_mm, *nothing)[0][0]


def errors(recognizer, heads, people, expressive):
    """Each figure for each person, on Azure Kinect at 0.7 m with yaw uniform to 60 degrees either way."""
    mean_face = pen_of(recognizer, np.zeros((1, recognizer.model.shape_modes), np.float32))
    figures = defaultdict(list)
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + people):
        person, rng = Person.random(heads, seed), np.random.default_rng([seed, expressive])
        angles = np.array([rng.uniform(-60, 60), 0, 0]) + rng.normal(0, 4, 3)
        expression = {str(rng.choice(EXPRESSIONS)): rng.uniform(0.4, 0.9)} if expressive else {}
        shot = portrait(person, SENSORS["azure-kinect"], rng, 700, tuple(angles), expression)
        faces = recognizer.analyze(shot.frame)
        figures["found"].append(len(faces) == 1)
        if faces:
            rotation, shape = net_n_alone(recognizer, shot.frame)
            figures["pose, degrees"].append(angle_deg(faces[0].reconstruction.rotation, shot.rotation))
            figures["PEN, mm"].append(pen_error_mm(faces[0].normalized_mm, person))
            figures["NetN pose, degrees"].append(angle_deg(rotation, shot.rotation))
            figures["NetN PEN, mm"].append(pen_error_mm(pen_of(recognizer, shape), person))
            figures["mean face, mm"].append(pen_error_mm(mean_face, person))
    return {name: np.array(values) for name, values in figures.items()}


def main():
    recognizer, heads = load_recognizer("deep", "cpu"), ict_heads()
    for expressive in (False, True):
        figures = errors(recognizer, heads, PEOPLE, expressive)
        print(f"{'expressions' if expressive else 'neutral'}: found {figures.pop('found').sum()}/{PEOPLE}")
        for name, values in figures.items():
            print(f"  {name}: median {np.median(values):.2f}, RMS {np.sqrt(np.mean(values**2)):.2f}")


if __name__ == "__main__":
    main()
