"""The command line and the window, each in a fresh process."""

import os
import subprocess
import sys
import time
from contextlib import closing

from sensors.recorder import Recorder
from tests.benchmarks.speed import clips

RUNS, PAIRS = 3, 5


def report(bench):
    for name, count in (("still", 1), ("video.mkv", 300)):
        with closing(Recorder(bench.folder / name)) as recorder:
            for frame in clips.played(clips.ONE_FACE, count):
                recorder.add(frame, wait=True)
    (image,) = (bench.folder / "still").glob("*.png")
    using, crowd = method_options(bench), f"{bench.crowd_size:,} enrolled"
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
        time_command(bench, title, *arguments, runs=runs)
    _report_start_up("identify", image, *using, *few)


def report_window(bench):
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1200x24"] if headless else []
    command = [*screen, sys.executable, "-m", "tests.benchmarks.window", *method_options(bench)]
    print("The demo, on a first start", flush=True)
    subprocess.run(command, check=True)
    print(f"The demo, with {bench.crowd_size:,} enrolled", flush=True)
    subprocess.run([*command, "--seconds", "8", "--gallery", bench.crowd.path], check=True)


def method_options(bench):
    return "--method", bench.method, "--device", bench.device


def time_command(bench, title, *arguments, runs=1):
    """Prints the fastest run's wall time, and the CPU time of all its threads."""
    times = []
    for _ in range(runs):
        started_s, cpu_s = time.perf_counter(), sum(os.times()[2:4])
        depthface(*arguments)
        times.append((time.perf_counter() - started_s, sum(os.times()[2:4]) - cpu_s))
    wall_s, cpu_s = min(times)
    print(f"depthface {title:<54}{wall_s:7.2f} s, {cpu_s:.2f} s of CPU", flush=True)


def depthface(*arguments):
    subprocess.run([sys.executable, "-m", "app", *map(str, arguments)], check=True, capture_output=True)


def _report_start_up(*arguments):
    """In pairs, since the machine's speed drifts."""
    pairs = []
    for _ in range(PAIRS):
        started_s = time.perf_counter()
        depthface(*arguments)
        between_s = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import torch"], check=True)
        pairs.append((between_s - started_s, time.perf_counter() - between_s))
    ratios = sorted(ours_s / torch_s for ours_s, torch_s in pairs)
    print(f"One image, over `import torch`: {ratios[PAIRS // 2]:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")
