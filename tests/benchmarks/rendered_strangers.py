"""How often rendered ICT people are named, and strangers, from single frames at default settings.

python -m tests.benchmarks.rendered_strangers [FIRST_SEED_OFFSET]
"""

import sys

import numpy as np

from recognition.deep.pipeline import DeepRecognizer
from recognition.recognizer import DEFAULT_STRANGER_RATE
from sensors.simulated.heads import HeadModel
from sensors.simulated.noise import SENSORS
from sensors.simulated.people import Person
from sensors.simulated.portraits import EXPRESSIONS, FIRST_TEST_SEED, portrait
from tests.conftest import SHARED_DATA
from tests.simulated_sitters import ENROLLMENT_POSES_DEG

PEOPLE, GALLERY_SIZES = 200, (1, 10, 50)
SETUPS = {"azure-kinect": 700, "d435": 500}


def embeddings(recognizer, heads, seed, camera):
    """Those of five enrollment views, and of a neutral and an expressive probe, where they can be judged."""
    rng, coefficients = np.random.default_rng([seed, 1]), Person.random(heads, seed).coefficients

    def embedded(angles_deg, expression):
        person, angles = Person.dressed(heads, coefficients, rng), tuple(rng.normal(angles_deg, 4))
        faces = recognizer.analyze(
            portrait(person, SENSORS[camera], rng, SETUPS[camera], angles, expression).frame
        )
        return [face.embedding for face in faces if face.problem is None]

    views = np.array([embedding for pose in ENROLLMENT_POSES_DEG for embedding in embedded(pose, {})])
    return views, embedded((0, 0, 0), {}) + embedded(
        (0, 0, 0), {str(rng.choice(EXPRESSIONS)): rng.uniform(0.4, 0.9)}
    )


def main(offset="0"):
    recognizer, heads = DeepRecognizer(), HeadModel.load(SHARED_DATA / "ict-face-model" / "model.npz")
    seeds = FIRST_TEST_SEED + int(offset) + np.arange(PEOPLE)
    for camera, distance_mm in SETUPS.items():
        views, probes = zip(*(embeddings(recognizer, heads, seed, camera) for seed in seeds), strict=True)
        for size in GALLERY_SIZES:
            right = wrong = strangers = 0
            for first in range(0, PEOPLE, size):
                matcher = recognizer.matcher(views[first : first + size])
                threshold = matcher.threshold(DEFAULT_STRANGER_RATE)
                for person, own in enumerate(probes):
                    for scores in map(matcher.compare, own):
                        if scores.max() >= threshold:
                            is_right, is_known = first + scores.argmax() == person, 0 <= person - first < size
                            right += is_right
                            wrong += is_known and not is_right
                            strangers += not is_known
            print(
                f"{camera} at {distance_mm} mm, {size} enrolled: named rightly {right / (2 * PEOPLE):.1%}, "
                f"wrongly {wrong}, strangers named {strangers / (2 * (PEOPLE - size) * PEOPLE / size):.2%}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
