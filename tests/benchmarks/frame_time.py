"""The time from a 640x576 frame in memory to a name, over a moving sequence with 17 people enrolled.

python -m tests.benchmarks.frame_time [DEVICE]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from recognition.enrollment import enroll_from_frames
from recognition.gallery import Gallery
from recognition.identifier import Identifier
from recognition.methods import load_recognizer
from sensors.simulated.noise import SENSORS
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitting

ENROLLED, FRAMES, WARM_UP = 17, 300, 10
CAMERA, NOSE_MM = SENSORS["azure-kinect"], (30, -20, 700)


def main(device="auto"):
    recognizer = load_recognizer(device=device)
    poses = [(25 * np.sin(index / 20), 10 * np.sin(index / 13), 0) for index in range(FRAMES)]
    frames = sitting(0, CAMERA, NOSE_MM, poses)
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder) / "gallery")
        for index in range(ENROLLED):
            views = sitting(index, CAMERA, NOSE_MM, ENROLLMENT_POSES_DEG)
            enroll_from_frames(recognizer, gallery, str(index), views).save(gallery)
        identifier = Identifier(recognizer, gallery)
        for kind in ("cold", "tracked"):
            results = []
            for frame in frames:
                if kind == "cold":
                    identifier.reset()
                results.append(identifier.identify(frame))
            median, worst = np.percentile([result.ms for result in results[WARM_UP:]], (50, 99))
            named = sum([face.name for face in result.faces] == ["0"] for result in results)
            print(
                f"{kind} on {recognizer.device_name}: median {median:.1f} ms, "
                f"99th percentile {worst:.1f} ms; named in {named}/{FRAMES} frames"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
