"""The real fakenect and the real OpenNI2, each with the few calls replaced that would need a camera."""

import ctypes
import ctypes.util
import importlib
import os
import signal
import sys
import time

import numpy as np

from sensors.cameras.sdks.libfreenect import Registration
from sensors.cameras.sdks.openni2 import DeviceInfo, StreamProperty, VideoMode
from tests.sensors.kinect_files import fakenect_library, write_fakenect, write_kinect2_oni
from tests.sensors.rig import Rig

rig = Rig.in_child()
CDLL = ctypes.CDLL
ROUNDS = 40


class Library:
    def __init__(self, file):
        self.real = CDLL(file)

    def __getattr__(self, name):
        return getattr(self.real, name)


class Fakenect(Library):
    def __init__(self):
        super().__init__(fakenect_library())
        registration = Registration(
            reference_distance=120, reference_pixel_size=rig.get("pixel_size", 0.1042)
        )
        self.freenect_copy_registration = lambda device: registration

    def freenect_num_devices(self, context):
        return int(rig.get("plugged") == "kinect1")

    def freenect_open_device(self, *arguments):
        folder = write_fakenect(rig.folder / "fakenect", rig.frames(), ROUNDS, rig.get("skip", ()))
        os.environ["FAKENECT_PATH"] = str(folder)
        return -1 if rig.get("busy") else self.real.freenect_open_device(*arguments)

    def freenect_select_subdevices(self, context, flags):
        rig.note("subdevices", flags)

    def freenect_start_depth(self, device):
        return -1 if rig.get("refuse_start") else self.real.freenect_start_depth(device)

    def freenect_set_flag(self, device, flag, value):
        return 0 if rig.get("for_windows") else -1

    def freenect_process_events_timeout(self, context, timeout):
        if not rig.get("plugged"):
            return -1
        if rig.get("stalled"):
            time.sleep(0.05)
            return 0
        return self.real.freenect_process_events_timeout(context, timeout)


class Freenect2Driver(Library):
    """libfreenect2's driver, after its DeviceDriver.cpp, VideoStream.cpp and DepthStream.cpp.

    A file gives the frames. It is opened only as the stream starts, when the video mode has set their size.
    """

    modes = (bytes(VideoMode(100, 640, 480, 30)), bytes(VideoMode(100, 512, 424, 30)))
    mode = modes[0]

    def oniGetDeviceList(self, devices, count):
        sizes = ("", "&depth-size=640x480", "&depth-size=512x424") if rig.get("plugged") == "kinect2" else ()
        infos = [DeviceInfo(f"freenect2://0?serial=0123{size}".encode()) for size in sizes]
        self.listed = (DeviceInfo * 3)(*infos)
        devices._obj.contents, count._obj.value = self.listed[0], len(sizes)
        return 0

    def oniDeviceOpen(self, uri, device):
        """It makes its streams before it reads the URI's options, which therefore do nothing."""
        pipeline = os.environ.get("LIBFREENECT2_PIPELINE", "gl")
        rig.note("pipeline", pipeline)
        if pipeline == "gl" and not (os.environ.get("DISPLAY") and rig.get("opengl", True)):
            os._exit(255)
        rig.note("reset")
        if rig.get("busy"):
            os.kill(os.getpid(), signal.SIGKILL)  # for its null dereference, without the core dump
        self.device = device._obj
        return 0

    def oniDeviceCreateStream(self, device, sensor, stream):
        rig.note("sensor", sensor)
        self.sensor = sensor
        return 0

    def oniStreamSetProperty(self, stream, key, value, size):
        if key != StreamProperty.VIDEO_MODE or bytes(value._obj)[:size] not in self.modes:
            return 3
        self.mode = bytes(value._obj)
        return 0

    def oniStreamStart(self, stream):
        rig.misbehave("while_starting")
        depths = np.concatenate([rig.frames()] * 3)
        path = write_kinect2_oni(rig.folder / "driver.oni", depths, padded=self.mode == self.modes[0])
        return (
            self.real.oniDeviceOpen(bytes(path), ctypes.byref(self.device))
            or self.real.oniDeviceCreateStream(self.device, self.sensor, ctypes.byref(stream))
            or self.real.oniStreamStart(stream)
        )

    def oniWaitForAnyStream(self, streams, count, index, timeout_ms):
        if rig.get("stalled") or not rig.get("plugged"):
            time.sleep(timeout_ms / 1000)
            return 102
        return self.real.oniWaitForAnyStream(streams, count, index, timeout_ms)

    def oniStreamStop(self, stream):
        if rig.get("stalled") or not rig.get("plugged"):
            time.sleep(3600)  # it joins a thread that waits for the next frame
        self.real.oniStreamStop(stream)


def load(file, *arguments, **options):
    if "libfreenect" in str(file):
        return Fakenect()
    return Freenect2Driver(file) if "OpenNI2" in str(file) else CDLL(file, *arguments, **options)


def install():
    importlib.import_module("sensors.cameras.registry")
    ctypes.CDLL = load
    if rig.get("missing_sdk") in ("kinect1", "kinect2"):
        ctypes.util.find_library = lambda name: None
    sys.platform = rig.get("platform", sys.platform)
