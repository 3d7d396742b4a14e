"""The depth cameras that the operating system sees, whether or not an SDK can use them."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sensors.errors import CameraError, CameraProblem

SYSFS = Path("/sys/bus/usb/devices")
DEVICE_NODES = Path("/dev/bus/usb")
_USB3_MBIT = 5000
_MICROSOFT = "045e"


@dataclass(frozen=True)
class UsbMatch:
    """How a family's cameras show on the bus."""

    models: Mapping[str, str] = field(default_factory=dict)
    """By `vendor:product`."""
    brand: str = ""
    """For a family with too many IDs to list: the word in the names that its cameras give themselves."""
    udev_products: str = ""
    """Where a Microsoft camera is several USB devices and its SDK opens them all: a glob of their IDs."""

    def model(self, usb_id: str, product_name: str) -> str | None:
        branded = self.brand and self.brand.lower() in product_name.lower()
        return self.models.get(usb_id, product_name if branded else None)


@dataclass(frozen=True)
class UsbCamera:
    match: UsbMatch
    model: str
    usb_id: str
    link: str = ""
    accessible: bool = True

    def permission_error(self) -> CameraError:
        vendor, product = self.usb_id.split(":")
        product = self.match.udev_products if vendor == _MICROSOFT else product
        rule = (
            f'ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{product}", GROUP="video", TAG+="uaccess"'
        )
        return CameraError(
            CameraProblem.NO_PERMISSION,
            f"No permission to use the {self.model}; run this, then plug it in again: "
            f"echo '{rule}' | sudo tee -a /etc/udev/rules.d/70-depthface.rules",
        )


def plugged_in(match: UsbMatch) -> list[UsbCamera]:
    return list(_windows(match) if sys.platform == "win32" else _linux(match))


def check_access(match: UsbMatch) -> None:
    """SDKs report a missing udev rule as no camera or a busy one, so ask the system."""
    for camera in plugged_in(match):
        if not camera.accessible:
            raise camera.permission_error()


def is_claimed(serial: str) -> bool:
    """Whether a program holds this device through libusb. Only Linux tells."""
    for file in SYSFS.glob("*/serial"):
        with suppress(OSError):  # unplugged while we read
            if file.read_text(errors="replace").strip() == serial:
                return any(driver.resolve().name == "usbfs" for driver in file.parent.glob("*:*/driver"))
    return False


def parse_pnputil(listing: str, match: UsbMatch) -> Iterator[UsbCamera]:
    """Its labels are translated, so go by the values: an instance ID, then the description."""
    for vendor, product, name in re.findall(r"USB\\VID_(\w{4})&PID_(\w{4}).*\n[^:\n]*:(.*)", listing):
        usb_id = f"{vendor}:{product}".lower()
        if model := match.model(usb_id, name.strip()):
            yield UsbCamera(match, model, usb_id)


def _windows(match: UsbMatch) -> Iterator[UsbCamera]:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["pnputil", "/enum-devices", "/connected"]
        listing = subprocess.check_output(command, text=True, errors="replace", timeout=3)
        yield from {camera.usb_id: camera for camera in parse_pnputil(listing, match)}.values()


def _linux(match: UsbMatch) -> Iterator[UsbCamera]:
    for device in sorted(path.parent for path in SYSFS.glob("*/product")):
        with suppress(OSError, ValueError):  # unplugged while we read
            vendor, product, name, speed_mbit, bus, number = (
                (device / attribute).read_text(errors="replace").strip()
                for attribute in ("idVendor", "idProduct", "product", "speed", "busnum", "devnum")
            )
            if model := match.model(f"{vendor}:{product}", name):
                link = "USB 3" if float(speed_mbit) >= _USB3_MBIT else "USB 2"
                node = DEVICE_NODES / f"{int(bus):03d}" / f"{int(number):03d}"
                yield UsbCamera(match, model, f"{vendor}:{product}", link, os.access(node, os.R_OK | os.W_OK))
