import os
import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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
from sensors.errors import DepthFaceError
from sensors.private_file import private_file
from tests.recognition.gallery.contents import add_random, contents, described, run_sql
from tests.scripted import ANN, CAT, ScriptedRecognizer, enroll

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, limits or signals")


@pytest.fixture(params=["journal", "wal"])
def either_way(request, monkeypatch):
    if request.param == "wal":
        monkeypatch.setattr(gallery_file, "LARGE_CHANGE_BYTES", 0)
        monkeypatch.setattr(gallery_file, "SPILL_PAGES", 1)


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
    newer = ScriptedRecognizer(version=1)
    for _ in range(2):
        assert gallery.embeddings(newer)["Ann"].tolist() == [np.roll(ANN, 1).tolist()]
    assert len(newer.calls) == 2
    assert gallery.embeddings(ScriptedRecognizer())["Ann"].tolist() == [ANN.tolist()]


def test_views_that_a_method_cannot_use_are_reported_and_kept(gallery, caplog):
    add_random(gallery, "Noise", 0)
    assert list(gallery.embeddings(ScriptedRecognizer())) == ["Ann", "Bob"]
    assert "'Noise'" in caplog.text
    assert len(gallery.views("Noise")) == 2


def test_removal_leaves_none_of_a_persons_bytes(gallery, either_way):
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


def test_import_merges_only_when_told(gallery, tmp_path, either_way):
    other, before = Gallery(tmp_path / "other"), contents(gallery)
    enroll(other, Abe=CAT, Bob=CAT)
    with pytest.raises(NameConflictError, match="Bob"):
        gallery.import_from(other.path)
    assert contents(gallery) == before
    assert gallery.import_from(other.path, OnConflict.SKIP) == ImportReport(("Abe",), (), ("Bob",))
    assert contents(gallery)["Bob"] == before["Bob"]
    assert gallery.import_from(other.path, OnConflict.MERGE) == ImportReport((), ("Abe", "Bob"), ())
    assert [person.views for person in gallery.people()] == [1, 1, 2]


def test_a_gallery_in_memory_writes_nothing_and_is_its_own(gallery, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    memory = Gallery(":memory:")
    memory.import_from(gallery.path)
    enroll(memory, Cat=CAT)
    memory.remove("Ann")
    assert list(memory.embeddings(ScriptedRecognizer(version=1))) == ["Bob", "Cat"]
    assert Gallery(":memory:").is_empty()
    for refused in (lambda: Gallery("file::memory:?cache=shared"), lambda: gallery.export_to(":memory:")):
        with pytest.raises(GalleryError, match="SQLite's notation"):
            refused()
    assert list(tmp_path.iterdir()) == [gallery.path.parent]
    memory.export_to("export")
    assert contents(Gallery("export")) == contents(memory)


@posix_only
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_export_leaves_no_draft_beyond_the_next_export(gallery, tmp_path, stop):
    code = f"""import signal, app.cli, recognition.gallery.rows as rows
write = rows.write_person
rows.write_person = lambda *arguments: (write(*arguments), signal.raise_signal(signal.{stop}))
app.cli.main()"""
    (folder := tmp_path / "exports").mkdir()
    command = [sys.executable, "-c", code, "people", "export", folder / "first", "--gallery", gallery.path]
    assert subprocess.run(command, check=False, capture_output=True, cwd=Path(__file__).parents[3]).returncode
    assert any(folder.iterdir()) == (stop == "SIGKILL")
    with private_file(folder / "meanwhile") as draft:
        gallery.export_to(folder / "second")
        draft.write_text("a draft in use stays")
    assert sorted(path.name for path in folder.iterdir()) == ["meanwhile", "second"]


@pytest.mark.parametrize(
    "damage", ["pixels = x'789c00'", "geometry = '{}'", "geometry = 'null'", "geometry = CAST(x'ff' AS TEXT)"]
)
def test_a_damaged_export_imports_nobody(gallery, tmp_path, damage, either_way):
    other, before = Gallery(tmp_path / "other"), contents(gallery)
    enroll(other, Cat=CAT, Dee=ANN)
    run_sql(other.path, f"UPDATE views SET {damage} WHERE id = 2")
    with pytest.raises(GalleryError, match="other is damaged"):
        gallery.import_from(other.path)
    assert contents(gallery) == before


def test_oversized_arrays_are_refused(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery_rows, "MAX_ARRAY_BYTES", 1000)
    with pytest.raises(GalleryError, match="damaged"):
        Gallery(tmp_path / "new").import_from(gallery.path)


def test_the_size_of_a_file_does_not_keep_it_from_being_imported(gallery, tmp_path):
    gallery.export_to(tmp_path / "export")
    os.truncate(tmp_path / "export", 3 << 30)
    assert Gallery(tmp_path / "new").import_from(tmp_path / "export").added == ("Ann", "Bob")


@pytest.mark.parametrize("bug", [KeyError, ValueError, TypeError, OSError])
def test_our_own_mistakes_are_not_called_damage(gallery, bug):
    before, file = contents(gallery), gallery_file.GalleryFile(gallery.path)
    for transaction in (file.reading, file.writing):
        with pytest.raises(bug), transaction():
            raise bug
        with pytest.raises(sqlite3.OperationalError), transaction() as database:
            database.execute("SELECT misspelt FROM people")
    assert contents(gallery) == before


def test_errors_name_no_flag_or_command(gallery, tmp_path):
    gallery.export_to(export := tmp_path / "export")
    (tmp_path / "blank").touch()
    for action, argument in [
        (gallery.export_to, export),
        (gallery.import_from, export),
        (gallery.import_from, tmp_path / "absent"),
        (gallery.import_from, tmp_path / "blank"),
        (gallery.remove, "Nobody"),
    ]:
        with pytest.raises(GalleryError) as caught:
            action(argument)
        assert not re.search("--|depthface ", str(caught.value))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("a shopping list " * 50), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096), "damaged"),
        (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a DepthFace gallery"),
        (lambda path: run_sql(path, "DROP TABLE embeddings"), "damaged"),
        (lambda path: run_sql(path, "PRAGMA user_version = 2"), "newer DepthFace"),
    ],
)
def test_a_damaged_or_newer_gallery_is_reported_and_left_untouched(gallery, spoil, message, either_way):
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
@pytest.mark.parametrize(("kills", "change"), [(200, "add"), (40, "remove"), (20, "large")])
def test_kills_lose_no_confirmed_person_and_leave_none_half_written(tmp_path, kills, change):
    path = tmp_path / "people.sqlite"
    command = [sys.executable, "-m", "tests.recognition.gallery.killed_enrollments"]
    command += map(str, (path, kills, change))
    confirmed = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[3]).split()
    people = Gallery(path).embeddings(ScriptedRecognizer())
    assert len(confirmed) >= kills // 2
    assert set(confirmed) <= set(people) == {person.name for person in Gallery(path).people()}
    assert {len(views) for views in people.values()} == {3}
    assert run_sql(path, "PRAGMA integrity_check") == [("ok",)]
    assert sum(name.startswith("guest") for name in people) in (0, 3)
    enroll(Gallery(path), Ann=ANN)
    assert run_sql(path, "PRAGMA journal_mode") == [("delete",)]
    assert not list(tmp_path.glob("people.sqlite-*"))
