"""ROS recordings, written by rosbags with the topics that the cameras' drivers publish."""

import struct

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from recognition.enrollment.person_folders import sources_in
from sensors.errors import SourceError
from sensors.lens import Intrinsics
from sensors.opening import SourceOptions, open_source

DEPTH = np.arange(700, 748, dtype="<u2").reshape(6, 8)
LENS = Intrinsics(8, 6, 360, 366, 4, 3, (0.1, -0.2))
START_NS, PERIOD_NS = 1_790_000_000_123_456_789, 400_000_001


def image(values=DEPTH, encoding="16UC1", padding=0):
    rows = np.pad(values.view("u1"), ((0, 0), (0, padding)))
    return "Image", *values.shape, encoding, values.dtype.byteorder == ">", rows.shape[1], rows.ravel()


def compressed(values, form, header=bytes(12)):
    return "CompressedImage", form, np.frombuffer(header + cv2.imencode(".png", values)[1].tobytes(), "u1")


def info(scale=1, binning=0, roi=(0, 0, 0, 0), focal_px=360):
    k = np.array([[focal_px * scale, 0, 4 * scale], [0, 366 * scale, 3 * scale], [0, 0, 1.0]])
    p = np.array([300, 0, 4, 0, 0, 300, 3, 0, 0, 0, 1, 0.0])
    matrices = np.array([0.1, -0.2, 0, 0, 0]), k.ravel(), np.eye(3).ravel(), p
    return "CameraInfo", 6 * scale, 8 * scale, "plumb_bob", *matrices, binning, binning, (*roi, False)


def record(path, topics, count=1, compression=None):
    """A `.bag`, or else a ROS 2 folder, of which a `.db3` or `.mcap` is the one file."""
    is_ros1 = path.suffix.lower() == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    folder = path.with_name("bag") if path.suffix else path
    plugin = rosbag2.StoragePlugin["MCAP" if path.suffix.lower() == ".mcap" else "SQLITE3"]
    writer = rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(folder, version=8, storage_plugin=plugin)
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    stamp = store.types["builtin_interfaces/msg/Time"](1, 0)
    header = store.types["std_msgs/msg/Header"](*[0] * is_ros1, stamp, "optical")
    with writer:
        for topic, (kind, *fields) in topics.items():
            if kind == "CameraInfo":
                fields[-1] = store.types["sensor_msgs/msg/RegionOfInterest"](*fields[-1])
            kind = f"sensor_msgs/msg/{kind}"
            connection = writer.add_connection(topic, kind, typestore=store)
            content = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(
                store.types[kind](header, *fields), kind
            )
            for index in range(count):
                writer.write(connection, START_NS + index * PERIOD_NS, content)
    if path.suffix and not is_ros1:
        next(folder.glob("bag*")).rename(path)
    return path


def only_frame(path, *options):
    with open_source(path, SourceOptions(*options)) as source:
        (frame,) = source
    return frame


PLAIN = {"/depth/image_raw": image(), "/depth/camera_info": info()}


@pytest.mark.parametrize(
    ("name", "compression"),
    [
        ("a.BAG", None),
        ("Zoë #1 50%41.db3", None),
        ("a.MCAP", None),
        ("folder", "FILE"),
        ("folder", "MESSAGE"),
    ],
)
def test_every_container_plays_and_seeks(tmp_path, name, compression):
    path = record(tmp_path / name, PLAIN, 5, compression)
    assert str(path) in sources_in(str(tmp_path))
    assert sources_in(str(path)) == [str(path)]
    with open_source(path) as source:
        frames = list(source)
        times_s = [frame.timestamp_s for frame in frames]
        assert np.diff(times_s) == pytest.approx([0.4] * 4, abs=1e-5)
        assert (source.frame_count, source.timeline_s()) == (5, (times_s[0], times_s[-1]))
        assert [frame.timestamp_s for frame in source.frames_from(times_s[3])] == times_s[3:]
    assert (frames[0].intrinsics, frames[0].millimetres().tolist()) == (LENS, DEPTH.tolist())


