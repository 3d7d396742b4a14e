"""From a frame in memory to names, through the Python interface, beside the peer."""

from collections import defaultdict
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from recognition.deep import fitting, pipeline, reconstruction
from recognition.deep.pipeline import DeepRecognizer
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.scorer import Scorer
from recognition.tracking.identifier import Identifier
from recognition.tracking.track import Track
from recognition.tracking.tracker import Tracker
from tests.benchmarks.speed import clips

FRAMES, WARM_UP = 210, 10
PEER_FRAMES = 20
RUNS = 5


def report(bench):
    """Each figure is the median of several runs, in each of which the peer is timed too."""
    crowd = f"640x576, {bench.crowd_size:,} enrolled"
    cases = {
        "640x576, cold": (clips.ONE_FACE, bench.gallery, True),
        "640x576, tracked": (clips.ONE_FACE, bench.gallery, False),
        "640x576, a stranger": (clips.ONE_FACE, bench.enrolled("others", 1, first=1), False),
        "640x576, 1 enrolled": (clips.ONE_FACE, bench.enrolled("one", 1), False),
        "stereo D435, tracked": (clips.STEREO, bench.gallery, False),
        "stereo D435, a stranger": (clips.STEREO, bench.enrolled("more", clips.ENROLLED, first=1), False),
        "real, never settled": (clips.REAL_AND_NOISY, bench.gallery, False),
        crowd: (clips.ONE_FACE, bench.crowd, False),
        **{title: (clip, bench.gallery, False) for title, clip in clips.OTHER_CLIPS.items()},
    }
    rows = defaultdict(list)
    for _ in range(RUNS):
        peer_ms = _peer_ms(bench) if bench.device == "cpu" else np.nan
        for title, case in cases.items():
            times_ms, named = _identify(bench, *case, FRAMES)
            mean_ms = times_ms.mean()
            rows[title].append((mean_ms, *np.percentile(times_ms, (50, 99)), mean_ms / peer_ms, named))
    print(f"\n{'ms a frame':<36}{'mean':>7}{'median':>8}{'99%':>7}{'named':>8}   mean/peer")
    for title, runs in rows.items():
        (mean, median, worst, ratio, named), ratios = np.median(runs, axis=0), np.array(runs)[:, 3]
        spread = f"{ratio:.3f} ({ratios.min():.3f} to {ratios.max():.3f})" if np.isfinite(ratio) else ""
        print(f"{title:<36}{mean:7.2f}{median:8.2f}{worst:7.1f}{named:8.0%}   {spread}", flush=True)
    _report_stages(bench)


def _identify(bench, clip, gallery, cold, count):
    """Each frame's time, and the share of faces that got their own name."""
    identifier, names = Identifier(bench.recognizer, gallery), []

    def identify(frame):
        if cold:
            identifier.reset()
        seen = sorted(identifier.identify(frame).faces, key=lambda one: one.face.nose_mm[0])
        names.append(sum(one.name == str(person) for person, one in enumerate(seen)))

    times_ms = bench.times_ms(identify, clips.played(clip, count, turning_back=not cold))
    return times_ms[WARM_UP:], np.mean(names) / len(getattr(clip, "noses_mm", [None]))


def _peer_ms(bench):
    """Its mean time on one thread or two, whichever is faster."""
    from tests.benchmarks.speed import icp_peer

    frontal = clips.truth(clips.STILL_NOSE_MM, (0, 0, 0))
    templates = [icp_peer.template(clips.stills(person)[0], *frontal) for person in range(clips.ENROLLED)]
    frames = enumerate(clips.rendered(clips.ONE_FACE))
    probes = [(frame, *clips.truth(*clips.ONE_FACE.pose(0, index))) for index, frame in frames]
    probes = probes[:: len(probes) // PEER_FRAMES]
    right = np.mean([icp_peer.nearest(templates, *probe) == 0 for probe in probes])
    means_ms = []
    for threads in (1, 2):
        icp_peer.use_threads(threads)
        times_ms = bench.times_ms(lambda probe: icp_peer.nearest(templates, *probe), probes)
        means_ms.append(times_ms.mean())
        print(
            f"Open3D ICP against {len(templates)} templates, {threads} thread(s): {means_ms[-1]:.1f} ms, ",
            end="",
        )
        print(f"right in {right:.0%}")
    return min(means_ms)


def _report_stages(bench):
    cold, tracked = (_stage_times_ms(bench, cold) for cold in (True, False))
    print(f"\n{'mean ms a frame':<24}{'cold':>8}{'tracked':>9}")
    for name in cold | tracked:
        print(f"{name:<24}{cold[name]:8.2f}{tracked[name]:9.2f}")


def _stage_times_ms(bench, cold):
    times_ms, recognizer = defaultdict(float), bench.recognizer
    parts = {"tracking in all": (Tracker, "update"), "whole frame": (Identifier, "identify")}
    if isinstance(recognizer, DeepRecognizer):
        parts |= {
            None: (recognizer.reconstructor.runtime, "run"),
            "crop": (reconstruction, "crop_faces"),
            "solve": (fitting, "solve_with_bounds"),
            "normalize in all": (pipeline, "normalize"),
            "evidence": (Scorer, "measure"),
            "same face": (Track, "compare"),
            "rank": (PldaMatcher, "scores"),
        }

    def timed(name, function):
        def call(*arguments, **named):
            started_s, result = bench.clock(), function(*arguments, **named)
            times_ms[name or arguments[0]] += 1000 * (bench.clock() - started_s) / FRAMES
            return result

        return call

    with ExitStack() as patches:
        for name, (owner, attribute) in parts.items():
            patches.enter_context(patch.object(owner, attribute, timed(name, getattr(owner, attribute))))
        _identify(bench, clips.ONE_FACE, bench.gallery, cold, FRAMES)
    return times_ms
