"""The classical method on rendered ICT people: the rows of the rendered protocols that its page gives.

python -m tests.benchmarks.classical.rendered [PART]... [--people N] [--work DIR]
"""

import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import click

from tests.benchmarks.rendered import naming
from tests.benchmarks.rendered.bench import FIRST_STRANGER, PEOPLE, Bench, LoadedGallery, Options
from tests.benchmarks.rendered.conditions import KINECT, Setup

SEED, STILLS, CLIP_S, VISIT_FPS, VISITORS = 3, 5, 0.5, 0.6, 50
STEREO, HELD_OUT = Setup("d435-stereo", 500), Setup("d435-held-out", 500)
FILTERED = replace(HELD_OUT, processing="viewer's filters")
STRONGEST = (
    replace(setup, processing="strongest spatial filter")
    for setup in (STEREO, Setup("azure-kinect-tof", 700))
)
SHARED = (
    replace(KINECT, cover="beard", same_cover=True),
    replace(KINECT, cover="fringe over an eye", same_cover=True),
    replace(KINECT, focal=0.8),
    replace(KINECT, unit=0.8),
)


def row(bench, count, enrolled_on, probed_on):
    """Each probe also serves as a stranger: to all the other people, and to two galleries of one."""
    own, tally = bench.gallery(enrolled_on, count, STILLS), Counter()
    for index in range(count):
        name = bench.options.subject(index).name
        others = LoadedGallery({other: views for other, views in own.loaded.items() if other != name})
        tally += naming._probes(bench.options, own, others, probed_on, [index])[0]
    unnamed = {key.removeprefix("as "): n for key, n in tally.most_common() if key.startswith("as ")}
    print(f"{probed_on}; enrolled on {enrolled_on}")
    print(f"  named {tally['right']} of {count}, {tally['wrong']:d} wrongly; else {unnamed}")
    print(f"  {naming._strangers(tally, count)}", flush=True)


def stills(*setups):
    def part(bench, count):
        for setup in setups:
            row(bench, count, setup, setup)

    return part


def further(bench, count):
    for setup in (STEREO, HELD_OUT):
        row(bench, count, setup, replace(setup, distance_mm=700, seconds=CLIP_S))


def visits(bench, count):
    for setup in (KINECT, FILTERED):
        gallery, strangers = (
            bench.gallery(setup, count, STILLS),
            range(FIRST_STRANGER, FIRST_STRANGER + VISITORS),
        )
        tally = sum(bench.run(naming._visits, strangers, gallery, setup), Counter())
        print(f"visits on {setup}\n  {naming._strangers(tally, VISITORS)}", flush=True)


PARTS = {
    "bare": stills(KINECT),
    "stereo": stills(STEREO, HELD_OUT),
    "further": further,
    "filtered": stills(FILTERED),
    "strongest": stills(*STRONGEST),
    "shared": stills(*SHARED),
    "visits": visits,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--people", type=click.IntRange(2), default=PEOPLE)
@click.option("--work", type=click.Path(file_okay=False, path_type=Path), help="Keeps enrollments.")
def main(parts, people, work):
    with tempfile.TemporaryDirectory() as fresh, ThreadPoolExecutor(1) as pool:
        bench = Bench(Options("hmm", SEED, 1, work or Path(fresh), 1, VISIT_FPS, None), pool)
        for part in parts or PARTS:
            PARTS[part](bench, people)


if __name__ == "__main__":
    main()
