"""A make-believe desk with cameras on it, which the stand-in SDKs in the child process look at.

Everything passes through files in one folder, so a test can unplug or stall a camera while it runs.
"""

import ctypes
import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

from sensors.cameras import usb
from sensors.files.calibration import Calibration

STAND_INS = Path(__file__).parent / "stand_ins"
PROJECT = Path(__file__).parents[2]
VARIABLE = "DEPTHFACE_TEST_RIG"


class Rig:
    def __init__(self, folder):
        self.folder = Path(folder)

    @classmethod
    def in_child(cls):
        rig = cls(os.environ[VARIABLE])
        usb.SYSFS, usb.DEVICE_NODES = rig.folder / "sysfs", rig.folder / "nodes"
        rig.note("pid", os.getpid())
        return rig

    def environment(self):
        return {VARIABLE: str(self.folder), "PYTHONPATH": os.pathsep.join([str(STAND_INS), str(PROJECT)])}

    def settings(self):
        path = self.folder / "settings.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def get(self, key, default=None):
        return self.settings().get(key, default)

    def set(self, **changes):
        draft = self.folder / "draft.json"
        draft.write_text(json.dumps(self.settings() | changes))
        draft.replace(self.folder / "settings.json")

    def plug_in(self, kind, frames, **settings):
        """A camera that sends these frames round and round."""
        np.save(self.folder / "frames.npy", np.stack([frame.depth for frame in frames]))
        self.set(plugged=kind, calibration=Calibration.of(frames[0]).to_json(), **settings)

    def show_on_usb(self, usb_id, product, speed_mbit=5000, accessible=True):
        device = self.folder / "sysfs" / "2-1"
        device.mkdir(parents=True)
        vendor, product_id = usb_id.split(":")
        attributes = {"idVendor": vendor, "idProduct": product_id, "product": product, "speed": speed_mbit}
        for name, value in (attributes | {"busnum": 2, "devnum": 7}).items():
            (device / name).write_text(f"{value}\n")
        # Root may open any node, so one that is absent stands for one that is forbidden.
        if accessible:
            (self.folder / "nodes" / "002").mkdir(parents=True)
            (self.folder / "nodes" / "002" / "007").touch()

    def claim_on_usb(self, serial):
        """What the kernel shows of the device while another program has it through libusb."""
        (self.folder / "sysfs/2-1/serial").write_text(f"{serial}\n")
        (self.folder / "usbfs").mkdir()
        (self.folder / "sysfs/2-1/2-1:1.0").mkdir()
        (self.folder / "sysfs/2-1/2-1:1.0/driver").symlink_to(self.folder / "usbfs")

    def frames(self):
        return np.load(self.folder / "frames.npy")

    def note(self, event, value=True):
        with (self.folder / "notes.jsonl").open("a") as notes:
            notes.write(json.dumps([event, value]) + "\n")

    def notes(self, event):
        path = self.folder / "notes.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        return [value for name, value in map(json.loads, lines) if name == event]

    def misbehave(self, moment):
        """Do what the setting of this name asks."""
        if (how := self.get(moment)) is None:
            return
        self.note("misbehaved", how)
        if how == "hold_gil":
            ctypes.PyDLL(None).sleep(15)
        elif how == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        elif how == "abort":
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.abort()
        elif how == "raise":
            print("Ada's depth: 701", file=sys.stderr)
            pixels = np.full((48, 64), 4321)
            raise TypeError(f"incompatible arguments. Invoked with: {pixels!r}")
        elif how == "hang":
            time.sleep(3600)

    def children_alive(self):
        """A child that has died but that nobody has reaped yet does not count."""
        states = (Path(f"/proc/{pid}/stat") for pid in self.notes("pid"))
        return [path for path in states if _state(path) not in "ZX"]


def _state(stat):
    try:
        return stat.read_text().rpartition(") ")[2][0]
    except OSError:
        return "X"
