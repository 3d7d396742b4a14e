"""The demo for a machine that has no display."""

import tempfile
from pathlib import Path

import numpy as np

from app.cli.reports import describe_faces
from app.cli.terminal import say
from app.demo.cast import CAST, demo_source, enroll_cast
from recognition.gallery.gallery import Gallery
from recognition.methods import DEFAULT_METHOD, load_recognizer
from recognition.tracking.identifier import Identifier

# The whole cast has appeared by then. A low frame rate keeps the wait short.
LENGTH_S, STEP_S = 44, 0.25


def run_terminal_demo(models: str | None) -> None:
    """It starts from an empty gallery each time, and leaves nothing behind."""
    say("There is no display, so the demo runs in the terminal.")
    recognizer = load_recognizer(DEFAULT_METHOD, "auto", models)
    with tempfile.TemporaryDirectory() as folder, demo_source() as camera:
        gallery = Gallery(Path(folder) / "cast.sqlite")
        enroll_cast(recognizer, gallery)
        say(f"Enrolled {', '.join(CAST)}. They and a stranger now visit a simulated camera.")
        identifier = Identifier(recognizer, gallery, top=1)
        shown, last, times_ms = None, None, []
        for time_s in np.arange(0, LENGTH_S, STEP_S).tolist():
            result = identifier.identify(camera.frame_at(time_s))
            times_ms.append(result.ms)
            labels = sorted(seen.label for seen in result.faces)
            if labels == last and labels != shown:
                say(f"{time_s:5.1f} s  {describe_faces(result)}")
                shown = labels
            last = labels
    say(f"Median time from frame to name: {np.median(times_ms):.0f} ms on {recognizer.device_name}.")
    say("For real frames, see `depthface enroll --help` and `depthface identify --help`.")
