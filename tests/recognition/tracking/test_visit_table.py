from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from recognition.gallery.gallery import Gallery
from recognition.tracking.visit_file import VisitFile
from recognition.tracking.visit_table import attendance, erase_visits
from recognition.tracking.visits import Event, EventKind
from sensors.errors import DepthFaceError
from tests.recognition.tracking.test_visit_file import LOG, NOON, RELEASED_LOG, note, rows, save_again
from tests.scripted import ANN, enroll


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"encoding": "cp1252", "delimiter": ";", "mark": ","},
        {"encoding": "utf-16", "delimiter": "\t"},
        {
            "encoding": "utf-8",
            "lineterminator": "\n",
            "columns": lambda row: [*row, "a\nb" * (row[0] != "name")],
        },
    ],
)
@pytest.mark.parametrize("name", ["Zoë, Jr.", "=Ann", "Łucja"])
def test_erasing_leaves_the_log_as_if_the_person_had_never_come(layout, name):
    LOG.write_bytes(RELEASED_LOG)
    save_again(**layout)
    log = VisitFile(LOG)
    note(log, "left", 1, f"{name} II")
    before = LOG.read_bytes()
    note(log, "left", 2, name)
    note(log, "left", 3, name)
    assert [one.visits for one in attendance([LOG])] == [1, 1, 1, 1, 2]
    assert (erase_visits(LOG, name), LOG.read_bytes()) == (2, before)


def test_no_row_is_lost_while_another_program_erases():
    log = VisitFile(LOG)

    def write():
        for visit in range(40):
            note(log, "arrived", visit, name := ("Ann", "Bob")[visit % 2])
            note(log, "left", visit, name)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            erase_visits(LOG, "Ann")
        writing.result()
    assert [row[1] for row in rows() if row[0] == "Bob"] == [f"{minute:02}:07" for minute in range(1, 40, 2)]


def test_an_event_that_a_removal_has_overtaken_is_logged_without_the_name():
    enroll(gallery := Gallery(), Ann=ANN)

    def events():
        gallery.remove("Ann")
        yield Event(EventKind.ARRIVED, NOON, 0, 1, "Ann", 9.5)

    list(VisitFile(LOG).recording(events(), gallery))
    assert rows() == [("Unknown", "00:00", "")]


def test_two_doors_are_joined_by_day_and_a_torn_row_is_reported(caplog):
    LOG.write_bytes(RELEASED_LOG)
    later = (
        RELEASED_LOG.replace(b"T14", b"T09", 2).replace(b"B,2027-01-04", b"B,2027-01-03") + b"Demo A,2027-0"
    )
    Path("other.csv").write_bytes(later)
    days = [
        (one.day.day, one.name, one.first_seen.hour, one.last_seen.hour, one.visits)
        for one in attendance([LOG, Path("other.csv")])
    ]
    assert days == [
        (3, "Demo B", 14, 14, 1),
        (4, "Demo A", 9, 14, 2),
        (4, "Demo B", 14, 14, 1),
        (4, None, 14, 14, 2),
    ]
    assert "Row 5 of other.csv" in caplog.text


def test_another_file_is_left_alone():
    LOG.write_text("name,age\nAnn,30\n")
    with pytest.raises(DepthFaceError, match="not a log of visits"):
        erase_visits(LOG, "Ann")
    assert LOG.read_text() == "name,age\nAnn,30\n"
