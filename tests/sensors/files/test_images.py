import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from sensors.errors import SourceError
from sensors.files.images import sequence as images
from sensors.lens import Intrinsics
from sensors.opening import SourceOptions, open_source

DEPTH = (700 + np.arange(48 * 64).reshape(48, 64) % 300).astype(np.uint16)
FOCAL = SourceOptions("60")
OPEN3D = {"width": 64, "height": 48, "intrinsic_matrix": [60, 0, 0, 0, 61, 0, 31, 23, 1]}


def save(path, values=DEPTH):
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            np.save(file, values)
    else:
        Image.fromarray(values).save(path)
    return path


def sidecar(folder, encoding="utf-8", **fields):
    (folder / "intrinsic.json").write_text(json.dumps(OPEN3D | fields), encoding=encoding)


def read(path, options=FOCAL):
    with open_source(path, options) as source:
        return list(source)


def refusal(path, options=FOCAL):
    with pytest.raises(SourceError) as caught:
        read(path, options)
    assert "\n" not in str(caught.value)
    assert " --" not in str(caught.value), "flags are for the command line to name"
    return f"{caught.value} option={caught.value.option}"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Zoë at 9.PNG", DEPTH),
        ("a.tif", DEPTH),
        ("big-endian.TIFF", DEPTH.astype(">u2")),
        ("float.tiff", DEPTH.astype(np.float32)),
        ("big-endian.NPY", DEPTH.astype(">u2")),
        ("big-endian-float.npy", DEPTH.astype(">f8")),
        ("signed.npy", DEPTH.astype(np.int64)),
        ("fortran.npy", np.asfortranarray(DEPTH)),
        ("one-channel.npy", DEPTH[..., None]),
    ],
)
def test_ordinary_files_give_the_same_millimetres(tmp_path, name, values):
    (frame,) = read(save(tmp_path / name, values))
    np.testing.assert_allclose(frame.millimetres(), DEPTH, atol=1e-3)
    assert frame.intrinsics == Intrinsics(64, 48, 60, 60, 31.5, 23.5)


def test_float_metres_keep_their_fractions_and_lose_what_is_no_distance(tmp_path):
    metres = np.full((48, 64), 0.7003)
    metres[0, :4] = np.nan, np.inf, -1, 1e300
    path = save(tmp_path / "metres.npy", metres)
    z_mm = read(path, SourceOptions("60", 1000))[0].millimetres()
    np.testing.assert_allclose(z_mm[0, :5], [0, 0, 0, 0, 700.3], atol=1e-3)
    assert "option=depth_unit_mm" in refusal(path)


def test_unit_under_which_nothing_can_be_a_face(tmp_path):
    assert "option=depth_unit_mm" in refusal(save(tmp_path / "b.png"), SourceOptions("60", 10))
    save(tmp_path / "a.png", DEPTH * 10)
    assert len(read(tmp_path)) == 2, "a sequence may begin with an empty hall"


@pytest.mark.parametrize(
    ("values", "unit_mm"),
    [
        (DEPTH.astype(np.float32), 1000),
        (DEPTH / 1000, 0.001),
        (DEPTH.astype(np.uint32) * 1000, None),
        (np.where(np.arange(DEPTH.size).reshape(DEPTH.shape) == 0, 50, DEPTH), 10),
        (DEPTH, 1e308),
    ],
    ids=["millimetres as metres", "metres as micrometres", "micrometres", "a stray pixel in range", "absurd"],
)
@pytest.mark.filterwarnings("error")
def test_a_unit_so_wrong_that_no_measurement_is_left_is_not_taken_for_an_empty_room(
    tmp_path, values, unit_mm
):
    assert "option=depth_unit_mm" in refusal(save(tmp_path / "a.npy", values), SourceOptions("60", unit_mm))


