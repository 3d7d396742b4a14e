"""How long a name stays when one real face is put in the very place of another that is settled.

python -m tests.benchmarks.real_swaps
"""

import itertools
from collections import Counter

import numpy as np

from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from tests.benchmarks.real_faces import FIVE_VIEWS, as_it_is, frames_of, gallery_of, people

STILLS, SUCCESSORS = (2, 14, 25, 27, 38), 3
LEAD_FRAMES, LATER_FRAMES, NOISE_MM = 8, 12, 0.8
SIDE = 200
LENS = Intrinsics.centred(SIDE, SIDE, 365)


def centred(frame, face, distance_mm, number, rng):
    """A still as one frame of a video, with the nose straight ahead at that distance."""
    column, row = np.rint(face.nose_px).astype(int)
    depth = np.pad(frame.depth, SIDE // 2)[row : row + SIDE, column : column + SIDE]
    moved = depth + rng.normal(distance_mm - face.nose_mm[2], NOISE_MM, depth.shape)
    return DepthFrame(np.rint(moved.clip(0) * (depth > 0)).astype(np.uint16), LENS, timestamp_s=number / 30)


def unlikeness(one, other):
    """In millimetres, of which a degree counts as five."""
    turn_deg = abs(one.pose.yaw_deg - other.pose.yaw_deg) + abs(one.pose.pitch_deg - other.pose.pitch_deg)
    return abs(one.nose_mm[2] - other.nose_mm[2]) + 5 * turn_deg


def main():
    recognizer, rng, tally = load_recognizer("deep", "cpu"), np.random.default_rng(0), Counter()
    identifier = Identifier(recognizer, gallery_of(recognizer, FIVE_VIEWS, as_it_is))
    frames = {name: frames_of(name) for name in people()}
    for still in STILLS:
        seen = {name: (own[still], recognizer.analyze(own[still])[0]) for name, own in frames.items()}
        for name, (_, face) in seen.items():
            likest = sorted(seen, key=lambda other, face=face: unlikeness(seen[other][1], face))
            for successor in likest[1 : 1 + SUCCESSORS]:
                identifier.reset()
                named = [
                    any(one.name == name for one in identifier.identify(frame).faces)
                    for number, who in enumerate([name] * LEAD_FRAMES + [successor] * LATER_FRAMES)
                    for frame in [centred(*seen[who], face.nose_mm[2], number, rng)]
                ]
                if named[LEAD_FRAMES - 1]:
                    tally[sum(itertools.takewhile(bool, named[LEAD_FRAMES:]))] += 1
    for count, swaps in sorted(tally.items()):
        print(f"the name stayed for {count} frames in {swaps} of {tally.total()} swaps")


if __name__ == "__main__":
    main()
