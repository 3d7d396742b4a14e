import base64
import json
import os
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import trimesh

from recognition import methods
from recognition.enrollment.views import Enrollment
from recognition.errors import EnrollmentError
from recognition.evaluation import trials
from recognition.evaluation.journal import Journal
from recognition.face import Status
from recognition.gallery.database import is_gallery_file
from recognition.gallery.gallery import default_gallery_path
from sensors.files.calibration import Calibration
from tests.command_line import depthface, identified
from tests.scan_files import WRITERS, Grid
from tests.scripted import ANN, BOB, CAT, STRANGER, ScriptedRecognizer, Seen, blend, frame_of
from tests.simulated_sitters import sitter


def save(path, *faces):
    frame = frame_of(*faces)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", frame.depth)[1].tobytes())
    path.with_name("intrinsic.json").write_text(json.dumps(Calibration.of(frame).to_json()))


@pytest.fixture
def people(tmp_path, monkeypatch):
    monkeypatch.setitem(methods.METHODS, "deep", lambda *_: ScriptedRecognizer())
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "people"
    for name, look in (("ann", ANN), ("bob", BOB), ("cat", CAT)):
        save(root / name / "first.png", Seen(look))
        save(root / name / f"{name}_smile_1.png", Seen(blend(look, 0.9)))
    save(root / "ann" / "day 2" / "01.png", Seen(blend(ANN, 0.5)))
    save(root / "ann" / "day 2" / "02.png", Seen(blend(BOB, 0.95, ANN)))
    save(root / "bob" / "day 3" / "01.png", Seen(ANN, problem=Status.OCCLUDED))
    save(root / "bob" / "day 3" / "02.png")
    save(root / "cat" / "day 2" / "01.png", Seen(blend(CAT, 0.85), x=20), Seen(CAT, z=900))
    return root


def evaluated(*arguments, status=0):
    result = depthface("evaluate", *arguments, "-o", "out", "--force", status=status)
    return json.loads(Path("out/results.json").read_bytes()), result


def counts(figures):
    return {
        key: (rate["count"], rate["total"])
        for key, rate in figures.items()
        if isinstance(rate, dict) and "total" in rate
    }


def test_figures_overall_and_by_condition(people):
    results, shown = evaluated(people, "--enroll", "first.png")
    assert counts(results["overall"]) == {
        "rank_1": (5, 8),
        "named_rightly": (3, 8),
        "named_wrongly": (1, 8),
        "strangers_named": (1, 8),
        "strangers_named_one_enrolled": (1, 16),
        "not_detected": (1, 8),
        "not_judged": (1, 8),
    }
    assert {name: counts(figures)["rank_1"] for name, figures in results["conditions"].items()} == {
        "day": (2, 5),
        "smile": (3, 3),
    }
    assert "Rank-1: 62.5%" in shown.stdout
    assert not default_gallery_path().parent.exists()


def test_probes_are_judged_as_identify_judges_them(people):
    results, _ = evaluated(people, "--enroll", "*/first.png", "--stranger-rate", 0.002)
    for name in results["enrolled"]:
        depthface("enroll", name, people / name / "first.png", "--gallery", "all")
    for probe in results["probes"]:
        depthface("people", "remove", probe["person"], "--gallery", shutil.copy("all", "others"))
        known, strange = (
            next(
                iter(identified(probe["source"], "--gallery", gallery, "--stranger-rate", 0.002)[0]["faces"]),
                {},
            )
            for gallery in ("all", "others")
        )
        assert (probe["name"], probe["status"]) == (known.get("name"), known.get("status", "no_face"))
        assert probe["named_when_left_out"] == bool(strange.get("name"))


def test_a_crowd_is_left_out_in_groups(people, monkeypatch):
    monkeypatch.setattr(trials, "MAX_REDUCED_GALLERIES", 2)
    save(people / "cat" / "twin.png", Seen(BOB))
    results, _ = evaluated(people, "--enroll", "first.png")
    assert results["left_out_together"] == 2
    assert [probe["condition"] for probe in results["probes"] if probe["named_when_left_out"]] == ["twin"]


