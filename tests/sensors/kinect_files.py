"""Writes what fakenect and OpenNI2 play, and finds those two libraries."""

import ctypes.util
import math
import struct
from pathlib import Path

import numpy as np
import pytest

KINECT_V1_FOV_DEG = (58.5, 45.6)
_INT, _GENERAL, _DATA_BEGIN, _READY, _NEW_DATA, _END, _NODE_ADDED = 3, 6, 8, 9, 10, 11, 13


def fakenect_library():
    found = sorted(Path("/usr/lib").glob("*/fakenect/libfreenect.so*"))
    return str(found[0]) if found else None


def need(kind):
    """Skips a test on a system without the real library of this kind of camera."""
    if not (fakenect_library() if kind == "kinect1" else ctypes.util.find_library("OpenNI2")):
        pytest.skip("needs Debian's libfreenect0.5 and libopenni2-0")


def write_fakenect(folder, depths, rounds=1, skip=()):
    folder.mkdir(exist_ok=True)
    names = []
    for number in range(rounds * len(depths)):
        # The clock is about to wrap.
        name = f"d-{1 + number / 30:.6f}-{(number - 5) * 2_002_155 % 2**32}.pgm"
        (folder / name).unlink(missing_ok=True)
        if number < len(depths):
            (folder / name).write_bytes(b"P5 640 480 65535\n" + depths[number].astype("<u2").tobytes())
        else:
            (folder / name).symlink_to(names[number % len(depths)])
        names.append(name)
    (folder / "INDEX.txt").write_text("".join(f"{name}\n" for i, name in enumerate(names) if i not in skip))
    return folder


def write_oni(path, depths, fov_deg, mirror=False, pixel_format=100):
    """The records of OpenNI2's own recorder, uncompressed and without a seek table."""
    count, height, width = np.shape(depths)
    last_us, mode = count * 33_333, struct.pack("<3I", width, height, 30)

    def record(kind, fields=b"", payload=b""):
        return struct.pack("<4s4IQ", b"NIR", kind, 1, 28 + len(fields), len(payload), 0) + fields + payload

    def sized(data):
        return struct.pack("<I", len(data)) + data

    def setting(name, value):
        kind, data = (_INT, struct.pack("<Q", value)) if isinstance(value, int) else (_GENERAL, value)
        return record(kind, sized(name.encode() + b"\0") + sized(data))

    settings = {
        "oniRequiredFrameSize": 2 * width * height,
        "xnIsGenerating": 1,
        "xnDeviceMaxDepth": 10_000,
        "xnMapOutputMode": mode,
        "oniPixelFormat": pixel_format,
        "xnBytesPerPixel": 2,
        "xnCropping": bytes(12),
        "xnMirror": int(mirror),
    } | ({"xnFOV": struct.pack("<2d", *map(math.radians, fov_deg))} if fov_deg else {})
    parts = [
        struct.pack("<4s2BHIQI", b"NI10", 1, 0, 1, 0, last_us, 1),
        record(_NODE_ADDED, sized(b"Depth\0") + struct.pack("<I4sI3Q", 2, b"NONE", count, 0, last_us, 0)),
        *(setting(*item) for item in settings.items()),
        record(_READY),
        record(_DATA_BEGIN, struct.pack("<IQ", count, last_us)),
        *(
            record(_NEW_DATA, struct.pack("<QI", number * 33_333, number), depth.astype("<u2").tobytes())
            for number, depth in enumerate(depths, 1)
        ),
        record(_END),
    ]
    path.write_bytes(b"".join(parts))
    return path


def write_kinect2_oni(path, depths, padded=False):
    """True frames as libfreenect2's driver gives them: mirrored unsaid, and with the wrong field of view."""
    depths = np.asarray(depths)[:, :, ::-1]
    return write_oni(
        path, np.pad(depths, ((0, 0), (0, 56), (0, 128))) if padded else depths, KINECT_V1_FOV_DEG
    )
