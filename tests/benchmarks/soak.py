"""Whether the window leaks memory, threads or file handles while it records and changes source.

    xvfb-run -a -s "-screen 0 1920x1200x24" python -m tests.benchmarks.soak [--minutes 30] [--switches 100]

The demo's people come and go in a recording, on the demo camera, in a folder of images, and through the
RealSense SDK's software device. Everything is recorded, and each recording is deleted once it is finished.
The tabs take turns, and enrollments are begun. Needs Linux. Exits with 1 if something leaks.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.demo.cast import demo_source, enroll_cast
from app.window.settings import Settings, save_settings
from recognition.gallery.gallery import Gallery
from recognition.methods import METHODS, load_recognizer
from tests.sensors.rig import Rig
from tests.sensors.samples import record

MAX_GROWTH_MB = 50
ROUND = ("visits.mkv", "demo", "visits.mkv", "realsense", "visits")
# By then every tab has been shown, and every method has seen every source.
WARM_UP_ROUNDS = 4
# Two people talk, one leaves and another comes.
EXCERPT_S = (13, 21)
TICK_MS = 200


def memory_mb():
    """Without the pages of libraries, which the system drops and reads again as it likes."""
    sizes_kib = re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", Path("/proc/self/status").read_text())
    return round(sum(map(int, sizes_kib)) * 1024 / 1e6)


@dataclass(frozen=True)
class Usage:
    resting_mb: int
    peak_mb: int
    """The most since the last reading, with whatever frames were waiting for the recorder."""
    threads: int
    handles: int
    children: int

    @classmethod
    def now(cls, peak_mb):
        threads = list(Path("/proc/self/task").iterdir())
        children = sum(len((thread / "children").read_text().split()) for thread in threads)
        handles = len(list(Path("/proc/self/fd").iterdir()))
        return cls(memory_mb(), peak_mb, len(threads), handles, children)


def film(folder, fps):
    camera = demo_source()
    record(map(camera.frame_at, np.arange(0, camera.loop_s, 1 / fps).tolist()), folder / "visits.mkv")
    excerpt = [camera.frame_at(time_s) for time_s in np.arange(*EXCERPT_S, 1 / fps).tolist()]
    record(excerpt, folder / "visits")
    Rig(folder).plug_in("realsense", excerpt)
    enroll_cast(load_recognizer(), Gallery(folder / "cast.sqlite"))


class User:
    """Works the window's own controls. Usage is read at the end of each round, with no source open."""

    def __init__(self, window, session, options):
        self.window, self.session, self.options = window, session, options
        self.usages, self.results, self.named, self.recorded, self.dropped = [], 0, 0, 0, 0
        self.troubles, self.peak_mb = set(), 0
        add = session.log.add
        session.log.add = lambda result, *rest: self.count(result) or add(result, *rest)

    def count(self, result):
        self.results += 1
        self.named += any(seen.name for seen in result.faces)

    def work(self):
        """Yields wherever it waits."""
        began_s, options = time.monotonic(), self.options
        for switch in range(options.switches):
            rounds, turn = divmod(switch, len(ROUND))
            if turn == 0:
                picker = self.window.bar.method
                picker.setCurrentIndex(rounds % len(METHODS))
                picker.activated.emit(picker.currentIndex())
            self.window.tabs.setCurrentIndex(switch % self.window.tabs.count())
            yield from self.watch(switch, began_s + 60 * options.minutes * (switch + 1) / options.switches)
            if turn == len(ROUND) - 1:
                yield from self.rest()
                print(f"{(time.monotonic() - began_s) / 60:5.1f} min  {self.usages[-1]}", flush=True)
        self.seconds = time.monotonic() - began_s

    def watch(self, switch, until_s):
        window, name = self.window, ROUND[switch % len(ROUND)]
        path = self.options.films / name
        window.file_dropped.emit(str(path) if path.exists() else name)
        feed = self.session.feed
        while not (feed.result or feed.status.message):
            yield
        window.playback.seek_requested.emit(17 * switch % (feed.status.duration_s or 1))
        if feed.status.live:
            window.enroll.name.setText("Visitor")
            window.enroll.start_button.click()
        while time.monotonic() < until_s or not (feed.recording or feed.status.message):
            if not feed.recording:
                window.bar.record_button.click()
            if feed.status.state == "ended":
                window.playback.play_button.click()
            self.peak_mb = max(self.peak_mb, memory_mb())
            self.troubles |= {feed.status.message, feed.problem} - {""}
            yield
        if recording := feed.recording:
            self.recorded, self.dropped = self.recorded + recording.kept, self.dropped + recording.dropped
            for finished in set(recording.path.parent.glob("*.mkv")) - {recording.path}:
                finished.unlink()

    def rest(self):
        """A source that fails holds no frames, so that all readings compare."""
        self.window.file_dropped.emit(str(self.options.films / "absent"))
        while not self.session.feed.status.message:
            yield
        for _ in range(1000 // TICK_MS):
            yield
        self.usages.append(Usage.now(self.peak_mb))
        self.peak_mb = 0

    def report(self):
        """Whether nothing leaked."""
        warm, later = self.usages[:WARM_UP_ROUNDS], self.usages[WARM_UP_ROUNDS:]
        # Each method has its own size.
        start_mb = max(usage.resting_mb for usage in warm[-len(METHODS) :])
        growth_mb = max(usage.resting_mb for usage in later) - start_mb
        peak_growth_mb = max(usage.peak_mb for usage in later) - max(usage.peak_mb for usage in warm)
        # Qt's pooled threads, and a handle of each, go after 30 s of idleness and come back.
        gained = {
            kind: max(getattr(one, kind) for one in later) - max(getattr(one, kind) for one in warm)
            for kind in ("threads", "handles", "children")
        }
        print(f"{self.options.switches} switches in {self.seconds / 60:.1f} min")
        print(f"Recognized {self.results} frames, {self.results / self.seconds:.1f} a second")
        print(f"Named someone in {self.named}, and logged {len(self.session.log.entries)} visits")
        print(f"Recorded {self.recorded} frames, and dropped {self.dropped}")
        print(f"After warm-up, memory grew by {growth_mb} MB at rest and {peak_growth_mb} MB at its peak")
        print(f"Gained since warm-up: {gained}")
        print(f"CPU time {time.process_time() / 60:.1f} min; trouble shown: {self.troubles or 'none'}")
        return max(growth_mb, peak_growth_mb) < MAX_GROWTH_MB and max(gained.values()) <= 0 and self.named > 0


def soak(options):
    from PySide6.QtCore import QTimer

    from app.window import Controller, run_window

    start, passed = Controller.start, []

    def start_with_user(controller, source):
        start(controller, source)
        user, timer = User(controller.window, controller.session, options), QTimer(controller.window)
        steps = user.work()

        def step():
            if next(steps, "done"):
                timer.stop()
                controller.close_soon()
                passed.append(user.report())

        timer.timeout.connect(step)
        timer.start(TICK_MS)

    Controller.start = start_with_user
    home = Path(os.environ["XDG_DATA_HOME"])
    save_settings(Settings(recordings_folder=str(home / "recordings")))
    Gallery().import_from(options.films / "cast.sqlite")
    run_window("demo", gallery=Gallery().path)
    sys.exit(passed != [True])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--switches", type=int, default=100)
    parser.add_argument("--fps", type=float, default=30, help="of the stored sources")
    parser.add_argument("--films", type=Path, metavar="DIR", help="keep the stored sources for the next run")
    parser.add_argument("--inner", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.switches < (fewest := (WARM_UP_ROUNDS + 1) * len(ROUND)):
        parser.error(f"give at least {fewest} switches, to get past the warm-up")
    if options.inner:
        soak(options)
    with tempfile.TemporaryDirectory() as home:
        films = options.films or Path(home, "films")
        if not films.exists():
            film(films, options.fps)
        # The window gets a process of its own, in which filming has left no memory to spare.
        folders = {"XDG_DATA_HOME": home, "XDG_CONFIG_HOME": home, **Rig(films).environment()}
        folders["OPENBLAS_NUM_THREADS"] = "1"  # as the command does
        command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--films", str(films), "--inner"]
        sys.exit(subprocess.call(command, env=os.environ | folders))


if __name__ == "__main__":
    main()