def test_repeated_globs_are_conditions_and_no_enrolled_file_is_a_probe(people):
    (people / "ann" / "day 2" / "link.png").symlink_to(people / "ann" / "first.png")
    (people / "ann" / "day 2" / "loop").symlink_to(people / "ann")
    results, _ = evaluated(
        people, "--enroll", "first.png", "--enroll", "bob_*", "--probe", "day 2/*", "--probe", "*.png"
    )
    assert {name: figures["probes"] for name, figures in results["conditions"].items()} == {
        "day 2/*": 3,
        "*.png": 4,
    }


def test_a_glob_takes_either_case(people):
    (people / "bob" / "first.png").rename(people / "bob" / "FIRST.PNG")
    assert list(evaluated(people, "--enroll", "first.png")[0]["enrolled"]) == ["ann", "bob", "cat"]


def test_people_who_fail_to_enroll_count_as_wrong(people):
    save(people / "bob" / "first.png")
    save(people / "dan" / "only.png", Seen(STRANGER))
    results, shown = evaluated(people, "--enroll", "first.png")
    assert list(results["not_enrolled"]) == ["bob", "dan"]
    assert counts(results["overall"])["rank_1"] == (5, 9)
    assert "No usable frame of 'bob'" in shown.stderr


def test_a_bad_file_is_reported_and_the_rest_are_done(people):
    (people / "bob" / "broken.png").write_bytes(b"not a picture")
    (people / "bob" / "._hidden.png").write_bytes(b"")
    results, shown = evaluated(people, "--enroll", "first.png", status=1)
    assert shown.stderr.count("\n") == len(results["errors"]) == 1
    assert "broken.png" in shown.stderr
    assert results["overall"]["probes"] == 8


def test_the_report_stands_alone_and_names_stay_text(people, tmp_path):
    (people / "ann").rename(people / "<i>李 & $x^$")
    save(people / "bob" / "_<u>$^李$\x07.png", Seen(BOB))
    evaluated(people, "--enroll", "first.png", "--probe", "_<u>$^李$\x07*", "--probe", "*")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;李 &amp; $x^$" in page
    assert "<tr><th>Rank-1</th>" in page and "<tr><th>Rank-1 by cosine</th>" in page
    assert not re.search("<i>|<u>|\x07|http", page)
    plots = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall('base64,([^"]*)', page)]
    assert len(plots) == 4
    assert "_<u>$^李$\\x07*" in list(plots[0].itertext())


def test_one_person_is_enough(people):
    for name in ("bob", "cat"):
        shutil.rmtree(people / name)
    results, _ = evaluated(people, "--enroll", "first.png")
    assert results["overall"]["strangers_named"] is None
    assert results["overall"]["roc"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("absent", "--enroll", "first.png", "-o", "out"), "not a folder"),
        (("people", "--enroll", "frist.png", "-o", "out"), "matches 'frist.png'"),
        (("people", "--enroll", "", "-o", "out"), "matches ''"),
        (("people", "--enroll", "*", "-o", "out"), "No file is left"),
        (("people", "--enroll", "day 3/*", "-o", "out"), "Nobody could be enrolled"),
        (("people", "--enroll", "first.png", "-o", ".", "--force"), "never overwritten"),
        (("people", "--enroll", "ann/first.png", "--probe", "bob_*", "-o", "out"), "Nobody has both"),
        (
            ("people", "--enroll", "first.png", "--probe", "day 3/02.png", "-o", "out"),
            "No probe shows a face",
        ),
        (("people", "--enroll", "first.png", "--person", "dan", "-o", "out"), "such as ann/"),
        (("people", "--dataset", "gavabdb", "-o", "out"), "cara1_frontal1.wrl"),
    ],
)
def test_refusals_are_one_line_and_lose_nothing(people, tmp_path, arguments, cause):
    (tmp_path / "report.html").write_text("mine")
    (line,) = depthface("evaluate", *arguments, status=1).stderr.splitlines()
    assert cause in line
    assert (tmp_path / "report.html").read_text() == "mine"


