import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from recognition.errors import GalleryError, PassphraseError
from recognition.gallery import database, encryption, rows
from recognition.gallery.encryption import PASSPHRASE_VARIABLE
from recognition.gallery.gallery import Gallery
from recognition.gallery.guests import GuestGallery
from tests.command_line import depthface
from tests.recognition.gallery.contents import add_random, contents

sqlcipher3 = pytest.importorskip("sqlcipher3")
SECRET, ITERATIONS = 'Zoë\'s "door"', encryption._KDF_ITERATIONS
TESTS = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def quick_keys(monkeypatch):
    monkeypatch.setattr(encryption, "_KDF_ITERATIONS", 1)


@pytest.fixture
def passphrase_file(tmp_path_factory, monkeypatch):
    """As Notepad saves it."""
    path = tmp_path_factory.mktemp("secret") / "passphrase"
    path.write_bytes(f"{SECRET}\r\n".encode("utf-8-sig"))
    monkeypatch.setenv(PASSPHRASE_VARIABLE, str(path))
    return path


def found_in(folder, traces):
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [trace for trace in traces if trace in stored]


def traces_of(name, view):
    row = rows.ViewRow.of(view)
    return [name.encode(), row.digest.encode(), row.pixels[100:124], row.vectors["v"][100:124]]


@pytest.mark.parametrize("large", [False, True])
def test_no_name_or_pixel_is_in_the_folder_its_journals_or_an_export(gallery, monkeypatch, large):
    folder, traces = gallery.path.parent, traces_of("Catherine", add_random(gallery, "Catherine", 0)[0])
    before = contents(gallery)
    assert found_in(folder, traces) == traces
    gallery.encrypt(SECRET)
    gallery.export_to(folder / "export")
    gallery.export_to(folder / "export", overwrite=True)
    assert contents(Gallery(folder / "export", SECRET)) == contents(gallery) == before

    def look_before_the_commit(connection, commit=database.new_revision):
        assert list(folder.glob("*-wal" if large else "*-journal"))
        seen.append(found_in(folder, traces))
        commit(connection)

    seen = []
    monkeypatch.setattr(database, "new_revision", look_before_the_commit)
    monkeypatch.setattr(database, "SPILL_PAGES", 1 if large else database.SPILL_PAGES)
    monkeypatch.setattr(database, "LARGE_CHANGE_BYTES", 0 if large else database.LARGE_CHANGE_BYTES)
    gallery.remove("Ann")
    assert seen == [found_in(folder, traces)] == [[]]
    assert {path.name for path in folder.iterdir()} == {gallery.path.name, "export"}
    assert os.name != "posix" or gallery.path.stat().st_mode & 0o077 == 0


def test_a_removed_person_cannot_be_found_even_with_the_passphrase(gallery, tmp_path):
    gallery.encrypt(SECRET)
    traces = traces_of("Catherine", add_random(gallery, "Catherine", 0)[0])
    pages = gallery.path.read_bytes()
    gallery.remove("Catherine")
    after = gallery.path.read_bytes()
    # Any page that still held their bytes would be as it was.
    assert all(pages[at : at + 4096] != after[at : at + 4096] for at in range(0, len(pages), 4096))
    gallery.decrypt()
    assert found_in(tmp_path, traces) == []
    assert list(contents(Gallery(gallery.path))) == ["Ann", "Bob"]


def test_sqlcipher_itself_opens_the_file_by_its_passphrase(gallery, monkeypatch):
    monkeypatch.setattr(encryption, "_KDF_ITERATIONS", ITERATIONS)
    gallery.encrypt(SECRET)
    with closing(sqlcipher3.connect(gallery.path)) as connection:
        connection.execute("PRAGMA key = '{}'".format(SECRET.replace("'", "''")))
        assert connection.execute("SELECT count(*) FROM people").fetchone() == (2,)


@pytest.mark.parametrize("name", ["gallery-v1.sqlite", "gallery-v1-both-methods.sqlite"])
def test_a_released_gallery_comes_through_whole(name, tmp_path):
    gallery = Gallery(shutil.copy(TESTS / "fixtures" / name, tmp_path))
    before = contents(gallery)
    gallery.encrypt(SECRET)
    Gallery(gallery.path, SECRET).decrypt()
    assert contents(Gallery(gallery.path)) == before


def test_a_missing_or_wrong_passphrase_changes_nothing_and_can_be_given_later(gallery, capfd):
    gallery.encrypt(SECRET)
    stored, locked = gallery.path.read_bytes(), Gallery(gallery.path)
    with_guests = GuestGallery(locked)
    wrong = Gallery(gallery.path, "guess")
    for action in (
        locked.people,
        locked.decrypt,
        lambda: locked.unlock("x"),
        lambda: add_random(wrong, "C", 0),
    ):
        with pytest.raises(PassphraseError):
            action()
    assert (gallery.path.read_bytes(), capfd.readouterr().err) == (stored, "")
    locked.unlock(SECRET.replace("ë", "e\u0308"))
    assert len(with_guests.people()) == 2


