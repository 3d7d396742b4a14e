"""The command line and the window, each in a fresh process."""

import os
import subprocess
import sys
import time
from contextlib import closing

from sensors.recorder import Recorder
from tests.benchmarks.speed import clips

RUNS = 3


def report(bench):
    for name, count in (("still", 1), ("video.mkv", 300)):
        with closing(Recorder(bench.folder / name)) as recorder:
            for frame in clips.played(clips.ONE_FACE, count):
                recorder.add(frame, wait=True)
    (image,) = (bench.folder / "still").glob("*.png")
    using, crowd = _options(bench), f"{bench.crowd_size:,} enrolled"
    few, many = (("--gallery", gallery.path) for gallery in (bench.gallery, bench.crowd))
    for title, runs, *arguments in (
        ("--help", RUNS, "--help"),
        ("identify one image", RUNS, "identify", image, *using, *few),
        (f"identify one image, {crowd}", RUNS, "identify", image, *using, *many),
        ("identify 10 s of 640x576 video", 1, "identify", bench.folder / "video.mkv", *using, *few),
        ("enroll one image", 1, "enroll", "Ann", image, *using, "--gallery", bench.folder / "new"),
        ("reconstruct one image", 1, "reconstruct", image, *using, "-o", bench.folder / "mesh"),
        (f"people list, {crowd}", 1, "people", "list", *many),
    ):
        seconds = min(_run_s(bench, arguments) for _ in range(runs))
        print(f"depthface {title:<48}{seconds:7.2f} s", flush=True)


def report_window(bench):
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1200x24"] if headless else []
    command = [*screen, sys.executable, "-m", "tests.benchmarks.window", *_options(bench)]
    print("The demo, on a first start", flush=True)
    subprocess.run(command, check=True)
    print(f"The demo, with {bench.crowd_size:,} enrolled", flush=True)
    subprocess.run([*command, "--seconds", "8", "--gallery", bench.crowd.path], check=True)


def _options(bench):
    return "--method", bench.method, "--device", bench.device


def _run_s(bench, arguments):
    clock = (lambda: sum(os.times()[2:4])) if bench.clock is time.process_time else bench.clock
    started_s = clock()
    subprocess.run([sys.executable, "-m", "app", *map(str, arguments)], check=True, capture_output=True)
    return clock() - started_s
