"""Installs the last commit as a wheel and from git, each in a clean environment, and uses both.

It needs git and the package index, takes some minutes and 3 GB of disk, and leaves nothing behind.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The one-shot protocol of docs/measurements/accuracy.md, with one probe for each person.
ENROLLED, PROBE, LENS = "26.png", "27.png", ("--intrinsics", "365")
WINDOW_PATIENCE_S, WINDOW_RUN_S = 300, 5


class Installation:
    def __init__(self, folder: Path) -> None:
        venv.create(folder / "venv", with_pip=True)
        self.folder, self.programs = folder, folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        hidden = ("PYTHONPATH", "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        self.environment = {name: value for name, value in os.environ.items() if name not in hidden}
        for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            self.environment[name] = str(folder / "user")

    def run(self, program: str, *arguments: object) -> str:
        command = [str(self.programs / program), *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)

    def nearest_faces(self, *arguments: object) -> list[dict]:
        lines = self.run("depthface", "identify", *arguments, "--json").splitlines()
        return [face for line in lines for face in json.loads(line)["faces"][:1]]

    def window_runs(self) -> bool:
        """The cast's gallery appears once the window has opened the demo and loaded the models."""
        command = [str(self.programs / "depthface"), "gui", "--source", "demo"]
        environment = self.environment | {"QT_QPA_PLATFORM": "offscreen"}
        with subprocess.Popen(command, cwd=self.folder, env=environment, stderr=subprocess.PIPE) as window:
            for _ in range(WINDOW_PATIENCE_S):
                time.sleep(1)
                if (cast := list(self.folder.glob("user/*/demo-*"))) or window.poll() is not None:
                    break
            time.sleep(WINDOW_RUN_S)
            alive = window.poll() is None
            window.kill()
            return alive and bool(cast) and b"Traceback" not in window.communicate()[1]


def check(claim: str, holds: bool) -> None:
    print(f"  {'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        sys.exit(1)


def use(installed: Installation, people: list[Path]) -> None:
    check("the window runs the demo", installed.window_runs())
    if sys.platform == "linux":
        check("with no display, the demo names its cast", "Demo C at" in installed.run("depthface"))
    for person in people:
        installed.run("depthface", "enroll", person.name, person / ENROLLED, *LENS)
    methods = installed.run("python", "-c", "from recognition.methods import METHODS; print(*METHODS)")
    for method in methods.split():
        faces = installed.nearest_faces("demo", "--frames", 10, "--method", method)
        check(f"{method} names Demo A", "Demo A" in [face["name"] for face in faces])
        faces = installed.nearest_faces(*(person / PROBE for person in people), *LENS, "--method", method)
        best = [face["candidates"][0]["name"] for face in faces]
        check(f"{method} ranks {len(people)} real people first", best == [person.name for person in people])
    installed.run("depthface", "reconstruct", people[0] / ENROLLED, *LENS, "-o", "face")
    installed.run("depthface", "simulate", "-o", "people", "--camera", "kinect-v2", "--people", 2)
    installed.run("depthface", "evaluate", "people", "--enroll", "enroll-1*", "-o", "report")
    check("reconstruct, simulate and evaluate run", (installed.folder / "report" / "report.html").exists())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the folder of real Kinect faces, one subfolder a person")
    parser.add_argument("--first", metavar="REQUIREMENT", help="install this first, such as a CPU torch")
    options = parser.parse_args()
    people = sorted(path.parent for path in options.faces.resolve().glob(f"*/{ENROLLED}"))[:3]
    if not people:
        parser.error(f"no subfolder of {options.faces} holds a {ENROLLED}")
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    repository = f"git+{ROOT.as_uri()}@{commit}"
    for way in ("wheel", "git"):
        print(f"Installing {commit[:7]} from {way}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            installed, requirement = Installation(Path(scratch)), repository
            if way == "wheel":
                installed.run("pip", "wheel", "--quiet", "--no-deps", repository)
                (requirement,) = map(str, installed.folder.glob("depthface-*.whl"))
            for wanted in filter(None, (options.first, requirement)):
                installed.run("pip", "install", "--quiet", "--no-compile", wanted)
            use(installed, people)


if __name__ == "__main__":
    main()
