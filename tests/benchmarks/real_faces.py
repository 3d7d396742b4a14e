"""Accuracy on the real frames of ../shared/data.

python -m tests.benchmarks.real_faces [--work DIR] [--models DIR]

Leaving a person out repeats the calibration, for which the training's fits are read from --work or made anew.
"""

import csv
import math
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch

from recognition.deep.pipeline import DeepRecognizer
from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.evaluation.metrics import LABELS, metrics_of
from recognition.evaluation.trials import TrialRunner
from recognition.face import Status
from recognition.models.bundle import SHIPPED
from recognition.scoring.files import load_error_model
from recognition.scoring.scorer import Scorer, SurfaceErrors
from recognition.threads import one_thread
from recognition.tracking.identifier import Identifier
from recognition.training.data.sittings import miscalibrated
from recognition.training.recipe import Recipe
from recognition.training.scoring.calibration import calibrated, real_people_of
from recognition.training.scoring.readings import read_people
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.opening import SourceOptions, open_source
from sensors.simulated.catalogue import PROCESSING
from sensors.simulated.noise import correlated_noise
from sensors.simulated.processing.lost_pixels import LostPixels
from sensors.simulated.processing.registration import Registration
from tests.benchmarks.rendered.bench import ICT_MODEL, LoadedGallery
from tests.command_line import depthface, identified
from tests.conftest import SHARED_DATA

FACES = SHARED_DATA / "kinect2-faces"
KINECT = ("--intrinsics", "365")
EXPRESSIONS = ("wide mouth", "half-open mouth", "neutral", "smile", "frown", "eyes shut")
ONE_SHOT, FIVE_VIEWS, NEUTRAL = (26,), (8, 20, 26, 32, 44), 2


