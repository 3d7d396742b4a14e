"""The classical method's time for a 640x576 frame, for scoring beside hmmlearn, and for training a person.

python -m tests.benchmarks.classical.speed [--cpu-time]
"""

import sys
import time
from functools import partial
from itertools import count, islice

import numpy as np

from recognition.classical.matching.p2dhmm import HmmBank
from recognition.enrollment.views import MAX_VIEWS
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.opening import open_source
from sensors.simulated.noise import SENSORS
from sensors.simulated.portraits import portrait
from tests.benchmarks.rendered.bench import LoadedGallery
from tests.conftest import SHARED_DATA
from tests.recognition.classical.flattened import flattened
from tests.simulated_sitters import ENROLLMENT_POSES_DEG, sitter, sitting

ENROLLED, LARGER_GALLERIES = 61, (500, 1000, 2000)
FRAMES, WARM_UP = 100, 10
CAMERA, NOSE_MM = SENSORS["azure-kinect"], (30, -20, 700)
CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter


def times_ms(work, items):
    times = []
    for item in items:
        started_s = CLOCK()
        work(item)
        times.append(1000 * (CLOCK() - started_s))
    return np.array(times)


def views_of(recognizer, index):
    rng = np.random.default_rng(index)
    frames = (portrait(sitter(index), CAMERA, rng, angles_deg=pose).frame for pose in ENROLLMENT_POSES_DEG)
    return np.array([face.embedding for frame in frames for face in recognizer.analyze(frame)])


def report_frames(title, identifier, frames, cold):
    names = []

    def identify(frame):
        if cold:
            identifier.reset()
        names.extend(seen.name for seen in identifier.identify(frame).faces)

    median, worst = np.percentile(times_ms(identify, frames)[WARM_UP:], (50, 99))
    print(f"{title}: median {median:.1f} ms, 99th percentile {worst:.1f} ms; {names.count('0')} frames named")


def main():
    recognizer = load_recognizer("hmm")
    ubm, compensation = recognizer.model.ubm, recognizer.compensation
    adapt = partial(ubm.person, compensation=compensation)
    people = list(islice(filter(len, (views_of(recognizer, index) for index in count())), ENROLLED))
    models = [adapt(views) for views in people]
    for views in (people[0], np.concatenate(people)[:MAX_VIEWS]):
        print(f"training on {len(views)} views: {np.median(times_ms(adapt, [views] * 5)):.0f} ms")

    sequences = [ubm.codebook.sequence(compensation.patch(views[0])) for views in people[:10]]
    ours_ms = np.median(times_ms(HmmBank([model.hmm for model in models]).log_likelihoods, sequences))
    print(f"scoring {len(models)} models: {ours_ms:.2f} ms")
    for implementation in ("log", "scaling"):
        peers = [flattened(model.hmm, implementation=implementation) for model in models]
        theirs_ms = np.median(
            times_ms(lambda s, peers=peers: [p.score(s[:, None]) for p in peers], sequences)
        )
        print(f"  hmmlearn, {implementation}: {theirs_ms:.1f} ms, {theirs_ms / ours_ms:.0f} times as long")

    poses = [(25 * np.sin(index / 20), 10 * np.sin(index / 13), 0) for index in range(FRAMES)]
    frames = sitting(0, CAMERA, NOSE_MM, poses)
    for size in (len(people), *LARGER_GALLERIES):
        # Scoring takes as long for a copy as for another person.
        gallery = {str(n): people[n and 1 + (n - 1) % (len(people) - 1)] for n in range(size)}
        identifier = Identifier(recognizer, LoadedGallery(gallery))
        report_frames(f"{size} enrolled, tracked", identifier, frames, cold=False)
        if size == len(people):
            report_frames(f"{size} enrolled, cold", identifier, frames, cold=True)
            with open_source(SHARED_DATA / "scenes" / "no-face") as rooms:
                report_frames("real rooms without a face", identifier, list(rooms) * 8, cold=True)


if __name__ == "__main__":
    main()
