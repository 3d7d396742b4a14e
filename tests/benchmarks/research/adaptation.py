"""What `depthface train` gains, on a simulated camera that training never saw and on the real people.

    python -m tests.benchmarks.research.adaptation [simulated] [real]

The camera is a Kinect v2 with three more faults: its depth wiggles with distance as time of flight does,
light that bounces fills the hollows of a face, and every frame has bands of its own along the rows.
"""

import json
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np

from app.api import load_recognizer
from recognition.threads import one_thread
from sensors.files.calibration import SIDECAR_NAME, Calibration
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.noise import SENSORS
from sensors.simulated.subjects import TAKES, Subject
from tests.benchmarks.rendered.bench import ICT_MODEL
from tests.conftest import SHARED_DATA

WIGGLE_MM, WIGGLE_PERIOD_MM = 2.5, 150.0
FILLED_SHARE, FILLED_OVER_PX = 0.25, 5.0
BANDS_MM, BAND_PERIOD_PX = 2.0, 14.0
DISTANCES_MM = (600, 850)
SHOTS = [(kind, take) for kind in ("enroll", "neutral", "expression") for take in range(TAKES[kind])]


def odd_frame(subject, kind, take):
    rng = subject.rng(f"odd camera {kind} {take}")
    frame = subject.sit(SENSORS["kinect-v2"], round(rng.uniform(*DISTANCES_MM)), kind, take).frame
    z_mm = frame.millimetres()
    near = ((z_mm > 0) & (z_mm < 1200)).astype(np.float32)
    total, share = (cv2.GaussianBlur(image, (0, 0), FILLED_OVER_PX) for image in (z_mm * near, near))
    z_mm += FILLED_SHARE * near * (total / (share + 1e-6) - z_mm).clip(-10, 0)
    z_mm += WIGGLE_MM * np.sin(2 * np.pi * z_mm / WIGGLE_PERIOD_MM)
    z_mm += BANDS_MM * np.sin(2 * np.pi * (np.arange(len(z_mm))[:, None] / BAND_PERIOD_PX + rng.random()))
    return replace(frame, depth=np.where(frame.depth > 0, z_mm.round(), 0).astype(np.uint16))


def write_people(root, subjects, shots=SHOTS):
    for subject in subjects:
        (root / subject.name).mkdir(parents=True)
        lenses = {}
        for kind, take in shots:
            frame, name = odd_frame(subject, kind, take), f"{kind}-{take}.png"
            cv2.imwrite(str(root / subject.name / name), frame.depth)
            lenses[name] = Calibration.of(frame).to_json()
        (root / subject.name / SIDECAR_NAME).write_text(json.dumps(lenses[name] | {"images": lenses}))


def train(people, models, *options):
    before, start_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    command = [sys.executable, "-m", "app", "train", "--people", people, "-o", models, "--device", "cpu"]
    subprocess.run([*command, *options], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"train took {time.monotonic() - start_s:.0f} s, of which {cpu_s:.0f} s on a core", flush=True)


def named(recognizer, enrolled, probes, strangers):
    """Each of the first two has a list of frames for each person."""

    def faces(frames):
        return [face for frame in frames for face in recognizer.analyze(frame)[:1] if face.problem is None]

    gallery = {row: seen for row, frames in enumerate(enrolled) if (seen := faces(frames))}
    rows = list(gallery)
    matcher = recognizer.matcher([np.array([face.embedding for face in seen]) for seen in gallery.values()])

    def names(frames):
        scores = [matcher.scores(face.evidence) for face in faces(frames)]
        return [rows[one.argmax()] for one in scores if one.max() >= matcher.threshold(0.01, attempts=1)]

    given, count = [names(frames) for frames in probes], sum(map(len, probes))
    right = sum(own.count(row) for row, own in enumerate(given))
    return (
        f"missed {count - right} of {count}, {sum(map(len, given)) - right} of them by a wrong name; "
        f"strangers named {len(names(strangers))} of {len(strangers)}"
    )


def simulated(work, seed):
    heads = HeadModel.load(ICT_MODEL)
    subjects = [Subject(heads, seed, index) for index in range(220)]
    write_people(work / "people", subjects[:20])
    train(work / "people", work / "simulated")
    shots = [("neutral", 0), ("neutral", 1), ("expression", 0), ("expression", 2)]
    enrolled = [[odd_frame(subject, "enroll", take) for take in range(5)] for subject in subjects[20:120]]
    probes = [[odd_frame(subject, *shot) for shot in shots] for subject in subjects[20:120]]
    strangers = [odd_frame(subject, *shot) for subject in subjects[120:] for shot in shots]
    for title, models in (("shipped", None), ("adapted", work / "simulated")):
        print(f"{title}: {named(load_recognizer('deep', 'cpu', models), enrolled, probes, strangers)}")


def real(work, seed):
    train(SHARED_DATA / "kinect2-faces", work / "real", "--intrinsics", "365")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["simulated", "real"]))
@click.option("--seed", default=184, show_default=True)
@one_thread()
def main(parts, seed):
    with TemporaryDirectory() as work:
        for part in (simulated, real):
            if part.__name__ in parts or not parts:
                part(Path(work), seed)


if __name__ == "__main__":
    main()
