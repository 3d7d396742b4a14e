"""Imports and removals while others read. The limits are lowered so that a small gallery counts as large."""

import itertools
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from recognition.gallery import database, live_index, rows
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from tests.recognition.gallery.contents import add_random, contents, run_sql
from tests.scripted import ANN, BOB, CAT, SIZE, ScriptedRecognizer, Seen, enroll, frame_of


@pytest.fixture(params=["journal", "wal"])
def impatient(request, monkeypatch):
    """Anyone who meets a lock fails at once."""
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, **rest: connect(path, **rest | {"timeout": 0}))
    if request.param == "wal":
        monkeypatch.setattr(database, "LARGE_CHANGE_BYTES", 0)
        monkeypatch.setattr(database, "SPILL_PAGES", 1)


@pytest.fixture
def crowd(tmp_path):
    """More than SQLite's cache holds."""
    crowd = Gallery(tmp_path / "crowd")
    for index in range(4):
        add_random(crowd, f"Guest {index}", index, side=500)
    return crowd


def after_each(monkeypatch, function, action):
    original = getattr(rows, function)
    monkeypatch.setattr(rows, function, lambda *arguments: (original(*arguments), action())[0])


def name_of(identifier, look):
    return identifier.identify(frame_of(Seen(look))).faces[0].name


def elsewhere(work, *arguments, **keywords):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(work, *arguments, **keywords).result()


def test_readers_see_the_old_gallery_throughout_an_import(gallery, crowd, impatient, monkeypatch):
    seen = []
    # New weights, so this reader also has embeddings that it would like to store.
    after_each(monkeypatch, "write_person", lambda: seen.append([*gallery.embeddings(ScriptedRecognizer(1))]))
    gallery.import_from(crowd.path)
    assert seen == [["Ann", "Bob"]] * 4
    assert len(gallery.people()) == 6
    assert list(gallery.path.parent.iterdir()) == [gallery.path]
    assert run_sql(gallery.path, "PRAGMA journal_mode") == [("delete",)]


def test_readers_see_the_old_gallery_throughout_a_removal(crowd, impatient, monkeypatch):
    before, seen = contents(crowd), []
    after_each(monkeypatch, "copy_all_but", lambda: seen.append(contents(crowd)))
    crowd.remove("Guest 1")
    assert seen == [before]
    assert contents(crowd) == {name: held for name, held in before.items() if name != "Guest 1"}


def test_a_large_change_goes_to_disk_before_its_commit_and_does_not_pile_up_in_memory(crowd, monkeypatch):
    monkeypatch.setattr(database, "LARGE_CHANGE_BYTES", 0)
    monkeypatch.setattr(database, "SPILL_PAGES", 256)
    log, sizes = crowd.path.with_name("crowd-wal"), []
    after_each(monkeypatch, "copy_all_but", lambda: sizes.append(log.stat().st_size))
    crowd.remove("Guest 1")
    assert sizes[0] > 1e6


def test_a_removal_that_fails_removes_nobody(crowd, impatient, monkeypatch):
    before = contents(crowd)
    after_each(monkeypatch, "copy_all_but", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        crowd.remove("Guest 1")
    assert contents(crowd) == before
    assert list(crowd.path.parent.glob("crowd-*")) == []


def test_large_changes_at_once_lose_nobody(gallery, monkeypatch):
    monkeypatch.setattr(database, "LARGE_CHANGE_BYTES", 0)

    def churn(seed):
        for name in (f"stays {seed}", f"leaves {seed}"):
            add_random(Gallery(gallery.path), name, seed)
        Gallery(gallery.path).remove(f"leaves {seed}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, range(9)))
    assert list(contents(gallery)) == ["Ann", "Bob", *(f"stays {seed}" for seed in range(9))]
    assert list(gallery.path.parent.iterdir()) == [gallery.path]
    assert b"leaves" not in gallery.path.read_bytes()


def test_only_those_who_changed_are_read_again(gallery, monkeypatch):
    identifier, reads = Identifier(ScriptedRecognizer(), gallery), []
    enroll(gallery, Cat=CAT)
    gallery.remove("Bob")
    after_each(monkeypatch, "read_vectors", lambda: reads.append(1))
    assert [name_of(identifier, look) for look in (ANN, BOB, CAT)] == ["Ann", None, "Cat"]
    assert len(reads) == 1


@pytest.fixture
def running(gallery, monkeypatch):
    """An identifier whose every look at the clock takes most of a frame's budget."""
    clock = itertools.count(step=0.6 * live_index.LOAD_BUDGET_S)
    monkeypatch.setattr(live_index, "monotonic", lambda: next(clock))
    return Identifier(ScriptedRecognizer(), gallery)


GUESTS = {f"Guest {index}": np.eye(SIZE)[index] for index in range(4, 12)}


def test_many_newcomers_are_loaded_over_several_frames_and_nobody_removed_is_named(running, gallery):
    elsewhere(enroll, gallery, **GUESTS)
    assert (name_of(running, ANN), running.loading) == ("Ann", True)
    elsewhere(gallery.remove, "Ann", "Guest 4")
    # The name goes to someone else before the identifier looks again.
    elsewhere(enroll, gallery, Ann=CAT)
    assert (name_of(running, ANN), name_of(running, BOB), running.loading) == (None, "Bob", True)
    assert {name_of(running, GUESTS["Guest 4"]) for _ in range(9)} == {None}
    assert not running.loading
    assert (name_of(running, GUESTS["Guest 11"]), name_of(running, CAT)) == ("Guest 11", "Ann")


def test_a_program_sees_all_of_its_own_change_at_once(running, gallery):
    enroll(gallery, **GUESTS)
    assert name_of(running, GUESTS["Guest 11"]) == "Guest 11"


def test_a_program_that_was_idle_sees_all_of_a_change_at_once(running, gallery, monkeypatch):
    elsewhere(enroll, gallery, **GUESTS)
    monkeypatch.setattr(live_index, "IDLE_S", 0)
    assert name_of(running, GUESTS["Guest 11"]) == "Guest 11"