def test_an_earlier_report_is_replaced_only_when_forced(people):
    first, _ = evaluated("people", "--enroll", "first.png")
    assert "--force" in depthface("evaluate", "people", "--enroll", "first.png", "-o", "out", status=1).stderr
    second, _ = evaluated("people", "--enroll", "first.png", "--stranger-rate", 0.1)
    assert first["settings"] != second["settings"]


def test_the_score_matrix_is_saved(people):
    save(people / "dan" / "only.png", Seen(BOB))
    results, _ = evaluated(people, "--enroll", "first.png")
    with np.load("out/scores.npz") as saved:
        names = saved["people"].tolist()
        assert saved["probe_sources"].tolist() == [probe["source"] for probe in results["probes"]]
        for row, probe in zip(saved["scores"], results["probes"], strict=True):
            assert (None if np.isnan(row).all() else names[row.argmax()]) == probe["best"]
            if probe["score"] is not None:
                assert row[names.index(probe["person"])] == pytest.approx(probe["score"], abs=1e-4)


@pytest.fixture
def tried(monkeypatch):
    """Every probe that is tried, as its turn comes. The sixth stops the run."""
    tried, noting = [], Journal.trials

    def stopping(run):
        for trial in (outcome := run()):
            tried.append(trial)
            if len(tried) == 6:
                raise KeyboardInterrupt
        return outcome

    monkeypatch.setattr(
        Journal, "trials", lambda journal, path, run: noting(journal, path, lambda: stopping(run))
    )
    return tried


def assert_as_a_whole_run(folder, *arguments):
    assert json.loads(Path(folder, "results.json").read_bytes()) == evaluated(*arguments)[0]
    assert not Path(folder, "progress.jsonl").exists()


def test_a_stopped_run_resumes_unless_its_settings_differ(people, tried):
    command = ("evaluate", people, "--enroll", "first.png", "-o", "again")
    depthface(*command, status=1)
    with Path("again/progress.jsonl").open("a") as journal:
        journal.write('\n["half a li')
    assert "stopped run with other" in depthface(*command, "--stranger-rate", 0.1, status=1).stderr
    (people / "ann" / "day 2" / "01.png").touch()
    assert "Resuming after 4 probe files" in depthface(*command).stderr
    assert len(tried) == 6 + 3 + 1
    assert_as_a_whole_run("again", people, "--enroll", "first.png")


@pytest.mark.parametrize(
    ("lens", "again"),
    [("people/ann/day 2/intrinsic.json", 5), ("people/bob/intrinsic.json", 8), ("lens.json", 8)],
)
def test_a_corrected_calibration_leaves_no_stale_score(people, tried, lens, again):
    shutil.copy(people / "ann" / "intrinsic.json", "lens.json")
    arguments = (people, "--enroll", "first.png", "--intrinsics", "lens.json")
    depthface("evaluate", *arguments, "-o", "again", status=1)
    before = Path(lens).stat()
    Path(lens).write_text(Path(lens).read_text().replace("100.0", "110.0"))
    os.utime(lens, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 10**9))
    depthface("evaluate", *arguments, "-o", "again")
    assert len(tried) == 6 + again
    assert_as_a_whole_run("again", *arguments)


@pytest.fixture
def other_features(monkeypatch):
    """Features that take Ann's and Cat's smiles for each other."""
    read = ScriptedRecognizer._read

    def misread(*arguments):
        face = read(*arguments)
        is_smile = face.embedding.max() == pytest.approx(0.9, abs=0.01)
        return replace(face, features=face.embedding[[2, 1, 0, 3] if is_smile else [0, 1, 2, 3]])

    monkeypatch.setattr(ScriptedRecognizer, "_read", misread)


