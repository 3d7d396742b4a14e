"""The classical method on rendered ICT people: strangers' visits, and what strangers share with the enrolled.

python -m tests.benchmarks.classical.rendered [visits|shared]...
"""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tests.benchmarks.rendered import naming
from tests.benchmarks.rendered.bench import FIRST_STRANGER, Bench, Options
from tests.benchmarks.rendered.conditions import D435, KINECT, Condition

SEED, SIZE, VISIT_FPS = 3, 0.15, 0.6
ENROLLED, VISITORS = 25, 100
SHARED = (
    replace(KINECT, cover="beard", same_cover=True),
    replace(KINECT, cover="fringe over an eye", same_cover=True),
    replace(KINECT, focal=0.8),
    replace(KINECT, unit=0.8),
)


def visits(bench):
    for setup in (KINECT, D435):
        gallery, strangers = (
            bench.gallery(setup, ENROLLED, 5),
            range(FIRST_STRANGER, FIRST_STRANGER + VISITORS),
        )
        tally = sum(bench.run(naming._visits, strangers, gallery, setup), Counter())
        print(f"  visits on {setup}\n    {naming._strangers(tally, VISITORS)}", flush=True)


def shared(bench):
    stills = (Condition(setup, setup) for setup in (KINECT, D435, *SHARED))
    naming._report(bench, [*stills, Condition(D435, replace(D435, distance_mm=700, seconds=0.5))])


PARTS = {"visits": visits, "shared": shared}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(1) as pool:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Bench(Options("hmm", SEED, SIZE, Path(work), 1, VISIT_FPS, None), pool))
