"""Export, import and removal on a large gallery under a memory cap, while an identification runs on it.

    python -m tests.benchmarks.large_gallery

Linux only. The default size needs 20 GB in the temporary folder, which is freed at the end.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from recognition.gallery import rows
from recognition.gallery.database import GalleryFile
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from tests.benchmarks.speed.bench import Bench
from tests.benchmarks.speed.clips import stills

FPS = 10
# Sorts first, among the people in view, whose pixels are not copied into the made-up crowd.
LEAVER = "0, who is removed"
CAPPED_COMMAND = """
import re, resource, sys
import app.cli, recognition.gallery.gallery

def status(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024

own = status("VmRSS")
resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + 10**9,) * 2)
try:
    app.cli.main(sys.argv[1:])
finally:
    print(f"  peak memory beyond the program's own: {(status('VmHWM') - own) / 1e6:.0f} MB", file=sys.stderr)
"""


class Padded:
    """Stores embeddings of at least a given size, to measure a wider model than the recognizer's own."""

    def __init__(self, recognizer, size):
        self._recognizer, self._size = recognizer, size
        self._own_size = recognizer.analyze(stills(0)[0])[0].embedding.size

    def __getattr__(self, name):
        return getattr(self._recognizer, name)

    def matcher(self, people):
        return self._recognizer.matcher([views[:, : self._own_size] for views in people])

    def pad_all(self, gallery):
        def padded(blob):
            return rows.pack_vector(np.resize(rows.unpack(blob), max(self._size, self._own_size)))

        with GalleryFile(gallery.path).writing() as database:
            database.create_function("padded", 1, padded)
            database.execute("UPDATE embeddings SET vector = padded(vector)")


def identify_during(identifier, *command):
    """Run a `people` command. Returns the names given from its end until the identifier has caught up."""
    print(f"people {command[0]}", flush=True)
    line = [sys.executable, "-c", CAPPED_COMMAND, "people", *command, "--gallery", identifier.gallery.path]
    still, pauses_s, names_after = stills(0)[0], [], []
    identifier.reset()
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as child:
        started_s = answered_s = ended_s = time.monotonic()
        for index in itertools.count():
            faces = identifier.identify(replace(still, timestamp_s=index / FPS)).faces
            pauses_s.append(time.monotonic() - answered_s)
            answered_s += pauses_s[-1]
            if child.poll() is None:
                ended_s = answered_s
            else:
                names_after.append(faces[0].name)
            if len(names_after) >= FPS and not identifier.loading:
                break
            time.sleep(1 / FPS)
    assert child.returncode == 0
    print(
        f"  {ended_s - started_s:.0f} s; identifier up to date within {answered_s - ended_s:.1f} s more; "
        f"longest time between its {len(pauses_s)} results: {max(pauses_s):.2f} s",
        flush=True,
    )
    return set(names_after)


def traces_in(folder, traces):
    found, overlap = set(), max(map(len, traces))
    for path in folder.iterdir():
        with path.open("rb") as file:
            chunk = b""
            while more := file.read(1 << 24):
                chunk = chunk[-overlap:] + more
                found.update(trace for trace in traces if trace in chunk)
    return len(found)


def measure(options, folder):
    bench = Bench("deep", "cpu", options.people, options.views, time.monotonic, folder)
    recognizer = Padded(bench.recognizer, options.embedding_size)
    bench.gallery.rename("0", LEAVER)
    crowd, small = bench.crowd, Gallery(folder / "target" / "people")
    small.import_from(bench.gallery.path)
    for gallery in (crowd, small):
        recognizer.pad_all(gallery)
    print(f"{options.people:,} people, {options.views} views each, {crowd.path.stat().st_size / 1e9:.1f} GB")

    identify_during(Identifier(recognizer, crowd), "export", folder / "export")
    crowd.path.unlink()
    identifier = Identifier(recognizer, small)
    before = identify_during(identifier, "import", folder / "export", "--on-conflict", "skip")
    (folder / "export").unlink()

    with GalleryFile(small.path).reading() as database:
        (view, *_) = rows.read_views(database, LEAVER)
    vector = view.vectors[recognizer.version]
    traces = [LEAVER.encode(), view.digest.encode(), view.pixels[100:124], vector[100:124]]
    present = traces_in(small.path.parent, traces)
    after = identify_during(identifier, "remove", LEAVER)
    remaining = traces_in(small.path.parent, traces)
    print(f"  named before: {LEAVER in before}; after: {LEAVER in after}")
    print(f"  of {len(traces)} samples of their bytes, found before: {present}; after: {remaining}")
    print(f"  {len(small.view_digests()):,} people remain")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--views", type=int, default=10)
    parser.add_argument("--embedding-size", type=int, default=1250)
    with tempfile.TemporaryDirectory() as temporary:
        measure(parser.parse_args(), Path(temporary))
