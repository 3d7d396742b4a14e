"""From a frame in memory to names, through the Python interface, beside the peer."""

from collections import defaultdict
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from recognition.deep import reconstruction, stages
from recognition.tracking.identifier import Identifier
from tests.benchmarks.speed import clips

FRAMES, WARM_UP = 210, 10
PEER_FRAMES = 20


def report(bench):
    peer_ms = _peer_ms(bench)
    print(f"\n{'ms a frame':<46}{'mean':>7}{'median':>8}{'99%':>7}{'mean/peer':>11}{'named':>8}")
    cases = [
        ("640x576, cold", clips.ONE_FACE, bench.gallery, True),
        ("640x576, tracked", clips.ONE_FACE, bench.gallery, False),
        ("640x576, 1 enrolled", clips.ONE_FACE, bench.enrolled("one", 1), False),
        (f"640x576, {bench.crowd_size:,} enrolled", clips.ONE_FACE, bench.crowd, False),
        *((title, clip, bench.gallery, False) for title, clip in clips.OTHER_CLIPS.items()),
    ]
    for title, clip, gallery, cold in cases:
        times_ms, named = _identify(bench, clip, gallery, cold, FRAMES)
        mean, (median, worst) = times_ms.mean(), np.percentile(times_ms, (50, 99))
        ratio = f"{mean / peer_ms:.2f}" if clip == clips.ONE_FACE and gallery is bench.gallery else ""
        print(f"{title:<46}{mean:7.1f}{median:8.1f}{worst:7.1f}{ratio:>11}{named:8.0%}", flush=True)
    _report_stages(bench)


def _identify(bench, clip, gallery, cold, count):
    """Each frame's time, and the share of faces that got their own name."""
    identifier, names = Identifier(bench.recognizer, gallery), []

    def identify(frame):
        if cold:
            identifier.reset()
        seen = sorted(identifier.identify(frame).faces, key=lambda one: one.face.nose_mm[0])
        names.append(sum(one.name == str(person) for person, one in enumerate(seen)))

    times_ms = bench.times_ms(identify, clips.played(clip, count))
    return times_ms[WARM_UP:], np.mean(names) / len(clip.noses_mm)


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
    """On the CPU only: a GPU's stages overlap with the host."""
    recognizer = bench.recognizer
    parts = {"analysis in all": (recognizer, "analyze"), "gallery check": (bench.gallery, "revision")}
    if isinstance(own := getattr(recognizer, "stages", None), stages.Stages) and bench.device == "cpu":
        parts = {
            "detect": (own.reconstructor.detector, "candidates_mm"),
            "crop": (reconstruction, "crop_faces"),
            "HHA": (reconstruction, "hha"),
            "NetN": (own.reconstructor.net_n, "forward"),
            "refine": (own.reconstructor.refiner, "forward"),
            "normalize": (own.normalizer, "forward"),
            "NetF": (own.net_f, "forward"),
            "evidence": (recognizer.scorer, "measure"),
        } | parts
    parts["whole frame"] = (Identifier, "identify")
    columns = [_stage_times_ms(bench, parts, cold) for cold in (True, False)]
    heads = (f"{kind + ': median':>18}{'99%':>7}{'calls':>7}" for kind in ("cold", "tracked"))
    print(f"\n{'ms a call':<16}{''.join(heads)}")
    for name in parts:
        cells = ((*np.percentile(column[name], (50, 99)), len(column[name])) for column in columns)
        print(
            f"{name:<16}" + "".join(f"{median:18.2f}{worst:7.2f}{calls:7}" for median, worst, calls in cells)
        )


def _stage_times_ms(bench, parts, cold):
    times_ms = defaultdict(list)

    def timed(name, function):
        def call(*arguments):
            started_s, result = bench.clock(), function(*arguments)
            times_ms[name].append(1000 * (bench.clock() - started_s))
            return result

        return call

    with ExitStack() as patches:
        for name, (owner, attribute) in parts.items():
            patches.enter_context(patch.object(owner, attribute, timed(name, getattr(owner, attribute))))
        _identify(bench, clips.ONE_FACE, bench.gallery, cold, FRAMES - WARM_UP)
    return times_ms
