"""The log of `watch`, as others save, lock and move it."""

import csv
import errno
import io
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from recognition.tracking import visit_file
from recognition.tracking.visit_file import VisitFile
from recognition.tracking.visits import Event, EventKind
from sensors.errors import DepthFaceError

RELEASED_LOG = (Path(__file__).parents[2] / "fixtures" / "visits-v1.csv").read_bytes()
"""Of `watch demo` in version 0.2, which padded its scores."""
NOON = datetime(2027, 1, 5, 12, tzinfo=UTC)
LOG = Path("log.csv")


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(visit_file, "RETRY_S", 0)


def note(log, kind, visit, name, score=9.5):
    time, seconds = NOON + timedelta(minutes=visit), 7 if kind == "left" else None
    list(
        log.recording(
            [Event(EventKind(kind), time, 0, visit, name, name and score, seconds, source="kinect")]
        )
    )


def rows(path=LOG, encoding="utf-8-sig", delimiter=","):
    """Name, the minute and second when last seen, and score."""
    text = io.StringIO(path.read_bytes().decode(encoding).removeprefix("\ufeff"), newline="")
    read = csv.DictReader(text, delimiter=delimiter)
    return [(row["name"], row["last_seen"][14:19], row["best_score"]) for row in read]


def save_again(encoding="utf-8-sig", columns=lambda row: row, mark=".", **dialect):
    table = list(csv.reader(LOG.read_text("utf-8-sig").splitlines()))
    with LOG.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(columns([c.replace(".", mark) for c in row]) for row in table)


def test_each_visit_keeps_one_row_whatever_becomes_of_its_name_and_score():
    log = VisitFile(LOG)
    note(log, "arrived", 1, None)
    note(log, "arrived", 2, "Bartholomew")
    note(log, "arrived", 3, "Cat")
    note(log, "identified", 1, "A")
    assert rows() == [("A", "01:00", "9.500"), ("Bartholomew", "02:00", "9.500"), ("Cat", "03:00", "9.500")]
    note(log, "left", 2, None)
    note(log, "left", 1, "A", 51.598)
    assert rows() == [("A", "01:07", "51.598"), ("Unknown", "02:07", ""), ("Cat", "03:00", "9.500")]


def test_a_released_log_grows_and_keeps_its_bytes():
    LOG.write_bytes(RELEASED_LOG)
    note(VisitFile(LOG), "left", 1, "Zoë")
    added = "Zoë,2027-01-05T12:01:00+00:00,2027-01-05T12:01:07+00:00,9.500,kinect\r\n"
    assert LOG.read_bytes() == RELEASED_LOG + added.encode()


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        {"encoding": "utf-8"},
        {"encoding": "utf-8", "lineterminator": "\n"},
        {"encoding": "cp1252", "delimiter": ";", "mark": ","},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"quoting": csv.QUOTE_ALL},
        {"columns": lambda row: ["notes", *reversed(row)]},
    ],
)
def test_a_log_that_was_saved_again_grows_in_its_new_form(form, restarted):
    log = VisitFile(LOG)
    note(log, "left", 1, "Zoë")
    save_again(**form)
    saved, log = LOG.read_bytes(), VisitFile(LOG) if restarted else log
    note(log, "arrived", 2, "René; Jr.")
    note(log, "left", 2, "René; Jr.", 20.25)
    mark = form.get("mark", ".")
    assert rows(LOG, form.get("encoding", "utf-8-sig"), form.get("delimiter", ",")) == [
        ("Zoë", "01:07", f"9{mark}500"),
        ("René; Jr.", "02:07", f"20{mark}250"),
    ]
    assert LOG.read_bytes().startswith(saved)


def test_an_open_visit_is_completed_in_a_log_that_was_saved_again():
    note(log := VisitFile(LOG), "arrived", 1, "Ann")
    save_again("utf-8", delimiter=";", lineterminator="\n")
    note(log, "left", 1, "Ann")
    assert rows(delimiter=";") == [("Ann", "01:07", "9.500")]


def test_a_title_and_a_reworded_header_are_left_as_they_are():
    LOG.write_text(saved := "Seen at the door\n\nName, First Seen, Last Seen, Best Score, Source")
    note(VisitFile(LOG), "arrived", 1, None)
    assert (
        LOG.read_text() == f"{saved}\nUnknown,2027-01-05T12:01:00+00:00,2027-01-05T12:01:00+00:00,,kinect\n"
    )


def test_the_log_takes_a_torn_row_being_moved_away_and_being_emptied():
    log = VisitFile(LOG)
    LOG.write_bytes(LOG.read_bytes() + "Zoë".encode()[:-1])
    note(log, "arrived", 1, "René")
    assert LOG.rename("old.csv").read_bytes().splitlines()[2].startswith("René,".encode())
    note(log, "left", 1, "René")
    assert rows() == [("René", "01:07", "9.500")]
    LOG.write_text("\n", "utf-8-sig")
    note(log, "left", 2, "Bob")
    assert rows() == [("Bob", "02:07", "9.500")]


@contextmanager
def locked():
    """As Windows answers while Excel has the file open."""

    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(visit_file, "FileIO", refuse)
        yield


@contextmanager
def no_room(spare_bytes=1):
    """The system cuts a write short and refuses the next, as on a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (LOG.stat().st_size + spare_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def replaced():
    LOG.rename("aside.csv")
    LOG.write_text("my notes")
    yield
    assert LOG.read_text() == "my notes"
    Path("aside.csv").replace(LOG)


@pytest.mark.parametrize("trouble", [locked, no_room, replaced])
def test_rows_wait_while_the_log_cannot_be_written_and_that_is_said_once(trouble, caplog):
    log = VisitFile(LOG)
    note(log, "arrived", 1, "Ann")
    note(log, "arrived", 2, "Bob")
    before = LOG.read_bytes()
    with trouble():
        note(log, "left", 1, "Annabel", 51.5)
        note(log, "arrived", 3, None)
        log.retry()
        note(log, "left", 3, None)
    assert LOG.read_bytes() == before
    log.retry()
    assert rows() == [("Annabel", "01:07", "51.500"), ("Bob", "02:00", "9.500"), ("Unknown", "03:07", "")]
    assert len(caplog.records) == 1


def test_a_log_that_is_locked_from_start_to_end_gets_a_file_beside_it(caplog):
    LOG.write_bytes(RELEASED_LOG)
    with locked():
        note(log := VisitFile(LOG), "left", 1, "Ann")
        log.close()
    (spare,) = Path().glob("log-*.csv")
    assert (rows(spare), LOG.read_bytes()) == ([("Ann", "01:07", "9.500")], RELEASED_LOG)
    assert spare.name in caplog.messages[-1]


def test_rows_that_fit_nowhere_are_printed(caplog):
    LOG.touch()
    with no_room(10):
        note(log := VisitFile(LOG), "left", 1, "Ann")
        with pytest.raises(DepthFaceError, match="lacks the visits above"):
            log.close()
    assert "Ann,2027-01-05T12:01:00+00:00,2027-01-05T12:01:07+00:00,9.500,kinect" in caplog.messages[-1]
    assert [path.read_bytes() for path in Path().iterdir()] == [b""]
