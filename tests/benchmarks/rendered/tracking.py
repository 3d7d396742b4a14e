"""What only shows over time or in a full gallery: looking away, swaps on a noisy camera, and second looks."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from recognition.tracking.identifier import Identifier
from sensors.simulated.visits import Visit
from tests.benchmarks.filming import FPS
from tests.benchmarks.rendered import conditions
from tests.benchmarks.rendered.bench import FIRST_STRANGER, PEOPLE, LoadedGallery
from tests.benchmarks.rendered.naming import SharedAnalysis
from tests.benchmarks.sequences import SWAP_AT_S, Stage

VISITORS, SWAPS, MASKED_PEOPLE = 100, 166, 60
LOOKS_AWAY, AWAY_DEG = 10, 130
# Within each tenth of the visit: when the head starts to turn, has turned, starts back, and is back.
AWAY_S = (1.6, 1.85, 2.25, 2.5)
NOISY = conditions.Setup("d435", 700)
NOISIER = conditions.Setup("d435", 800)


@dataclass(frozen=True, eq=False)
class RestlessVisit(Visit):
    def meshes(self, time_s):
        count, into_s = divmod(time_s, conditions.VISIT_S / LOOKS_AWAY)
        turn_deg = (-1) ** count * AWAY_DEG * np.interp(into_s, AWAY_S, (0, 1, 1, 0))
        return Visit(self.person, self.marks, np.add(self.rest_deg, (turn_deg, 0, 0))).meshes(time_s)


def looking_away(bench):
    """Strangers' visits of 30 s at 30 fps, in which they turn their face away ten times."""
    for enrolled_on, setup in ((conditions.KINECT,) * 2, (conditions.D435, NOISY)):
        gallery, count = (
            bench.gallery(enrolled_on, bench.options.scaled(PEOPLE), 5),
            bench.options.scaled(VISITORS),
        )
        tally = sum(
            bench.run(_restless, range(FIRST_STRANGER, FIRST_STRANGER + count), gallery, setup), Counter()
        )
        print(
            f"  {setup}: {tally['crowd']} of {count} named by the whole gallery, {tally['lone']} by a "
            f"gallery of one; {tally['tracks'] / count:.1f} tracks a visit",
            flush=True,
        )


def swaps(bench):
    """A stranger takes the very place of someone who is enrolled, on a D435 at 0.8 m."""
    count = bench.options.scaled(SWAPS)
    tally = sum(bench.run(_swaps, range(count), bench.gallery(conditions.D435, count, 5)), Counter())
    print(
        f"  of {count}, {tally['named']} were named before the swap; the newcomer got that name in "
        f"{tally['inherited']} and another in {tally['other']}"
    )


def masked_looks(bench):
    """Everyone is enrolled bare-faced, and then again in a mask."""
    count, masked = bench.options.scaled(MASKED_PEOPLE), replace(conditions.KINECT, cover="surgical mask")
    bare, looks = (bench.gallery(setup, count, 5).loaded for setup in (conditions.KINECT, masked))
    both = {name: np.concatenate([views, looks.get(name, views[:0])]) for name, views in bare.items()}
    for setup in (conditions.KINECT, NOISY, masked):
        alone, added = (
            sum(bench.run(_named, range(count), LoadedGallery(one), setup)) for one in (bare, both)
        )
        print(f"  {setup}: {alone} of {count} named, and {added} once {len(looks)} have a masked look")


def _restless(options, gallery, setup, indices):
    recognizer, names, tallies = SharedAnalysis(options.recognizer), list(gallery.loaded), []
    everyone = Identifier(recognizer, gallery, top=1)
    for index in indices:
        host = names[index % len(names)]
        lone = Identifier(recognizer, LoadedGallery({host: gallery.loaded[host]}))
        everyone.reset()
        named, tracks = set(), set()
        for frame in setup.visit(options.subject(index), FPS, RestlessVisit):
            for key, identifier in (("lone", lone), ("crowd", everyone)):
                faces = identifier.identify(frame).faces
                named.update(key for seen in faces if seen.name)
            tracks.update(seen.track for seen in faces)
        tallies.append(Counter(named) + Counter(tracks=len(tracks)))
    return tallies


def _swaps(options, gallery, indices):
    identifier, tallies = Identifier(options.recognizer, gallery, top=1), []
    for index in indices:
        one, other = options.subject(index), options.subject(FIRST_STRANGER + index)
        stage = Stage(NOISIER.sensor, NOISIER.distance_mm, one.rng("swap"))
        identifier.reset()
        frames = stage.film(stage.swap(one.dressed(stage.rng), other.dressed(stage.rng)), 2 * SWAP_AT_S)
        names = [{seen.name for seen in identifier.identify(frame).faces} for frame in frames]
        before, after = names[len(names) // 2 - 1], set().union(*names[len(names) // 2 :]) - {None}
        tallies.append(
            Counter(named=one.name in before, inherited=one.name in after, other=bool(after - {one.name}))
        )
    return tallies


def _named(options, gallery, setup, indices):
    identifier, named = Identifier(options.recognizer, gallery), []
    for subject in map(options.subject, indices):
        identifier.reset()
        named.append(
            any(seen.name == subject.name for seen in identifier.identify(setup.still(subject)).faces)
        )
    return named
