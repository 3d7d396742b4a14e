"""Commands on many files, and on scans, each in a fresh process. The people are those of `simulate`."""

import shutil

import numpy as np

from tests import scan_files
from tests.benchmarks.speed.commands import depthface, method_options, time_command
from tests.simulated_sitters import sitter

PEOPLE, MANY_FOLDERS = 12, 600
SCANS = {
    "a head of 11,000 points": ("cloud.ply", False, 1.8),
    "a head and a wall, a million points": ("cloud.ply", True, 0.6),
    "the same as a mesh": ("mesh.ply", True, 0.6),
}


def report(bench):
    people, many = bench.folder / "simulated", bench.folder / "many"
    depthface("simulate", "-o", people, "--camera", "azure-kinect", "--people", PEOPLE, "--seed", 77)
    folders, images = sorted(people.iterdir()), sorted(people.glob("*/*.png"))
    for index in range(MANY_FOLDERS):
        others = shutil.ignore_patterns("[!ei]*", "expression*", "enroll-[2-5]*")
        shutil.copytree(folders[index % PEOPLE], many / str(index), ignore=others)
    gallery, output = ("--gallery", bench.folder / "batch"), bench.folder / "output"
    for title, *arguments in (
        (
            f"enroll --folders, {len(images)} images of {PEOPLE} people",
            "enroll",
            "--folders",
            people,
            *gallery,
        ),
        (f"identify {len(images)} images", "identify", *images, *gallery),
        (f"identify them as {PEOPLE} folders", "identify", *folders, *gallery),
        (
            "reconstruct --every-frame of them",
            "reconstruct",
            *folders,
            "--every-frame",
            "-o",
            output / "faces",
        ),
        ("evaluate them", "evaluate", people, "--enroll", "enroll-*", "-o", output / "report"),
        (f"enroll --folders, {MANY_FOLDERS} people, an image each", "enroll", "--folders", many, *gallery),
    ):
        time_command(bench, title, *arguments, *method_options(bench))


def report_scans(bench):
    for title, (name, wall, pixel_mm) in SCANS.items():
        grid = scan_files.Grid.scanned(sitter(0), np.random.default_rng(0), wall, pixel_mm=pixel_mm)
        path = scan_files.saved(grid.placed(scan_files.ORIENTATIONS[7], 1000), bench.folder, name)
        options = *method_options(bench), "--gallery", bench.gallery.path
        time_command(bench, f"identify {title}", "identify", path, *options)
