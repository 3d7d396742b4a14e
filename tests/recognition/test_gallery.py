import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognition.errors import GalleryError, NameConflictError
from recognition.gallery import database as gallery_file
from recognition.gallery import rows as gallery_rows
from recognition.gallery.gallery import Gallery, ImportReport, OnConflict
from recognition.gallery.names import clean_name
from recognition.gallery.view import View
from sensors.errors import DepthFaceError
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from tests.scripted import ANN, BOB, CAT, ScriptedRecognizer, enroll

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, limits or signals")


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "a folder é" / "people?.sqlite")
    enroll(gallery, Ann=ANN, Bob=BOB)
    return gallery


def add_random(gallery, name, seed, views=2, side=40):
    rng = np.random.default_rng(seed)
    lens = Intrinsics(side, side + 1, *rng.uniform(10, 900, 4), distortion=tuple(rng.normal(size=8)))
    frames = [
        DepthFrame(rng.integers(65536, size=(side + 1, side), dtype=np.uint16), lens, 0.1, camera="D405")
        for _ in range(views)
    ]
    made = [View(frame, (1.5, 2.5, 700.0), {"v": rng.normal(size=64).astype("f4")}) for frame in frames]
    gallery.add(name, made, rng.normal(size=(8, 8)))
    return made


def described(view):
    head, vectors = view.head, {version: vector.tobytes() for version, vector in view.embeddings.items()}
    return head.depth.tobytes(), head.intrinsics, head.unit_mm, head.camera, view.nose_mm, vectors