@pytest.mark.parametrize("spoil", [lambda data: data[:-100] + bytes(100), lambda data: data[:10_000]])
def test_damage_is_called_damage(gallery, spoil):
    gallery.encrypt(SECRET)
    gallery.path.write_bytes(spoil(gallery.path.read_bytes()))
    with pytest.raises(GalleryError, match="damaged"):
        contents(Gallery(gallery.path, SECRET))


def test_looking_at_the_files_start_does_not_drop_a_writers_lock(gallery):
    code = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with database.GalleryFile(gallery.path).writing():
        assert not gallery.is_encrypted() and gallery.people()
        other = subprocess.run([sys.executable, "-c", code, gallery.path], capture_output=True, text=True)
    assert "locked" in other.stderr


def test_a_writer_that_waited_during_the_encryption_is_not_told_that_it_succeeded(gallery):
    file = database.GalleryFile(gallery.path)
    with pytest.raises(GalleryError, match="try again"), file._explaining(), file._connect() as waiting:
        if os.name == "nt":
            pytest.skip("an open file cannot be replaced")
        gallery.encrypt(SECRET)
        waiting.execute("UPDATE people SET name = 'Amy' WHERE name = 'Ann'")
    assert list(contents(gallery)) == ["Ann", "Bob"]


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_the_plain_draft_of_a_killed_decryption_goes_when_the_gallery_is_next_opened(gallery, monkeypatch):
    gallery.encrypt(SECRET)
    if not (child := os.fork()):
        monkeypatch.setattr(Path, "replace", lambda *_: os._exit(0))
        try:
            gallery.decrypt()
        finally:
            os._exit(1)
    os.waitpid(child, 0)
    assert found_in(gallery.path.parent, [b"Scripted"])
    assert len(Gallery(gallery.path, SECRET).people()) == 2
    assert not found_in(gallery.path.parent, [b"Scripted"])


def test_without_the_library_only_encryption_is_refused(gallery, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlcipher3", None)
    with pytest.raises(GalleryError, match="pip install sqlcipher3"):
        gallery.encrypt(SECRET)
    assert (len(gallery.people()), list(gallery.path.parent.iterdir())) == (2, [gallery.path])


def test_the_commands_read_the_passphrase_from_its_file(passphrase_file, monkeypatch, tmp_path):
    add_random(Gallery(), "Cat", 0)
    assert "lost" in depthface("people", "encrypt").stderr
    depthface("people", "export", tmp_path / "export")
    depthface("people", "import", tmp_path / "export", "--gallery", tmp_path / "other")
    assert "Cat" in depthface("people", "list").stdout and Gallery(tmp_path / "export", SECRET).people()
    for mistake, cause in (
        (lambda: passphrase_file.write_text("guess"), "not the passphrase"),
        (passphrase_file.unlink, "Cannot read"),
        (lambda: monkeypatch.delenv(PASSPHRASE_VARIABLE), PASSPHRASE_VARIABLE),
    ):
        mistake()
        (line,) = depthface("people", "decrypt", status=1).output.splitlines()
        assert cause in line


def test_the_commands_ask_on_a_terminal(monkeypatch, tmp_path):
    twice = []
    monkeypatch.setattr("app.cli.passphrase._has_terminal", lambda: True)
    monkeypatch.setattr("click.prompt", lambda _, **how: twice.append(how["confirmation_prompt"]) or SECRET)
    add_random(Gallery(), "Cat", 0)
    depthface("people", "encrypt")
    depthface("people", "export", tmp_path / "export")
    depthface("people", "decrypt")
    assert "Skipped" in depthface("people", "import", tmp_path / "export", "--on-conflict", "skip").stdout
    assert (twice, Gallery().is_encrypted()) == ([True, False, False, False], False)


@pytest.mark.skipif(os.name != "posix", reason="forks")
@pytest.mark.parametrize(("kills", "change"), [(40, "add"), (20, "remove"), (20, "large"), (40, "convert")])
def test_kills_leave_one_whole_gallery(tmp_path, passphrase_file, kills, change):
    gallery = Gallery(tmp_path / "people.sqlite")
    gallery.encrypt(SECRET)
    command = [sys.executable, "-m", "tests.recognition.gallery.killed_enrollments", gallery.path]
    confirmed = subprocess.check_output([*command, str(kills), change], text=True, cwd=TESTS.parent).split()
    gallery = Gallery(gallery.path)
    people = {person.name: person.views for person in gallery.people()}
    assert len(confirmed) >= kills // 2
    assert set(confirmed) <= set(people) and set(people.values()) == {3}
    assert sum(name.startswith("guest") for name in people) in (0, 3)
    with database.GalleryFile(gallery.path).reading() as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    if change == "convert" and not gallery.is_encrypted():
        gallery.encrypt(SECRET)
    Path(f"{gallery.path}.guests").unlink(missing_ok=True)
    assert found_in(tmp_path, [b"Scripted"]) == []
