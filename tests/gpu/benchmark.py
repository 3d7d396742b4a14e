"""From a frame in the host's memory to a name, upload and download included."""

import time

import numpy as np

from recognition.deep.pipeline import DeepRecognizer
from recognition.recognizer import DEFAULT_STRANGER_RATE
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.tracker import Tracker
from tests.gpu import frames
from tests.gpu.graphs import replaying

FRAMES = {"cuda": 500, "cpu": 3}
# Long enough for the track to become steady, and for every graph to be captured.
WARM_UP = 10


def on_device(device):
    recognizer = DeepRecognizer(device)
    recognizer.stages.reconstructor.drops_rows = False
    return recognizer


def enrolled(recognizer):
    faces = (recognizer.analyze(frames.still(person))[0] for person in range(frames.PEOPLE))
    return {str(person): face.embedding[None] for person, face in enumerate(faces)}


def watch(recognizer, people, video, cold=False):
    """Yields each frame's only face, and its name or None."""
    index, tracker = GalleryIndex(recognizer, people), Tracker(recognizer)
    for frame in video:
        if cold:
            tracker.reset()
        (track,) = tracker.update(frame)
        best = index.match(track.evidence.faces, DEFAULT_STRANGER_RATE)
        yield track.face, best and best.name


def report(device):
    video = frames.video(0, WARM_UP + FRAMES[device])
    ways = {"as shipped": on_device(device)}
    if device == "cuda":
        ways["as CUDA graphs"] = replaying(on_device(device))
    for way, recognizer in ways.items():
        for kind in ("cold", "tracked"):
            seen = watch(recognizer, enrolled(recognizer), video, kind == "cold")
            ends_s, names = zip(*((time.perf_counter(), name) for _, name in seen), strict=True)
            times_ms = 1000 * np.diff(ends_s)[WARM_UP - 1 :]
            median, worst = np.percentile(times_ms, (50, 99))
            print(
                f"{kind} on {recognizer.device_name}, {way}: mean {times_ms.mean():.2f} ms, "
                f"median {median:.2f}, 99th percentile {worst:.2f}; named in {names.count('0')}/{len(names)}"
            )
