"""The real RealSense SDK, with a software device in every context. It goes first on the child's path.

The real context never gets DDS, whatever the product asks for: a test must not speak to the network.
"""

import importlib
import json
import os
import sys
import threading
import time
from types import SimpleNamespace

from sensors.files.calibration import Calibration
from tests.sensors.rig import STAND_INS, Rig

rig = Rig.in_child()
if rig.get("missing_sdk") == "realsense":
    raise ImportError("libusb-1.0.so.0: cannot open shared object file: No such file or directory")

# Set here and not by the test, so that it cannot reach an SDK without this stand-in.
os.environ["DEPTHFACE_ETHERNET"] = rig.get("ethernet_variable", "")
rig.note("upload_variable", os.environ.get("RS2_RUM_CLOUD_ENABLED"))

sys.path.remove(str(STAND_INS))
del sys.modules["pyrealsense2"]
rs = importlib.import_module("pyrealsense2")
real_context, real_open, real_stop = rs.context, rs.sensor.open, rs.sensor.stop
real_set_option, real_get_option = rs.sensor.set_option, rs.sensor.get_option


def add_mode(sensor, lens, uid, width, height, fps):
    intrinsics = rs.intrinsics()
    intrinsics.width, intrinsics.height = width, height
    intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = lens.fx, lens.fy, lens.cx, lens.cy
    intrinsics.model = rs.distortion.brown_conrady
    stream = rs.video_stream()
    stream.type, stream.fmt, stream.bpp, stream.uid = rs.stream.depth, rs.format.z16, 2, uid
    stream.width, stream.height, stream.fps, stream.intrinsics = width, height, fps, intrinsics
    return sensor.add_video_stream(stream).as_video_stream_profile()


def add_option(sensor, option, top):
    span = rs.option_range()
    span.min, span.max, span.step, span.default = 0, top, 1, 0
    sensor.add_option(option, span)


def make_device(serial):
    calibration = Calibration.from_json(rig.get("calibration"))
    lens = calibration.intrinsics
    device = rs.software_device()
    device.register_info(rs.camera_info.name, rig.get("model", "Intel RealSense D435"))
    device.register_info(rs.camera_info.serial_number, serial)
    device.register_info(rs.camera_info.product_line, "D400")
    if rig.get("on_ethernet"):
        device.register_info(rs.camera_info.connection_type, "DDS")
    else:
        device.register_info(rs.camera_info.usb_type_descriptor, rig.get("usb", "3.2"))
    sensor = device.add_sensor("Stereo Module")
    # `get_depth_scale` goes on giving this, as a D400's gives what it cached on opening (d400-device.cpp).
    sensor.add_read_only_option(rs.option.depth_units, rig.get("left_unit_mm", calibration.unit_mm) / 1000)
    sensor.add_read_only_option(rs.option.stereo_baseline, rig.get("baseline_mm", 50))
    add_option(sensor, rs.option.emitter_enabled, 2)
    add_option(sensor, rs.option.visual_preset, 5)
    modes = rig.get("modes", [(lens.width, lens.height, 30)])
    return device, sensor, [add_mode(sensor, lens, uid, *mode) for uid, mode in enumerate(modes)]


def push(sensor, profile, depth, number):
    frame = rs.software_video_frame()
    frame.pixels, frame.bpp, frame.stride = depth, 2, 2 * depth.shape[1]
    frame.frame_number, frame.timestamp = number, number * 1000 / 30
    frame.domain, frame.profile = rs.timestamp_domain.hardware_clock, profile
    sensor.on_video_frame(frame)


def feed(sensor, profile):
    frames, start_s = rig.frames()[:, : profile.height(), : profile.width()].copy(), time.monotonic()
    for number in range(1, sys.maxsize):
        time.sleep(max(start_s + number / 30 - time.monotonic(), 0))
        settings = rig.settings()
        if settings.get("plugged") and not settings.get("stalled") and number not in settings.get("skip", ()):
            push(sensor, profile, frames[number % len(frames)], number)
            rig.misbehave("while_streaming")