@pytest.mark.parametrize(
    "message",
    [
        image(DEPTH.astype(">u2"), "mono16", padding=3),
        image(DEPTH.astype("<f4") / 1000, "32FC1"),
        image(DEPTH.astype("<f4"), "32FC1"),
        compressed(DEPTH, "16UC1; compressedDepth png"),
        compressed(DEPTH, "16UC1; png compressed ", b""),
        compressed(
            np.rint(1e7 / DEPTH - 1009).astype("u2"),
            "32FC1; compressedDepth",
            struct.pack("<iff", 0, 1e4, -1009),
        ),
    ],
)
def test_every_encoding_gives_millimetres(tmp_path, message):
    topic = "/depth/image_raw" + "/compressedDepth" * (message[0] != "Image")
    frame = only_frame(record(tmp_path / "a.bag", {topic: message, "/depth/camera_info": info()}))
    assert frame.millimetres() == pytest.approx(DEPTH, abs=0.11)


@pytest.mark.parametrize(
    ("topics", "lens"),
    [
        ({"/depth/image_raw": image(), "/depth/camera_info": info(2, binning=2)}, LENS),
        (
            {"/depth/image_raw": image(), "/depth/camera_info": info(4, 2, (8, 6, 12, 16))},
            Intrinsics(8, 6, 720, 732, 4, 3, LENS.distortion),
        ),
        ({"/depth/image_rect_raw": image(), "/depth/camera_info": info()}, Intrinsics(8, 6, 300, 300, 4, 3)),
        ({"/aligned_depth_to_color/image_raw": image(), "/color/camera_info": info()}, LENS),
        (
            {
                "/aligned_depth_to_color/image_raw": image(DEPTH + 9),
                "/aligned_depth_to_color/camera_info": info(2),
                **PLAIN,
            },
            LENS,
        ),
        (
            {
                "/k2/sd/image_ir": image(DEPTH + 9),
                "/k2/sd/image_depth": image(),
                "/k2/sd/camera_info": info(),
            },
            LENS,
        ),
    ],
    ids=["binned", "cropped", "rectified", "aligned", "plain before aligned", "beside infrared"],
)
def test_the_topic_and_its_lens(tmp_path, topics, lens):
    frame = only_frame(record(tmp_path / "a.bag", topics), 500)
    assert (frame.intrinsics, frame.depth.tolist()) == (lens, DEPTH.tolist())


@pytest.mark.parametrize(
    ("camera_info", "cause"),
    [(info(focal_px=0), "no calibrated camera_info"), (info(2), "camera_info describes 16x12")],
)
def test_a_lens_that_the_bag_lacks_is_asked_for(tmp_path, camera_info, cause):
    path = record(tmp_path / "a.bag", PLAIN | {"/depth/camera_info": camera_info})
    with pytest.raises(SourceError, match=cause) as caught:
        open_source(path)
    assert caught.value.option == "intrinsics"
    assert only_frame(path, 500).intrinsics.fx == 500


@pytest.mark.parametrize(
    ("topics", "cause"),
    [
        ({"/ir/image_raw": image()}, r"no depth images, only /ir/image_raw \(16UC1\)"),
        ({"/depth/image": compressed(DEPTH, "16UC1; compressedDepth rvl")}, "RVL"),
        ({"/depth/image": image(np.ones((1, 5000), "<u2"))}, "4096"),
    ],
)
def test_a_sound_bag_that_is_of_no_use_says_why(tmp_path, topics, cause):
    with pytest.raises(SourceError, match=cause):
        open_source(record(tmp_path / "a.bag", topics))


def test_floats_have_one_unit_however_far_the_frame_reaches(tmp_path):
    near, far = (
        only_frame(
            record(
                tmp_path / f"{metres}.bag",
                PLAIN | {"/depth/image_raw": image(DEPTH * np.float32(metres / 700), "32FC1")},
            )
        )
        for metres in (1, 9)
    )
    assert (far.unit_mm, far.millimetres()[0, 0]) == (near.unit_mm, 9000)


def test_one_stray_pixel_does_not_turn_float_millimetres_into_metres(tmp_path):
    depth = DEPTH.astype("<f4")
    depth[0, 0] = 30
    topics = {"/depth/image_raw": image(depth, "32FC1"), "/depth/camera_info": info()}
    assert only_frame(record(tmp_path / "a.bag", topics)).millimetres() == pytest.approx(depth, abs=0.13)


def test_a_recording_that_is_cut_short_is_one_line(tmp_path):
    path = record(tmp_path / "a.mcap", PLAIN)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(SourceError, match=r"^[^\n]*cut short[^\n]*$"):
        open_source(path)
