"""Time to the window, its frame rate with one face, its longest stall, its latency and its memory.

    xvfb-run -a -s "-screen 0 1920x1200x24" python -m tests.benchmarks.window [OPTIONS OF depthface gui]

It runs `depthface gui` in a fresh process with empty user folders, so the demo's cast is enrolled as on a
first start. The demo camera is rendered on the same cores, which a real camera would not need.
"""

import argparse
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

HEARTBEAT_MS = 5
# Two people have stopped walking once both have been in view for this long.
POSING_FRAMES = 60


class Probe:
    """Notes every paint of the live view and every beat of a timer, then closes the window."""

    def __init__(self, started_s, seconds, screenshot=None):
        self.started_s, self.seconds, self.screenshot = started_s, seconds, screenshot
        self.beats_s, self.paints, self.latencies_ms = [], [], defaultdict(list)
        self.first_face_s = self.last = self.timer = None

    def install(self):
        from app.live.session import Session
        from ui.widgets.depth_view import DepthView

        def published(session, feed, result, arrived_at_s, publish=Session._publish):
            publish(session, feed, result, arrived_at_s)
            self.latencies_ms[len(result.faces)].append(feed.latency_ms)

        Session._publish = published
        paint = DepthView.paintEvent
        DepthView.paintEvent = lambda view, event: (paint(view, event), self.painted(view))[0]

    def painted(self, view):
        from PySide6.QtCore import Qt, QTimer

        now_s = time.time()
        if self.timer is None:
            self.beats_s.append(now_s)
            self.timer = QTimer(view, interval=HEARTBEAT_MS, timerType=Qt.TimerType.PreciseTimer)
            self.timer.timeout.connect(lambda: self.beat(view.window()))
            self.timer.start()
        if view.faces and self.first_face_s is None:
            self.first_face_s = now_s
        if self.first_face_s and view.frame is not self.last:
            self.last = view.frame
            self.paints.append((now_s, time.thread_time(), len(view.faces)))

    def beat(self, window):
        self.beats_s.append(now_s := time.time())
        if now_s > (self.first_face_s or self.started_s + 30) + self.seconds:
            if self.screenshot and self.paints:
                if not self.is_posing(window):
                    return
                window.grab().save(self.screenshot)
            self.timer.stop()
            self.report()
            window.close()

    def is_posing(self, window):
        return all(faces == 2 for *_, faces in self.paints[-POSING_FRAMES:])

    def report(self):
        print(f"Window up after          {self.beats_s[0] - self.started_s:6.2f} s")
        if self.first_face_s is None:
            print("No face was shown.")
            return
        steps = [(b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(self.paints) if a[2] == b[2] == 1]
        gaps = [
            (end_s <= self.first_face_s, end_s - start_s)
            for start_s, end_s in itertools.pairwise(self.beats_s)
        ]
        wall_s, cpu_s = map(statistics.mean, zip(*steps, strict=True))
        print(f"First face after         {self.first_face_s - self.started_s:6.2f} s")
        print(f"View with one face       {1 / wall_s:6.1f} fps over {len(steps)} frames")
        print(f"GUI thread per frame     {1000 * cpu_s:6.1f} ms of CPU")
        for phase, loading in (("loading", True), ("running", False)):
            stall_s = max(gap_s for early, gap_s in gaps if early == loading)
            print(f"Longest stall, {phase}   {1000 * stall_s:6.0f} ms")
        if sys.platform == "linux":
            peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
            print(f"Most memory held         {peak_kb * 1024 / 1e6:6.0f} MB")
        for faces, latencies_ms in sorted(self.latencies_ms.items()):
            print(f"Median latency, {faces} in view {statistics.median(latencies_ms):5.0f} ms")


def main(probe=Probe, module=__spec__.name):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--source", default="demo")
    parser.add_argument("--seconds", type=float, default=25, help="how long to run after the first face")
    parser.add_argument("--screenshot", metavar="PNG", help="run on until two faces show, and save that")
    parser.add_argument("--started", type=float, help=argparse.SUPPRESS)
    options, others = parser.parse_known_args()
    if options.started is None:
        with tempfile.TemporaryDirectory() as home:
            # The command sets the last itself, but here numpy loads before it.
            folders = {"XDG_DATA_HOME": home, "XDG_CONFIG_HOME": home, "OPENBLAS_NUM_THREADS": "1"}
            command = [sys.executable, "-m", module, *sys.argv[1:], "--started", str(time.time())]
            sys.exit(subprocess.call(command, env=os.environ | folders))
    from app.cli import main as depthface

    probe(options.started, options.seconds, options.screenshot).install()
    depthface(["gui", "--source", options.source, *others])


if __name__ == "__main__":
    main()
