"""The depth cameras that the operating system sees, whether or not an SDK can use them."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sensors.errors import CameraError, CameraProblem
from sensors.files.kinect_calibration import KINECT_MODEL

SYSFS = Path("/sys/bus/usb/devices")
DEVICE_NODES = Path("/dev/bus/usb")
_KINECTS = {"045e:097c": KINECT_MODEL, "2bc5:066b": "Orbbec Femto Bolt", "2bc5:0669": "Orbbec Femto Mega"}
_USB3_MBIT = 5000


@dataclass(frozen=True)
class UsbCamera:
    kind: str
    """`realsense` or `kinect`."""
    model: str
    usb_id: str
    link: str = ""
    accessible: bool = True

    def permission_error(self) -> CameraError:
        vendor, product = self.usb_id.split(":")
        # An Azure Kinect is five USB devices, and its SDK opens several of them.
        product = "097[a-e]" if self.model == KINECT_MODEL else product
        rule = (
            f'ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{product}", GROUP="video", TAG+="uaccess"'
        )
        return CameraError(
            CameraProblem.NO_PERMISSION,
            f"No permission to use the {self.model}; run this, then plug it in again: "
            f"echo '{rule}' | sudo tee -a /etc/udev/rules.d/70-depthface.rules",
        )


def plugged_in(kind: str) -> list[UsbCamera]:
    return [camera for camera in (_windows() if sys.platform == "win32" else _linux()) if camera.kind == kind]


def check_access(kind: str) -> None:
    """SDKs report a missing udev rule as no camera or a busy one, so ask the system."""
    for camera in plugged_in(kind):
        if not camera.accessible:
            raise camera.permission_error()


def parse_pnputil(listing: str) -> Iterator[UsbCamera]:
    """Its labels are translated, so go by the values: an instance ID, then the description."""
    for vendor, product, name in re.findall(r"USB\\VID_(\w{4})&PID_(\w{4}).*\n[^:\n]*:(.*)", listing):
        usb_id = f"{vendor}:{product}".lower()
        if known := _recognize(usb_id, name.strip()):
            yield UsbCamera(*known, usb_id)


def _recognize(usb_id: str, product_name: str) -> tuple[str, str] | None:
    if usb_id in _KINECTS:
        return "kinect", _KINECTS[usb_id]
    return ("realsense", product_name) if "realsense" in product_name.lower() else None


def _windows() -> Iterator[UsbCamera]:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["pnputil", "/enum-devices", "/connected"]
        listing = subprocess.check_output(command, text=True, errors="replace", timeout=3)
        yield from {camera.usb_id: camera for camera in parse_pnputil(listing)}.values()


def _linux() -> Iterator[UsbCamera]:
    for device in sorted(path.parent for path in SYSFS.glob("*/product")):
        with suppress(OSError, ValueError):  # unplugged while we read
            vendor, product, name, speed_mbit, bus, number = (
                (device / attribute).read_text(errors="replace").strip()
                for attribute in ("idVendor", "idProduct", "product", "speed", "busnum", "devnum")
            )
            if known := _recognize(f"{vendor}:{product}", name):
                link = "USB 3" if float(speed_mbit) >= _USB3_MBIT else "USB 2"
                node = DEVICE_NODES / f"{int(bus):03d}" / f"{int(number):03d}"
                yield UsbCamera(*known, f"{vendor}:{product}", link, os.access(node, os.R_OK | os.W_OK))
