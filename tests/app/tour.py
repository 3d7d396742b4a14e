"""Every command with the shipped models, in one process and in the current folder."""

import os
from importlib.util import find_spec
from pathlib import Path

from app.cli.commands.gui import has_display
from app.live.session import Session
from recognition.methods import METHODS
from tests.command_line import depthface


def window_until_a_name_is_logged():
    from app.window import Controller

    start, publish, open_controllers = Controller.start, Session._publish, []

    def publish_and_close(session, *arguments):
        publish(session, *arguments)
        if session.log.entries and open_controllers:
            session.log.export_csv("log.csv")
            open_controllers.pop().close_soon()

    Controller.start = lambda self, source: (open_controllers.append(self), start(self, source))
    Session._publish = publish_and_close
    depthface("gui", "--source", "demo", "--present", "--guests")


if __name__ == "__main__":
    depthface("devices")
    depthface("simulate", "-o", "simulated", "--camera", "kinect-v2", "--people", 1)
    depthface("record", "demo", "-o", "takes/visit.mkv", "--frames", 2)
    depthface("record", "takes/visit.mkv", "-o", "takes/visit")
    depthface("enroll", "Ada", "takes/visit")
    depthface("people", "export", "export.sqlite")
    depthface("people", "import", "export.sqlite", "--gallery", "other/people.sqlite")
    depthface("reconstruct", "takes/visit.mkv", "-o", "face")
    depthface("evaluate", "simulated", "--enroll", "enroll-1*", "--probe", "neutral-1*", "-o", "report")
    for method in METHODS:
        depthface("identify", "takes/visit.mkv", "face/mesh.ply", "--method", method)
    depthface("compare", "takes/visit.mkv", "takes/visit")
    depthface("watch", "takes/visit.mkv", "--log", "visits.csv", "--learn")
    depthface("visits", "visits.csv")
    if find_spec("sqlcipher3"):
        Path("passphrase").touch(0o600)
        Path("passphrase").write_text("open sesame")
        os.environ["DEPTHFACE_PASSPHRASE_FILE"] = "passphrase"
        depthface("people", "encrypt", "--gallery", "other/people.sqlite")
    depthface("people", "remove", "Ada", "--log", "visits.csv", "--gallery", "other/people.sqlite")
    if has_display():
        window_until_a_name_is_logged()
