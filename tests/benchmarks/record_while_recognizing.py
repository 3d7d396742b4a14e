"""Records 848x480 at 30 fps from the RealSense SDK's software device while naming the newest frame.

    python -m tests.benchmarks.record_while_recognizing [--seconds 300] [--format mkv|folder]

The software device shares the same cores. Exits with 1 if a frame was lost or changed.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.api import Gallery, Identifier, enroll_from_frames, load_recognizer, open_source
from sensors.driver import Driver
from sensors.simulated.noise import SENSORS
from tests.sensors.rig import Rig
from tests.sensors.samples import index_of, wait_until
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitting

LOOP_FRAMES = 60
D435, NOSE_MM = SENSORS["d435"], (0.0, 0.0, 500.0)


def numbered_loop():
    """A slowly turning head. Each frame carries its index, so that a gap shows on replay."""
    yaws_deg = 15 * np.sin(np.linspace(0, 2 * np.pi, LOOP_FRAMES, endpoint=False))
    frames = sitting(0, D435, NOSE_MM, [(yaw, 0, 0) for yaw in yaws_deg])
    depths = np.stack([frame.depth for frame in frames])
    depths[:, 0, 0] = 500 + np.arange(LOOP_FRAMES)
    return [replace(frame, depth=depth) for frame, depth in zip(frames, depths, strict=True)]


def record_and_recognize(identifier, path, seconds):
    labels = []
    with closing(Driver(lambda: open_source("realsense"))) as driver:
        last = wait_until(lambda: driver.newest_frame)
        identifier.identify(last)
        driver.start_recording(path)
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            last = wait_until(lambda last=last: driver.newest_frame is not last and driver.newest_frame)
            labels.append([seen.label for seen in identifier.identify(last).faces])
        return driver.stop_recording(), labels


def replay(path, sent):
    """How many frames there are, how many gaps lie between them, and how many differ from what was sent."""
    indices, changed = [], 0
    for frame in open_source(path):
        indices.append(index_of(frame))
        changed += not np.array_equal(frame.depth, sent[indices[-1]].depth)
    return len(indices), np.count_nonzero(np.diff(indices) % LOOP_FRAMES != 1), changed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--format", choices=("mkv", "folder"), default="mkv")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rig, sent = Rig(scratch), numbered_loop()
        rig.plug_in("realsense", sent)
        os.environ.update(rig.environment())
        recognizer, gallery = load_recognizer(device="cpu"), Gallery(Path(scratch, "gallery"))
        enroll_from_frames(recognizer, gallery, "A", sitting(0, D435, NOSE_MM, ENROLLMENT_POSES_DEG)).save(
            gallery
        )
        path = Path(scratch, "take", "take.mkv" if options.format == "mkv" else "")
        status, labels = record_and_recognize(Identifier(recognizer, gallery), path, options.seconds)
        size_mb = sum(file.stat().st_size for file in Path(scratch, "take").iterdir()) / 1e6
        count, gaps, changed = replay(path, sent)
    print(
        f"Recorded {status.kept} frames in {status.duration_s:.1f} s, dropped {status.dropped} {status.error}"
    )
    print(f"Replayed {count} frames with {gaps} gaps and {changed} changed")
    print(f"Size: {size_mb:.0f} MB, {60 * size_mb / status.duration_s:.0f} MB a minute")
    print(f"Recognized {len(labels) / options.seconds:.1f} frames a second, {labels.count(['A'])} named")
    sys.exit(bool(status.dropped or status.error or gaps or changed or count != status.kept))


if __name__ == "__main__":
    main()
