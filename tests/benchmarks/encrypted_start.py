"""What encryption adds to a start: opening a gallery of 1,000 people until it can name them, in CPU time.

python -m tests.benchmarks.encrypted_start
"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from app.api import Gallery, Identifier
from tests.benchmarks.speed.bench import Bench

PEOPLE, VIEWS, RUNS, PASSPHRASE = 1000, 10, 3, "open sesame"


def start_s(recognizer, path):
    started_s = time.process_time()
    Identifier(recognizer, Gallery(path, PASSPHRASE))
    return time.process_time() - started_s


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench("deep", "cpu", PEOPLE, VIEWS, time.process_time, Path(folder))
        plain, encrypted = bench.crowd.path, shutil.copy(bench.crowd.path, Path(folder, "encrypted"))
        Gallery(encrypted).encrypt(PASSPHRASE)
        print(f"{PEOPLE:,} people with {VIEWS} views each, {plain.stat().st_size / 1e6:.0f} MB")
        for kind, path in (("plain", plain), ("encrypted", encrypted)):
            print(f"{kind}: {statistics.median(start_s(bench.recognizer, path) for _ in range(RUNS)):.2f} s")