def contents(gallery):
    return {
        one.name: (one.enrolled_at, one.normalized_mm.tobytes(), [*map(described, gallery.views(one.name))])
        for one in gallery.people()
    }


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def is_name(text):
    try:
        return clean_name(text) == text
    except GalleryError:
        return False


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(st.lists(st.text(min_size=1, max_size=12).filter(is_name), min_size=1, max_size=3, unique=True))
def test_any_people_survive_storing_export_and_import_exactly(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("gallery")
    first, second = Gallery(folder / "first"), Gallery(folder / "second")
    for seed, name in enumerate(names):
        stored = add_random(first, name, seed)
        assert [*map(described, first.views(name))] == [*map(described, stored)]
    first.export_to(folder / "export")
    second.import_from(folder / "export")
    assert contents(second) == contents(first)


@pytest.mark.parametrize("name", ["<b>x</b>", "../x", "=1+1", "'; DROP TABLE people; --", "007", "李 Zoë"])
def test_names_stay_text(gallery, name):
    gallery.rename("Ann", name)
    assert {person.name for person in gallery.people()} == {name, "Bob"}


@pytest.mark.parametrize(
    "name", ["", " \u200b", "a\nb", "\x1b[31m", "a\u202eb", "\udcff", "x" * 101, "unknown"]
)
def test_unfit_names_are_refused(gallery, name):
    with pytest.raises(GalleryError):
        gallery.rename("Ann", name)


def test_accents_match_however_they_are_composed(gallery):
    gallery.rename("Ann", "Zoe\u0308")
    assert len(gallery.views("Zo\u00eb")) == 1


def test_adding_to_a_person_skips_views_that_are_there(gallery):
    enroll(gallery, Ann=ANN)
    enroll(gallery, Ann=CAT)
    assert [(person.name, person.views) for person in gallery.people()] == [("Ann", 2), ("Bob", 1)]


def test_renaming_never_merges(gallery):
    with pytest.raises(NameConflictError):
        gallery.rename("Ann", "Bob")


def test_new_weights_embed_the_stored_pixels_once(gallery):
    newer, portrait = ScriptedRecognizer(version=1), gallery.people()[0].normalized_mm
    for _ in range(2):
        assert gallery.embeddings(newer)["Ann"].tolist() == [np.roll(ANN, 1).tolist()]
    assert len(newer.calls) == 2
    assert not np.array_equal(gallery.people()[0].normalized_mm, portrait)
    assert gallery.embeddings(ScriptedRecognizer())["Ann"].tolist() == [ANN.tolist()]


def test_views_that_a_method_cannot_use_are_reported_and_kept(gallery, caplog):
    add_random(gallery, "Noise", 0)
    assert list(gallery.embeddings(ScriptedRecognizer())) == ["Ann", "Bob"]
    assert "'Noise'" in caplog.text
    assert len(gallery.views("Noise")) == 2


def test_removal_leaves_none_of_a_persons_bytes(gallery):
    stored = {f"Person {index:02}": add_random(gallery, f"Person {index:02}", index) for index in range(30)}
    for name in list(stored)[::4]:
        blobs = [gallery_rows.pack(view.head.depth, "<u2") for view in stored[name]]
        blobs += [gallery_rows.pack_vector(view.embeddings["v"]) for view in stored[name]]
        traces = [
            name.encode(),
            *(blob[at : at + 16] for blob in blobs for at in range(16, len(blob) - 16, 99)),
        ]
        before = gallery.path.read_bytes()
        assert sum(trace in before for trace in traces) > 0.9 * len(traces)
        gallery.remove(name)
        assert list(gallery.path.parent.iterdir()) == [gallery.path]
        after = gallery.path.read_bytes()
        assert not any(trace in after for trace in traces)


@posix_only
def test_gallery_and_export_are_for_their_owner_only(gallery, tmp_path):
    gallery.export_to(tmp_path / "export")
    assert {path.stat().st_mode & 0o777 for path in (gallery.path, tmp_path / "export")} == {0o600}


def test_export_overwrites_only_when_told_and_never_the_gallery(gallery, tmp_path):
    target = tmp_path / "export"
    target.write_text("precious")
    with pytest.raises(GalleryError, match="never overwritten"):
        gallery.export_to(target, overwrite=True)
    assert target.read_text() == "precious"
    target.unlink()
    gallery.export_to(target, ["Ann"])
    with pytest.raises(GalleryError, match="exists"):
        gallery.export_to(target)
    with pytest.raises(GalleryError, match="'Nobody' is not in"):
        gallery.export_to(target, ["Bob", "Nobody"], overwrite=True)
    assert list(contents(Gallery(target))) == ["Ann"]
    with pytest.raises(GalleryError, match="itself"):
        gallery.export_to(gallery.path, ["Ann"], overwrite=True)
    for unfit in (tmp_path / "no such folder" / "export", tmp_path / ("x" * 300)):
        with pytest.raises(DepthFaceError, match="Cannot write"):
            gallery.export_to(unfit)
    gallery.export_to(target, ["Bob"], overwrite=True)
    assert list(contents(Gallery(target))) == ["Bob"]


def test_import_merges_only_when_told(gallery, tmp_path):
    other, before = Gallery(tmp_path / "other"), contents(gallery)
    enroll(other, Abe=CAT, Bob=CAT)
    with pytest.raises(NameConflictError, match="Bob"):
        gallery.import_from(other.path)
    assert contents(gallery) == before
    assert gallery.import_from(other.path, OnConflict.SKIP) == ImportReport(("Abe",), (), ("Bob",))
    assert contents(gallery)["Bob"] == before["Bob"]
    assert gallery.import_from(other.path, OnConflict.MERGE) == ImportReport((), ("Abe", "Bob"), ())
    assert [person.views for person in gallery.people()] == [1, 1, 2]


@pytest.mark.parametrize("damage", ["pixels = x'789c00'", "geometry = '{}'", "geometry = 'null'"])
def test_a_damaged_export_imports_nobody(gallery, tmp_path, damage):
    other, before = Gallery(tmp_path / "other"), contents(gallery)
    enroll(other, Cat=CAT, Dee=ANN)
    run_sql(other.path, f"UPDATE views SET {damage} WHERE id = 2")
    with pytest.raises(GalleryError, match="other is damaged"):
        gallery.import_from(other.path)
    assert contents(gallery) == before


def test_oversized_imports_are_refused(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery_rows, "MAX_ARRAY_BYTES", 1000)
    with pytest.raises(GalleryError, match="damaged"):
        Gallery(tmp_path / "new").import_from(gallery.path)
    monkeypatch.setattr("recognition.gallery.gallery.MAX_IMPORT_BYTES", 1000)
    with pytest.raises(GalleryError, match="fewer people"):
        Gallery(tmp_path / "new").import_from(gallery.path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("a shopping list " * 50), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096), "damaged"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a DepthFace gallery"),
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "newer DepthFace"),
    ],
)
def test_a_damaged_or_newer_gallery_is_reported_and_left_untouched(gallery, spoil, message):
    spoil(gallery.path)
    before = gallery.path.read_bytes()
    for action in (Gallery.people, lambda g: g.remove("Ann"), lambda g: add_random(g, "Cat", 0)):
        with pytest.raises(GalleryError, match=message):
            action(Gallery(gallery.path))
    assert gallery.path.read_bytes() == before