def test_the_cosine_ranks_by_features_and_gives_no_names(people, other_features):
    ours, _ = evaluated(people, "--enroll", "first.png")
    results, shown = evaluated(people, "--enroll", "first.png", "--scorer", "cosine")
    assert counts(results["overall"]) == {"rank_1": (3, 8), "not_detected": (1, 8)}
    assert results["overall"]["statuses"] == {"scored": 6, "occluded": 1, "no_face": 1}
    assert {(probe["name"], probe["named_when_left_out"]) for probe in results["probes"]} == {(None, None)}
    assert results["scorers"] == ours["scorers"]
    assert [one["overall"] for one in results["scorers"].values()] == [results["overall"], ours["overall"]]
    with np.load("out/scores.npz") as saved:
        row = saved["probe_sources"].tolist().index(str(people / "ann" / "ann_smile_1.png"))
        assert saved["scores"][row] == pytest.approx([0, 0, 0.9], abs=1e-3)
    assert not re.search("[Nn]amed", shown.stdout + Path("out/report.html").read_text("utf-8"))


def test_the_cosine_is_with_the_mean_of_the_enrolled_views(people):
    arguments = ("--enroll", "first.png", "--enroll", "*smile*", "--probe", "ann/day 2/01.png")
    (probe,) = evaluated(people, *arguments, "--scorer", "cosine")[0]["probes"]
    mean = ANN + blend(ANN, 0.9)
    assert probe["score"] == pytest.approx(mean @ blend(ANN, 0.5) / np.linalg.norm(mean), abs=1e-3)


@pytest.mark.parametrize("scorer", ["plda", "cosine"])
def test_the_classical_method_has_no_choice_of_scorer(people, scorer):
    arguments = ("--enroll", "first.png", "--method", "hmm", "--scorer", scorer, "-o", "out")
    assert "for the deep method" in depthface("evaluate", people, *arguments, status=2).stderr


def test_the_classical_methods_report_shows_no_cosine(people, monkeypatch):
    monkeypatch.setitem(methods.METHODS, "hmm", lambda *_: ScriptedRecognizer())
    assert list(evaluated(people, "--enroll", "first.png", "--method", "hmm")[0]["scorers"]) == ["hmm"]
    assert not re.search("cosine|PLDA", Path("out/report.html").read_text("utf-8"))


def test_a_stopped_run_resumes_with_its_own_scorer_only(people, tried, other_features):
    arguments = (people, "--enroll", "first.png", "--scorer", "cosine")
    depthface("evaluate", *arguments, "-o", "again", status=1)
    assert "stopped run with other" in depthface("evaluate", *arguments[:3], "-o", "again", status=1).stderr
    assert "Resuming after 5 probe files" in depthface("evaluate", *arguments, "-o", "again").stderr
    assert_as_a_whole_run("again", *arguments)


def test_a_true_face_that_is_unfit_is_refused_before_any_work(people):
    trimesh.Trimesh(sitter(0).neutral_mm / 1000, sitter(0).heads.triangles).export(people / "ann/.truth.obj")
    (line,) = depthface(
        "evaluate", people, "--enroll", "first.png", "-o", "out", status=1
    ).stderr.splitlines()
    assert ".truth.obj" in line and "millimetres" in line
    assert not Path("out").exists()


def test_a_run_starts_afresh_if_other_people_are_enrolled_from_the_same_files(people, tried, monkeypatch):
    arguments, save_enrollment = (people, "--enroll", "first.png"), Enrollment.save

    def failing(enrollment, gallery):
        if enrollment.name == "cat":
            raise EnrollmentError("The disk was away for a moment.")
        return save_enrollment(enrollment, gallery)

    with monkeypatch.context() as patch:
        patch.setattr(Enrollment, "save", failing)
        depthface("evaluate", *arguments, "-o", "again", status=1)
    depthface("evaluate", *arguments, "-o", "again")
    assert_as_a_whole_run("again", *arguments)


