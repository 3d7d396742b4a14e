"""Both `evaluate --dataset` protocols with both methods, on rendered people in the databases' own layouts.

python -m tests.benchmarks.research.protocols [--people N]
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2

from recognition.methods import METHODS
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.noise import SENSORS
from sensors.simulated.subjects import Subject
from tests.benchmarks.rendered.bench import ICT_MODEL
from tests.command_line import depthface
from tests.scan_files import WRITERS, Grid

# Each clip's condition, and how many frames it has.
CLIPS = {"NU_1": ("neutral", 2), "FE_1": ("expression", 4), "PS_1": ("yaw", 2), "OC_1": ("covered", 1)}
# Each scan's pitch and expression.
SCANS = {
    "frontal1": (0, {}),
    "frontal2": (0, {}),
    "arriba": (35, {}),
    "abajo": (-35, {}),
    "sonrisa": (0, {"mouthSmile": 0.6}),
    "risa": (0, {"mouthSmile": 0.9, "jawOpen": 0.4}),
    "gesto": (0, {"mouthPucker": 0.8, "browDown": 0.6}),
}


def lock3dface(root, subject):
    for clip, (condition, frames) in CLIPS.items():
        folder = root / "depth" / f"{subject.index + 1:03d}_Kinect_{clip}DEPTH"
        folder.mkdir(parents=True)
        for take in range(frames):
            frame = subject.sit(SENSORS["kinect-v2"], 650, condition, take, whole_image=True).frame
            cv2.imwrite(str(folder / f"{take + 1:02d}.png"), frame.depth)


def gavabdb(root, subject):
    root.mkdir(exist_ok=True)
    for kind, (pitch_deg, expression) in SCANS.items():
        rng = subject.rng(kind)
        angles_deg = rng.normal((0, pitch_deg, 0), 4)
        grid = Grid.scanned(subject.dressed(rng), rng, False, angles_deg, expression)
        WRITERS["one.wrl"](grid, root / f"cara{subject.index + 1}_{kind}.wrl")


@click.command(help=__doc__)
@click.option("--people", default=5, show_default=True)
@click.option("--seed", default=183, show_default=True)
def main(people, seed):
    heads = HeadModel.load(ICT_MODEL)
    with TemporaryDirectory() as folder:
        for write in (lock3dface, gavabdb):
            root = Path(folder, write.__name__)
            for index in range(people):
                write(root, Subject(heads, seed, index))
            for method in METHODS:
                options = "--dataset", write.__name__, "--method", method, "--device", "cpu", "--force"
                shown = depthface("evaluate", root, *options, "-o", Path(folder, "out")).stdout
                print(f"{write.__name__}, {method}\n{shown}", flush=True)


if __name__ == "__main__":
    main()
