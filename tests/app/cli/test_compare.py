"""`depthface compare` and `api.compare`: their rules on a scripted recognizer, then rendered people."""

import json
from pathlib import Path

import numpy as np
import pytest

from app import api
from recognition.face import Status
from recognition.gallery.gallery import default_gallery_path
from recognition.methods import METHODS
from sensors.simulated.noise import SENSORS
from tests.app.cli.test_cli import LENS, plug_in_camera, save
from tests.command_line import depthface, identified
from tests.scan_files import WRITERS, Grid
from tests.scripted import ANN, BOB, ScriptedRecognizer, Seen, blend, frame_of, video
from tests.sensors.samples import record
from tests.simulated_sitters import VISIT_POSES_DEG, sitter, sitting


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "deep", lambda *_: ScriptedRecognizer())
    monkeypatch.chdir(tmp_path)


def compared(a, b, *options):
    """What is printed, which must be the same in either order."""
    one, other = (depthface("compare", *pair, "--json", *options).stdout for pair in ((a, b), (b, a)))
    assert one == other
    return json.loads(one)


@pytest.mark.parametrize(
    ("shots", "score", "same", "status"),
    [
        ([Seen(blend(ANN, 0.9))], 0.9, True, "same"),
        ([(), Seen(ANN, problem=Status.OCCLUDED), Seen(ANN)], 1, True, "same"),
        ([Seen(BOB)], 0, False, "different"),
        ([Seen(BOB, quality=0.11)], 0, None, "low_quality"),
        ([()], None, None, "no_face"),
        ([(Seen(ANN, x=20), Seen(BOB))], None, None, "several_faces"),
        ([Seen(ANN), Seen(-ANN)], None, None, "several_people"),
        ([(), (), Seen(ANN, problem=Status.TOO_FAR)], None, None, "too_far"),
        ([Seen(ANN, problem=Status.OCCLUDED)], None, None, "occluded"),
    ],
)
def test_the_verdict_or_why_there_is_none(scripted, shots, score, same, status):
    assert compared(save("a", Seen(ANN)), save("b", *shots), *LENS) == {
        "score": pytest.approx(score, abs=1e-3),
        "threshold": None if score is None else 0.8,
        "same": same,
        "status": status,
    }
    assert not default_gallery_path().parent.exists()


def test_two_poor_sources_give_one_reason_in_either_order(scripted):
    far, covered = (save(kind, Seen(ANN, problem=Status(kind))) for kind in ("too_far", "occluded"))
    assert compared(far, covered, *LENS)["status"] == "occluded"
    faint = save("faint", Seen(ANN, quality=0.15))
    assert compared(faint, faint, *LENS)["status"] == "low_quality"
    assert compared(faint, save("clear", Seen(ANN)), *LENS)["same"] is True


def test_the_stranger_rate_sets_the_threshold(scripted):
    outcome = compared(
        save("a", Seen(ANN)), save("b", Seen(blend(ANN, 0.85))), *LENS, "--stranger-rate", 1e-3
    )
    assert (outcome["threshold"], outcome["same"]) == (0.9, False)


def test_in_words_it_names_the_source_that_shows_too_little(scripted):
    ann, bob, far = save("a", Seen(ANN)), save("b", Seen(BOB)), save("c", Seen(ANN, problem=Status.TOO_FAR))
    assert [depthface("compare", ann, other, *LENS).stdout for other in (ann, bob, far)] == [
        "Same person (score 1.00, threshold 0.80)\n",
        "Different people (score 0.00, threshold 0.80)\n",
        "Cannot tell: too far away in c\n",
    ]


def test_a_source_that_cannot_be_read_gives_an_error_and_no_verdict(scripted, monkeypatch):
    save("a", Seen(ANN), Seen(ANN))
    Path("a/1.png").write_bytes(b"\x89PNG")
    partly = depthface("compare", "a", "a/0.png", "--json", *LENS, status=1)
    assert json.loads(partly.stdout)["same"] is True and "1.png" in partly.stderr
    monkeypatch.setitem(METHODS, "deep", lambda *_: pytest.fail("the method was loaded"))
    (line,) = depthface("compare", "a/0.png", "gone.png", "--json", *LENS, status=1).output.splitlines()
    assert "gone.png: no such file" in line
    depthface("compare", "a", status=2)


def test_a_camera_needs_a_limit(scripted, monkeypatch):
    plug_in_camera(monkeypatch, *[Seen(ANN)] * 9)
    assert "--frames" in depthface("compare", "realsense", "kinect", status=2).stderr
    assert compared("realsense", "kinect", "--frames", 3)["same"] is True


def test_python_takes_paths_frames_and_sequences(scripted):
    folder, options = save("a", Seen(ANN)), api.SourceOptions(100)
    with api.open_source(folder, options) as source:
        for other in (folder, Path("a/0.png"), source, frame_of(Seen(ANN)), video(Seen(ANN), Seen(ANN))):
            assert api.compare(folder, other, options=options).same is True
    outcome = api.compare(frame_of(Seen(ANN)), [], ScriptedRecognizer())
    assert (outcome.same, outcome.status, outcome.label, outcome.lacking) == (None, "no_face", "no face", 1)


@pytest.mark.parametrize(
    ("other", "rate", "cause"),
    [
        ("gone.png", 0.01, "no such file"),
        ("realsense", 0.01, "never ends"),
        (np.zeros((4, 4), np.uint16), 0.01, "must be a DepthFrame"),
        (None, 0.01, "must be a DepthFrame"),
        ([], 0, "stranger_rate"),
    ],
)
def test_python_refuses_bad_input(scripted, other, rate, cause):
    with pytest.raises(api.DepthFaceError, match=cause):
        api.compare(frame_of(Seen(ANN)), other, stranger_rate=rate)


@pytest.mark.parametrize("method", METHODS)
def test_rendered_people_get_the_score_of_identification_in_a_gallery_of_one(method, tmp_path):
    options, kinect, nose_mm = ("--method", method), SENSORS["azure-kinect"], (0, 0, 650.0)
    take = record(sitting(0, kinect, nose_mm, VISIT_POSES_DEG), tmp_path / "take.mkv").path
    stills = [
        record(sitting(index, kinect, nose_mm, [(-8, 3, 0)]), tmp_path / str(index)).path
        for index in range(2)
    ]
    assert compared(take, stills[0], *options)["same"] is True
    outcome, either_way = compared(*stills, *options), []
    for enrolled, probe in (stills, stills[::-1]):
        gallery = ("--gallery", enrolled.with_suffix(".sqlite"))
        depthface("enroll", "A", enrolled, *gallery, *options)
        (face,) = identified(probe, *gallery, *options)[0]["faces"]
        score, status = face["candidates"][0]["score"], face["status"].replace("unknown", "different")
        either_way.append((pytest.approx(score, abs=1e-3), face["threshold"], status))
    assert not outcome["same"]
    assert (outcome["score"], outcome["threshold"], outcome["status"]) in either_way


def test_a_scan_is_compared_with_a_frame(tmp_path):
    WRITERS["one.wrl"](Grid.scanned(sitter(0), np.random.default_rng(0)), tmp_path / "scan.wrl")
    frames = sitting(0, SENSORS["azure-kinect"], (0, 0, 650.0), [(0, 0, 0)])
    assert api.compare(tmp_path, frames).same is True