def test_no_gallery_is_on_disk_for_a_kill_to_leave(people, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    galleries, noting = [], Journal.trials

    def looking(journal, *arguments):
        galleries.append([path for path in tmp_path.rglob("*") if path.is_file() and is_gallery_file(path)])
        return noting(journal, *arguments)

    monkeypatch.setattr(Journal, "trials", looking)
    evaluated(people, "--enroll", "first.png")
    assert galleries == [[]] * 8


@pytest.fixture
def lock3dface(people, tmp_path):
    for number, look in enumerate((ANN, BOB), 1):
        clips = {"NU_1": (look, CAT), "NU_2": (CAT,), "FE_1": (look, look), "PS_1": (look,), "OC_1": (CAT,)}
        for clip, looks in clips.items():
            for frame, seen in enumerate(looks, 1):
                save(
                    tmp_path / "db" / "depth" / f"00{number}_Kinect_{clip}DEPTH" / f"0{frame}.png", Seen(seen)
                )
        save(tmp_path / "db" / "infrared" / f"00{number}_Kinect_FE_1INFRARED" / "01.png", Seen(CAT))
    for sidecar in (tmp_path / "db").rglob("*.json"):
        sidecar.unlink()
    return tmp_path / "db"


def test_lock3dface_as_it_is_distributed(lock3dface):
    results, shown = evaluated(lock3dface, "--dataset", "lock3dface")
    assert results["enrolled"] == ["001", "002"]
    assert [counts(figures)["rank_1"] for figures in results["conditions"].values()] == [(4, 4), (2, 2)]
    assert re.search(r"poses: 100.0% .* by cosine; 100.0% .* by PLDA; the paper has 80.0%", shown.stdout)
    assert re.search(
        "paper.*Rank-1 by cosine.*Rank-1 by PLDA", Path("out/report.html").read_text("utf-8"), re.S
    )
    assert "92.0%" in Path("out/report.html").read_text("utf-8")
    assert evaluated(lock3dface, "--dataset", "lock3dface", "--frames", 1)[0]["overall"]["probes"] == 4


def test_folders_that_are_not_people_are_refused_and_a_pattern_mends_that(lock3dface):
    options = ("--enroll", "*_NU_1DEPTH/01.png", "--probe", "*_FE_*DEPTH/*", "--intrinsics", 365)
    for root in (lock3dface, lock3dface / "depth"):
        assert "--dataset lock3dface" in depthface("evaluate", root, *options, "-o", "out", status=1).stderr
    results, _ = evaluated(lock3dface, *options, "--person", r"(\d+)_Kinect")
    assert (results["enrolled"], counts(results["overall"])["rank_1"]) == (["001", "002"], (4, 4))
    depthface("evaluate", lock3dface, *options, "--person", "(", "-o", "out", status=2)


def test_gavabdb_as_it_is_distributed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(("cara1", "cara10")):
        for kind, pitch_deg in (("frontal1", 0), ("arriba", 25), ("derecha", 0)):
            grid = Grid.scanned(sitter(index), np.random.default_rng(0), angles_deg=(0, pitch_deg, 0))
            WRITERS["one.wrl"](grid, tmp_path / f"{name}_{kind}.wrl")
    results, shown = evaluated(".", "--dataset", "gavabdb")
    assert {name: counts(one)["rank_1"] for name, one in results["conditions"].items()} == {"look up": (2, 2)}
    assert "smile: no probes; the paper has 90.2%" in shown.stdout


def test_scans_enroll_and_probe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index in range(2):
        person, folder = sitter(index), tmp_path / "scans" / f"cara{index}"
        folder.mkdir(parents=True)
        for name, expression in (("neutral.ply", {}), ("smile.obj", {"mouthSmile": 0.5})):
            vertices = person.neutral_mm + person.heads.expression_offsets_mm(expression)
            trimesh.Trimesh(vertices, person.heads.triangles, process=False).export(folder / name)
    results, _ = evaluated("scans", "--enroll", "neutral*")
    assert counts(results["conditions"]["smile"])["rank_1"] == (2, 2)