def test_a_damaged_gallery_too_large_to_check_at_each_start_is_still_not_written_to(gallery, monkeypatch):
    monkeypatch.setattr(gallery_file, "MAX_CHECKED_BYTES", 0)
    add_random(gallery, "Cat", 0, views=1, side=200)
    sound = gallery.path.read_bytes()
    gallery.path.write_bytes(spoiled := sound[:-40960] + b"\xff" * 8192 + sound[-32768:])
    large = Gallery(gallery.path)
    assert len(large.views("Ann")) == 1
    for action in (lambda: large.views("Cat"), lambda: large.remove("Ann")):
        with pytest.raises(GalleryError, match="damaged"):
            action()
    assert gallery.path.read_bytes() == spoiled


def test_a_damaged_portrait_is_reported_when_looked_at_and_never_passed_on(gallery, tmp_path, caplog):
    run_sql(gallery.path, "UPDATE people SET portrait = x'789c00' WHERE name = 'Ann'")
    assert [person.normalized_mm.any() for person in gallery.people()] == [False, True]
    assert "'Ann' is damaged" in caplog.text
    with pytest.raises(GalleryError, match="damaged"):
        gallery.export_to(tmp_path / "export")


def test_a_file_at_rest_is_not_opened_for_its_revision_yet_any_change_shows(gallery, monkeypatch):
    os.utime(gallery.path, (0, 0))
    revisions = [gallery.revision()]
    with monkeypatch.context() as patch:
        patch.delattr(sqlite3, "connect")
        assert gallery.revision() == revisions[0]
    for old, new in (("Ann", "Amy"), ("Amy", "Ann")):
        Gallery(gallery.path).rename(old, new)
        revisions.append(gallery.revision())
    gallery.path.unlink()
    assert len({*revisions, gallery.revision()}) == 4


def test_several_people_are_removed_together_or_not_at_all(gallery):
    with pytest.raises(GalleryError, match="'Nobody' is not in"):
        gallery.remove("Ann", "Nobody")
    assert len(gallery.people()) == 2
    gallery.remove("Ann", "Bob")
    assert gallery.is_empty()


def test_writers_at_once_lose_nobody(tmp_path):
    path = tmp_path / "new" / "people.sqlite"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: add_random(Gallery(path), f"p{seed}", seed), range(24)))
    assert [(one.name, one.views) for one in Gallery(path).people()] == [(f"p{i}", 2) for i in range(24)]


@posix_only
def test_a_full_disk_leaves_the_gallery_as_it_was(gallery):
    import resource

    before, limits = contents(gallery), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (gallery.path.stat().st_size + 50_000, limits[1]))
    try:
        with pytest.raises(GalleryError, match="space"):
            add_random(gallery, "Cat", 0, side=300)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(gallery) == before


@posix_only
@pytest.mark.parametrize(("kills", "removing"), [(200, False), (40, True)])
def test_kills_lose_no_confirmed_person_and_leave_none_half_written(tmp_path, kills, removing):
    path = tmp_path / "people.sqlite"
    command = [sys.executable, "-m", "tests.recognition.killed_enrollments"]
    command += map(str, (path, kills, removing))
    confirmed = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2]).split()
    people = Gallery(path).embeddings(ScriptedRecognizer())
    assert len(confirmed) >= kills // 2
    assert set(confirmed) <= set(people) == {person.name for person in Gallery(path).people()}
    assert {len(views) for views in people.values()} == {3}
    assert run_sql(path, "PRAGMA integrity_check") == [("ok",)]