class Context:
    def __init__(self, settings=None):
        if settings and rig.get("takes_no_settings"):
            raise TypeError("__init__(): incompatible constructor arguments")
        # As in context.cpp, the settings override the SDK's configuration file.
        dds = json.loads(settings or "{}").get("dds", {}).get("enabled", rig.get("dds_in_file", False))
        rig.note("dds", dds)
        self.context = real_context(json.dumps({"dds": {"enabled": False}}))
        self.load_device = self.context.load_device
        self.announced = []
        self.context.set_devices_changed_callback(lambda news: self.announced.append(news.get_new_devices()))
        found = rig.get("plugged") == "realsense" and (dds or not rig.get("on_ethernet"))
        serials = rig.get("serials", ["1234"]) if found else []
        self.devices = [make_device(serial) for serial in serials]
        for device, sensor, profiles in self.devices:
            device.add_to(self.context)
            if rig.get("busy"):
                real_open(sensor, profiles[0])
        rs.sensor.open = lambda sensor, profile: self.open(sensor, profile)

    def query_devices(self):
        return self.context.query_devices() if rig.get("plugged") else []

    def open(self, sensor, profile):
        rig.misbehave("while_opening")
        if waited_s := rig.get("open_takes_s"):
            time.monotonic = lambda now=time.monotonic: now() + waited_s
        if profile.width() in rig.get("refused_widths", ()) or rig.get("open_error"):
            raise RuntimeError(rig.get("open_error", "Failed to resolve the request"))
        real_open(sensor, profile)
        for device, software_sensor, profiles in self.devices:
            if software_sensor.get_active_streams():
                rig.note("opened", device.get_info(rs.camera_info.serial_number))
                (own,) = (own for own in profiles if own.unique_id() == profile.unique_id())
                threading.Thread(target=feed, args=(software_sensor, own), daemon=True).start()


def stop(sensor):
    rig.misbehave("while_stopping")
    real_stop(sensor)
    rig.note("stopped")


def set_option(sensor, option, value):
    real_set_option(sensor, option, value)
    rig.note("option", [option.name, sensor.get_option(option)])


def get_option(sensor, option):
    """A preset rewrites the unit that another program left in the camera (advanced_mode.cpp)."""
    if option == rs.option.depth_units and real_get_option(sensor, rs.option.visual_preset):
        return Calibration.from_json(rig.get("calibration")).unit_mm / 1000
    return real_get_option(sensor, option)


def hardware_reset(device):
    rig.note("reset")
    rig.set(stalled=False)


def set_region(region):
    """The SDK's software sensor has no auto-exposure."""
    rig.note("region", [region.min_x, region.min_y, region.max_x, region.max_y])
    if rig.get("refuse_region"):
        raise RuntimeError("hwmon command 0x44 failed (response -6= Invalid parameter)")


def record_db3(path):
    """Writes the rig's frames with the SDK's own recorder."""
    device, sensor, (profile,) = make_device("1234")
    recorder = rs.recorder(path, device)
    (recorded,) = recorder.query_sensors()
    real_open(recorded, recorded.get_stream_profiles()[0])
    recorded.start(lambda frame: None)
    for number, depth in enumerate(rig.frames(), 1):
        push(sensor, profile, depth, number)
        time.sleep(1 / 30)
    real_stop(recorded)
    recorded.close()


rs.context, rs.record_db3 = Context, record_db3
rs.sensor.stop, rs.sensor.set_option, rs.device.hardware_reset = stop, set_option, hardware_reset
rs.sensor.get_option = get_option
rs.sensor.is_roi_sensor = lambda sensor: True
rs.sensor.as_roi_sensor = lambda sensor: SimpleNamespace(set_region_of_interest=set_region)
sys.platform = rig.get("platform", sys.platform)