def labels():
    with (FACES / "labels.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def people():
    return sorted({row["person"] for row in labels()})


def number(row):
    return int(Path(row["file"]).stem)


def enrolled(views, gallery):
    for person in people():
        images = (FACES / person / f"{view:02d}.png" for view in views)
        depthface("enroll", person, *images, *KINECT, "--gallery", gallery)
    return gallery


def probed(rows, gallery):
    """Each row with the nearest face in its frame, or None. Every frame stands on its own."""
    frames = identified(*(FACES / row["file"] for row in rows), *KINECT, "--gallery", gallery, "--top", 9)
    return [(row, next(iter(frame["faces"]), None)) for row, frame in zip(rows, frames, strict=True)]


def nose_errors_px(probes):
    return np.array(
        [math.dist(f["nose"], (float(r["x8"]), float(r["y8"]))) if f else np.inf for r, f in probes]
    )


def frames_of(person):
    with open_source(FACES / person, SourceOptions(KINECT[1])) as source:
        return list(source)


def share(count, total):
    return f"{count}/{total} = {count / total:.1%}"


def halved(frame):
    """Every other pixel, as if from twice as far."""
    lens, depth = frame.intrinsics, frame.depth[::2, ::2]
    return DepthFrame(
        depth, Intrinsics(*depth.shape[::-1], lens.fx / 2, lens.fy / 2, lens.cx / 2, lens.cy / 2)
    )


def noisier(frame):
    """With about a D435's noise at 0.7 m."""
    rng = np.random.default_rng(int(frame.depth.sum()))
    depth = frame.depth + 1.8 * correlated_noise(frame.depth.shape, 2.8, rng)
    return replace(frame, depth=np.where(frame.depth > 0, depth.round(), 0).astype(np.uint16))


def wrong_lens(frame):
    return miscalibrated(frame, 504 / 365, 1)


def sparse(frame):
    return LostPixels(0.3)(frame, np.random.default_rng(int(frame.depth.sum())))


def through(name):
    def filtered(frame):
        return PROCESSING[name].of_still(frame, None)

    return filtered


def as_it_is(frame):
    return frame


FILTERS = ("spatial filter", "strongest spatial filter", "held-out filter")
# The enrolled views, what is done to them, and what is done to the probes.
PROTOCOLS = {
    "one-shot": (ONE_SHOT, as_it_is, as_it_is),
    "five-view": (FIVE_VIEWS, as_it_is, as_it_is),
    "five-view, half resolution": (FIVE_VIEWS, as_it_is, halved),
    "five-view, noisier": (FIVE_VIEWS, as_it_is, noisier),
    "five-view, both at a focal length of 504": (FIVE_VIEWS, wrong_lens, wrong_lens),
    "five-view, 30% of the pixels lost": (FIVE_VIEWS, as_it_is, sparse),
    **{f"five-view, registered to {n} times": (FIVE_VIEWS, as_it_is, Registration(n)) for n in (1.3, 2, 3)},
    **{f"five-view, probes through the {name}": (FIVE_VIEWS, as_it_is, through(name)) for name in FILTERS},
    **{f"five-view, both through the {name}": (FIVE_VIEWS, through(name), through(name)) for name in FILTERS},
}


def gallery_of(recognizer, views, change):
    loaded = {}
    for person in people():
        frames = frames_of(person)
        try:
            ready = enroll_from_frames(
                recognizer, LoadedGallery({}), person, [change(frames[v]) for v in views]
            )
        except EnrollmentError as error:
            print(error)
            continue
        # test_accuracy.py keeps this gap as an expected failure.
        assert ready.conflict is None or change is wrong_lens, ready.conflict
        if ready.conflict:
            print(f"{person}, {change.__name__}: taken for two people, and enrolled by force")
        loaded[person] = np.stack([view.embeddings[recognizer.version] for view in ready.views])
    return LoadedGallery(loaded)


def report(title, recognizer_for, galleries):
    """`recognizer_for(person)` judges that person's frames, as their own and as a stranger's."""
    own, strangers, visits, verdicts = defaultdict(list), defaultdict(list), [], Counter()
    for person in people():
        recognizer, frames = recognizer_for(person), frames_of(person)
        for name, gallery in galleries.items():
            views, _, change = PROTOCOLS[name]
            features = {one: recognizer.scorer.measure(seen).features for one, seen in gallery.loaded.items()}
            runner = TrialRunner(recognizer, gallery, features=features)
            for index, frame in enumerate(frames):
                strangers[name].append(runner.trial(person, "", change(frame)))
                if index not in views and (views == ONE_SHOT or index % 6 != NEUTRAL):
                    own[name].append(strangers[name][-1])
        others = {name: views for name, views in galleries["five-view"].loaded.items() if name != person}
        identifier = Identifier(recognizer, LoadedGallery(others))
        visits.append(any(seen.name for frame in frames for seen in identifier.identify(frame).faces))
        stills = (identifier.for_another_sequence().identify(frame).faces for frame in frames)
        verdicts.update(faces[0].status for faces in stills if faces)

    print(title)
    for name in galleries:
        print(f"  {name}")
        for trials, keys in (
            (own, ("rank_1", "tar_at_far_0.001", "named_rightly", "named_wrongly")),
            (strangers, ("strangers_named", "strangers_named_one_enrolled")),
        ):
            rates = metrics_of(trials[name]).rates
            for key in keys:
                print(f"    {LABELS[key]}: {rates[key]}")
        print(f"    the enrolled read: {dict(Counter(trial.status for trial in own[name]))}")
    cosine = metrics_of([trial.by_cosine for trial in own["one-shot"]]).rates
    print(f"  one-shot by cosine: rank-1 {cosine['rank_1']}, TAR at 0.1% FAR {cosine['tar_at_far_0.001']}")
    print(f"  strangers' frames that read unknown: {share(verdicts[Status.UNKNOWN], verdicts.total())}")
    print(f"  strangers' folders named as visits: {share(sum(visits), len(visits))}", flush=True)


def report_expressions(recognizer):
    """The RMS distance between two neutral reconstructions of one person, over that between two people."""
    faces_mm = np.array(
        [
            [recognizer.analyze(one)[0].reconstruction.neutral_vertices_mm for one in frames_of(p)]
            for p in people()
        ]
    ).reshape(len(people()), -1, len(EXPRESSIONS), *recognizer.model.mean_mm.T.shape)

    def apart_mm(one, other):
        return np.sqrt(np.square(one - other).sum(-1).mean(-1)).mean()

    neutral, frontal = faces_mm[:, :, NEUTRAL], faces_mm[:, ONE_SHOT[0] // len(EXPRESSIONS), NEUTRAL]
    between_mm = apart_mm(*(neutral[rows] for rows in np.triu_indices(len(neutral), 1)))
    turned = np.delete(neutral, ONE_SHOT[0] // len(EXPRESSIONS), axis=1)
    print(f"  two people: {between_mm:.2f} mm")
    print(f"  another pose: {apart_mm(turned, frontal[:, None]) / between_mm:.2f}")
    for index, name in enumerate(EXPRESSIONS):
        print(f"  {name}: {apart_mm(faces_mm[:, :, index], neutral) / between_mm:.2f}")


def report_other_sensors(recognizer, gallery):
    """Four more people, enrolled from their first frame. Each is a stranger to the other twelve."""
    root = SHARED_DATA / "other-sensors"
    folders = sorted(path.parent for path in root.rglob("*.png"))
    frames, everyone = {}, dict(gallery.loaded)
    for folder in dict.fromkeys(folders):
        name = str(folder.relative_to(root))
        with open_source(folder, SourceOptions()) as source:
            frames[name] = list(source)
        if faces := [face for face in recognizer.analyze(frames[name][0])[:1] if face.problem is None]:
            everyone[name] = faces[0].embedding[None]
    runner = TrialRunner(recognizer, LoadedGallery(everyone))
    for name, own in frames.items():
        trials = [runner.trial(name, "", frame) for frame in own]
        identifier = Identifier(recognizer, LoadedGallery({n: v for n, v in everyone.items() if n != name}))
        in_a_visit = any(seen.name for frame in own for seen in identifier.identify(frame).faces)
        named = (
            sum(trial.named_when_left_out + trial.named_in_single_galleries for trial in trials) + in_a_visit
        )
        right = sum(trial.name == name for trial in trials[1:])
        print(
            f"  {name}: named as a stranger {named} times; rightly in {right} of {len(own) - 1} later frames"
        )


@click.command(context_settings={"show_default": True})
@click.option("--work", type=click.Path(path_type=Path), default="training-work")
@click.option("--models", type=click.Path(path_type=Path), default=SHIPPED.folder, show_default=False)
@one_thread()
def main(work, models):
    from tests.benchmarks import compare  # which imports this module

    recipe = Recipe(models, work, ICT_MODEL, 0, torch.device("cpu"), 1.0, FACES, KINECT[1])
    shipped, rendered = DeepRecognizer("cpu", recipe.bundle), read_people(recipe)
    sites, errors = load_error_model(recipe.bundle)
    usable = dict(zip(people(), real_people_of(recipe), strict=True))

    def calibrated_on(persons):
        real = [usable[person] for person in persons]
        return DeepRecognizer(
            "cpu",
            recipe.bundle,
            Scorer(sites, errors, *calibrated(rendered, SurfaceErrors(sites, errors), real)),
        )

    galleries = {name: gallery_of(shipped, views, change) for name, (views, change, _) in PROTOCOLS.items()}
    print("nobody enrolls in:", [name for name, gallery in galleries.items() if not gallery.loaded])
    galleries = {name: gallery for name, gallery in galleries.items() if gallery.loaded}
    plain = {name: galleries[name] for name in ("one-shot", "five-view")}
    without = {person: calibrated_on([other for other in usable if other != person]) for person in usable}
    report("leave one person out", without.get, galleries)
    compare.report("compare, leaving one person out", without.get)
    report("shipped (calibrated on these people)", lambda person: shipped, plain)
    uncalibrated = calibrated_on([])
    report("uncalibrated", lambda person: uncalibrated, galleries)
    print("expressions")
    report_expressions(shipped)
    print("other sensors")
    report_other_sensors(shipped, galleries["five-view"])

    with tempfile.TemporaryDirectory() as name:
        empty = Path(name) / "empty"
        nose_px = nose_errors_px(probed(labels(), empty))
        print(f"found: {share(np.isfinite(nose_px).sum(), len(nose_px))}")
        print(
            f"nose within 6 px: {share((nose_px <= 6).sum(), len(nose_px))}, median {np.median(nose_px):.1f}"
        )
        for scene, unit_mm in (("no-face", 1), ("no-face", 0.4), ("two-people", 1), ("profile", 1)):
            images = sorted((SHARED_DATA / "scenes" / scene).glob("*.png"))
            frames = identified(*images, "--depth-unit", unit_mm, "--gallery", empty)
            print(scene, unit_mm, [[(f["nose"], f["status"]) for f in frame["faces"]] for frame in frames])


if __name__ == "__main__":
    main()