def test_a_stated_unit_is_refused_only_if_no_camera_could_have_measured_that(tmp_path):
    save(tmp_path / "a.png")
    for unit_mm in (0.001, 1000):
        sidecar(tmp_path, depth_unit_mm=unit_mm)
        assert '"depth_unit_mm" in' in refusal(tmp_path, SourceOptions())
    sidecar(tmp_path, depth_unit_mm=10)
    assert len(read(tmp_path, SourceOptions())) == 1, "an empty hall"


def test_a_field_of_view_that_no_camera_has_is_refused_on_opening(tmp_path):
    path = save(tmp_path / "a.png", np.full((720, 1280), 700, np.uint16))
    sidecar(tmp_path, width=1280, height=720)
    for spec in (path, tmp_path):
        for options in (SourceOptions(20), SourceOptions("900,20,640,360"), SourceOptions()):
            with pytest.raises(SourceError, match="field of view"):
                open_source(spec, options)


@pytest.fixture
def many(tmp_path):
    content = save(tmp_path / "0.png").read_bytes()
    for index in range(200):
        (tmp_path / f"{index}.png").write_bytes(content)
    return tmp_path


def test_a_wrong_unit_is_refused_without_reading_a_large_folder(many, monkeypatch):
    paths, read_values = [], images.read_depth_values
    monkeypatch.setattr(images, "read_depth_values", lambda path: paths.append(path) or read_values(path))
    with pytest.raises(SourceError, match="depth unit"):
        open_source(many, SourceOptions(60, 1000))
    assert len(paths) <= 16


def test_one_near_image_among_many_of_an_empty_hall_proves_the_unit(many):
    assert "option=depth_unit_mm" in refusal(many, SourceOptions(60, 10))
    save(many / "101.png", DEPTH // 10)
    assert len(read(many, SourceOptions(60, 10))) == 200


def test_an_empty_image_of_micrometres_is_still_a_frame(tmp_path):
    save(tmp_path / "a.npy", DEPTH.astype(np.uint32) * 1000)
    save(tmp_path / "b.npy", DEPTH.astype(np.uint32) * 0)
    frames = read(tmp_path, SourceOptions(60, 0.001))
    assert [frame.millimetres()[0, 0] for frame in frames] == pytest.approx([700, 0])


def test_a_typing_mistake_in_the_sidecar_is_located(tmp_path):
    (tmp_path / "intrinsic.json").write_text('{"width": 64,\n "height" 48}')
    assert "line 2, column 11" in refusal(save(tmp_path / "a.png"), SourceOptions())


def test_a_program_may_give_the_focal_length_as_a_number(tmp_path):
    assert read(save(tmp_path / "a.png"), SourceOptions(60.5))[0].intrinsics.fx == 60.5


def test_the_sidecar_may_come_in_upper_case(tmp_path):
    (tmp_path / "INTRINSIC.JSON").write_text(json.dumps(OPEN3D))
    assert read(save(tmp_path / "A.PNG"), SourceOptions())[0].intrinsics.fy == 61


def test_folder_is_read_in_natural_order_without_strays(tmp_path):
    for name in ("frame10.png", "Frame2.npy", "frame1.tif"):
        save(tmp_path / name, DEPTH[: 40 + len(name) % 2])
    for stray in ("notes.txt", "Thumbs.db", "._frame1.png"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "old.png").mkdir()
    frames = read(tmp_path)
    assert [frame.origin for frame in frames] == [
        str(tmp_path / n) for n in ("frame1.tif", "Frame2.npy", "frame10.png")
    ]
    assert [frame.timestamp_s for frame in frames] == pytest.approx([0, 1 / 30, 2 / 30])


def test_bad_file_is_reported_and_the_rest_are_read(tmp_path):
    paths = [save(tmp_path / f"{index}.png") for index in range(3)]
    paths[1].write_bytes(paths[1].read_bytes()[:100])
    reports = []
    assert len(list(open_source(tmp_path, FOCAL, reports.append))) == 2
    assert [str(report).partition(": ")[0] for report in reports] == [str(paths[1])]

    frames = []
    with pytest.raises(SourceError, match="cut short"):
        frames.extend(open_source(tmp_path, FOCAL))
    assert len(frames) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sidecar_gives_everything_and_options_override_it(tmp_path, encoding):
    save(tmp_path / "a.png")
    sidecar(
        tmp_path, encoding, depth_unit_mm=0.5, camera="Kaméra", distortion=[0.1, 0, 0, 0, 0], timestamps=[7]
    )
    (frame,) = read(tmp_path, SourceOptions())
    assert frame.intrinsics == Intrinsics(64, 48, 60, 61, 31, 23, (0.1,))
    assert (frame.unit_mm, frame.camera, frame.timestamp_s) == (0.5, "Kaméra", 7)
    (frame,) = read(tmp_path, SourceOptions("70, 71, 30, 20", 2))
    assert (frame.intrinsics, frame.unit_mm) == (Intrinsics(64, 48, 70, 71, 30, 20), 2)


def test_named_json_replaces_the_lens_but_not_a_unit_that_it_leaves_out(tmp_path):
    (tmp_path / "lens.json").write_text(json.dumps(OPEN3D))
    sidecar(tmp_path, depth_unit_mm=0.5, width=99)
    (frame,) = read(save(tmp_path / "a.png"), SourceOptions(str(tmp_path / "lens.json")))
    assert (frame.intrinsics.fy, frame.unit_mm) == (61, 0.5)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"width": 128}, "describes 128x48"),
        ({"intrinsic_matrix": [60, 0, 31, 0, 61, 23, 0, 0, 1]}, "by columns"),
        ({"intrinsic_matrix": "wide"}, "must hold numbers"),
        ({"intrinsic_matrix": [0.9, 0, 0, 0, 0.9, 0, 0.5, 0.5, 1]}, "in pixels"),
        ({"depth_unit_mm": 0}, "positive"),
        ({"distortion": [float("nan")]}, "finite"),
        ({"distortion": [1] * 14}, "at most 8"),
        ({"timestamps": [2, 1]}, "decrease"),
        ({"format_version": 2}, "newer DepthFace"),
    ],
)
def test_wrong_sidecar_names_the_cause(tmp_path, fields, cause):
    sidecar(tmp_path, **fields)
    assert cause in refusal(save(tmp_path / "a.png"), SourceOptions())


