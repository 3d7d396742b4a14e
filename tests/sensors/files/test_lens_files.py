"""Depth images with the calibration files of other programs."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensors.errors import SourceError
from sensors.lens import Intrinsics
from sensors.opening import SourceOptions, open_source
from tests.sensors.files.damage import damaged, seeded

DEPTH = np.arange(700, 748, dtype=np.uint16).reshape(6, 8)
LENS = Intrinsics(8, 6, 365.5, 366, 4.25, 3, (0.1, -0.2, 0, 0, 1e-05))
MATRIX, DISTORTION = "[365.5, 0., 4.25, 0., 366, 3, 0., 0., 1.]", "[0.1, -0.2, 0, 0, 1e-05]"
ROS_FILE = f"""image_width: 8
image_height: 6
camera_name: Zoë
camera_matrix: {{rows: 3, cols: 3, data: {MATRIX}}}
distortion_model: plumb_bob
distortion_coefficients:
  data: {DISTORTION}
"""
ROS_MESSAGE = f'height: 6\nwidth: 8\ndistortion_model: "plumb_bob"\nD: {DISTORTION}\nK: {MATRIX}\n---\nhei'
OPEN3D = '"width": 8, "height": 6, "intrinsic_matrix": [365.5, 0, 0, 0, 366, 0, 4.25, 3, 1]'
METADATA = """Frame Info: \nType,Depth\nFormat,Z16\nFrame Number,14\nTimestamp (ms),168.90
Resolution x,8\nResolution y,6\nBytes per pixel,2\n\nIntrinsic:,
Fx,192.620239\nFy,192.5\nPPx,4.25\nPPy,3.000000
Distorsion,Brown Conrady\n"""
FILES = {
    "a.pgm": b"P5\n# Zo\xeb\n8 6\n4095\n" + DEPTH.astype(">u2").tobytes(),
    "text.pgm": b"P2 8 6 65535\r\n" + " ".join(map(str, DEPTH.ravel())).encode(),
    "a_Depth.raw": DEPTH.astype("<u2").tobytes(),
    "a_Depth_metadata.csv": METADATA.encode(),
    "ros.yaml": ROS_FILE.encode(),
}


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


def only_frame(path, intrinsics=None):
    (frame,) = open_source(path, SourceOptions(intrinsics))
    return frame


@pytest.mark.parametrize("name", ["a.pgm", "text.pgm", "a_Depth.raw"])
def test_values_are_read_as_stored(folder, name):
    assert np.array_equal(only_frame(folder / name, 365).millimetres(), DEPTH)


@pytest.mark.parametrize(("order", "newline"), [("<", b"\n"), (">", b"\r\n"), ("<", b"\r\n")])
def test_pgm_in_either_byte_order_and_with_windows_lines(tmp_path, order, newline):
    pixels = DEPTH.astype(f"{order}u2").tobytes()
    (tmp_path / "a.pgm").write_bytes(newline.join([b"P5", b"8 6", b"65535", pixels, b""]))
    assert np.array_equal(only_frame(tmp_path / "a.pgm", 365).depth, DEPTH)


@pytest.mark.parametrize("text", [METADATA, METADATA.replace(",", ";").replace(".", ",")])
def test_a_folder_of_snapshots_gives_their_depth_and_lens(tmp_path, text):
    for stem in ("a_Depth", "a_Color"):
        (tmp_path / f"{stem}.raw").write_bytes(FILES["a_Depth.raw"])
        (tmp_path / f"{stem}_metadata.csv").write_text(text, "utf-8-sig", newline="\r\n")
        cv2.imwrite(str(tmp_path / f"{stem}.png"), np.zeros((6, 8, 3), np.uint8))
    assert only_frame(tmp_path).intrinsics == Intrinsics(8, 6, 192.620239, 192.5, 4.25, 3)


def test_a_snapshot_needs_its_metadata_and_depth(folder):
    (folder / "a_Depth_metadata.csv").write_text(METADATA.replace("Z16", "RGB8"))
    with pytest.raises(SourceError, match="RGB8, which is no depth"):
        only_frame(folder / "a_Depth.raw")
    (folder / "a_Depth_metadata.csv").unlink()
    with pytest.raises(SourceError, match=r"a_Depth_metadata\.csv beside it"):
        only_frame(folder / "a_Depth.raw")


@pytest.mark.parametrize("text", [ROS_FILE, ROS_MESSAGE, ROS_MESSAGE.lower()])
def test_ros_calibrations(folder, text):
    (folder / "a.YAML").write_text(text, "cp1252", newline="\r\n")
    assert only_frame(folder / "a.pgm", folder / "a.YAML").intrinsics == LENS


def test_what_opencv_writes(folder):
    storage = cv2.FileStorage(str(folder / "a.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("cameraMatrix", np.array([[365.5, 0, 4.25], [0, 366, 3], [0, 0, 1]]))
    storage.write("dist_coeffs", np.array([*LENS.distortion, *[0] * 6]))
    storage.release()
    assert only_frame(folder / "a.pgm", folder / "a.yml").intrinsics == LENS
    (folder / "a.yml").write_text("%YAML:1.0\n" + (folder / "a.yml").read_text().partition("---")[2])
    assert only_frame(folder / "a.pgm", folder / "a.yml").intrinsics == LENS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("plumb_bob", "equidistant", "lens models"),
        ("width: 8", "width: 640", "describes 640x6"),
        ("4.25", "320", "centre .* lies outside"),
        ("camera_name", "depth_unit: 4000\nname", "depthunit is ambiguous"),
        ("distortion_coefficients", "rgb_dist: [1]\nir_dist", "may be the distortion"),
        ("camera_matrix", "matrix", "needs a camera_matrix"),
    ],
)
def test_a_calibration_that_does_not_suit_is_refused(folder, old, new, cause):
    (folder / "a.yaml").write_text(ROS_FILE.replace(old, new), "utf-8")
    with pytest.raises(SourceError, match=cause):
        only_frame(folder / "a.pgm", folder / "a.yaml")


@pytest.mark.parametrize(
    "stated",
    [
        f'"dist_coefs": {DISTORTION}',
        f'"Coeffs": [{DISTORTION}]',
        '"k1": 0.1, "k2": -0.2, "k3": 1e-05',
        '"distortion": {"k1": 0.1, "k2": -0.2, "p1": 0, "k3": 1e-05}',
    ],
)
def test_distortion_is_found_under_any_usual_name(folder, stated):
    (folder / "a.yaml").write_text(f'{{"K": {MATRIX}, "min_distance": [1], {stated}}}')
    (folder / "a.json").write_text(f"{{{OPEN3D}, {stated}}}")
    for name in ("a.yaml", "a.json"):
        assert only_frame(folder / "a.pgm", folder / name).intrinsics == LENS


@pytest.mark.parametrize(("scale", "unit_mm"), [(4000, 0.25), (999.99993896484375, 1), (0.00025, 0.25)])
def test_depth_scale_gives_the_unit(folder, scale, unit_mm):
    (folder / "a.yaml").write_text(f"{ROS_FILE}depth_scale: {scale}", "utf-8")
    (folder / "a.json").write_text(f'{{{OPEN3D}, "depth_scale": {scale}}}')
    assert [only_frame(folder / "a.pgm", folder / name).unit_mm for name in ("a.yaml", "a.json")] == [
        unit_mm
    ] * 2


def test_a_yaml_without_a_size_must_have_its_centre_near_the_middle(folder):
    (folder / "a.yaml").write_text(f"K: {MATRIX.replace('4.25', '2')}")
    with pytest.raises(SourceError, match="images of another size"):
        only_frame(folder / "a.pgm", folder / "a.yaml")


def test_a_printed_camera_info_is_cropped_and_binned(folder):
    (folder / "a.yaml").write_text(
        "width: 40\nheight: 30\nK: [400, 0, 20, 0, 400, 15, 0, 0, 1]\nbinning_x: 2\nbinning_y: 2\n"
        "roi: {x_offset: 10, y_offset: 8, width: 16, height: 12}"
    )
    assert only_frame(folder / "a.pgm", folder / "a.yaml").intrinsics == Intrinsics(8, 6, 200, 200, 5, 3.5)


def test_metadata_that_lost_its_decimal_points_is_refused(folder):
    (folder / "a_Depth_metadata.csv").write_text(METADATA.replace(",", ";").replace(".", ""))
    with pytest.raises(SourceError, match="lies outside"):
        only_frame(folder / "a_Depth.raw")


def test_the_kinects_mode_follows_from_the_images_size(folder):
    stated = {
        "ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
        "ModelParameters": [0.5] * 4 + [0] * 10,
    }
    cameras = [{"Purpose": "CALIBRATION_CameraPurposeDepth", "Intrinsics": stated}]
    (folder / "k.json").write_text(json.dumps({"CalibrationInformation": {"Cameras": cameras}}) + "\0")
    np.save(folder / "a.npy", np.full((288, 320), 700))
    assert only_frame(folder / "a.npy", folder / "k.json").intrinsics == Intrinsics(
        320, 288, 256, 256, 159.5, 165.5
    )
    with pytest.raises(SourceError, match="describes 640x576, 320x288"):
        only_frame(folder / "a.pgm", folder / "k.json")


@pytest.mark.parametrize("name", FILES)
@seeded
@given(st.data())
def test_any_damage_gives_a_frame_or_one_line(folder, name, data):
    (folder / name).write_bytes(data.draw(damaged(FILES[name])))
    image = name if name.endswith(".pgm") else "a_Depth.raw"
    try:
        assert only_frame(folder / image, folder / "ros.yaml").depth.size == DEPTH.size
    except SourceError as error:
        assert "\n" not in str(error)