@pytest.mark.parametrize("intrinsics", [None, "60,60", "nan", "-60", "absent.json"])
def test_intrinsics_are_never_guessed(tmp_path, intrinsics):
    assert "option=intrinsics" in refusal(save(tmp_path / "a.png"), SourceOptions(intrinsics))


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("grey.png", DEPTH.astype(np.uint8), "8-bit or colour"),
        ("colour.png", np.zeros((48, 64, 3), np.uint8), "8-bit or colour"),
        ("colour.npy", np.zeros((48, 64, 3), np.uint8), "8-bit or colour"),
        ("points.npy", np.ones((48, 64, 3), np.float32), "one (height, width) array"),
        ("stack.npy", np.stack([DEPTH] * 5), "one (height, width) array"),
        ("objects.npy", np.array([{"depth": 1}]), "array of numbers"),
        ("wide.npy", np.ones((2, 5000), np.uint16), "4096"),
        ("empty.npy", np.ones((0, 5), np.uint16), "4096"),
        ("photo.jpg", DEPTH.astype(np.uint8), ".png"),
    ],
)
def test_what_is_not_depth_is_refused(tmp_path, name, values, cause):
    assert cause in refusal(save(tmp_path / name, values), SourceOptions())


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.npy"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_truncated_file_is_refused(tmp_path, name, share):
    whole = save(tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    assert "cut short" in refusal(tmp_path / name)


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_huge_image_is_refused_from_its_header(tmp_path, side):
    png = save(tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert "crop" in refusal(tmp_path / "a.png")


def test_missing_path_and_empty_folder(tmp_path):
    assert "no such file" in refusal(tmp_path / "absent.png")
    assert "no such file" in refusal("")
    assert "no such file" in refusal("x" * 5000)
    assert "no depth images" in refusal(tmp_path)
