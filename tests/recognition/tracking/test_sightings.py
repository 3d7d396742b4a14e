import csv
from datetime import UTC, datetime, timedelta

from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import Identifier
from recognition.tracking.sightings import SightingLog
from tests.scripted import ANN, STRANGER, ScriptedRecognizer, Seen, enroll, video

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def log_of(tmp_path, name, source, *shots):
    gallery, log = Gallery(tmp_path / "people.sqlite"), SightingLog()
    enroll(gallery, **{name: ANN})
    identifier = Identifier(ScriptedRecognizer(), gallery)
    for frame in video(*shots):
        log.add(identifier.identify(frame), source, NOON + timedelta(seconds=frame.timestamp_s))
    return log


def test_each_visit_is_one_row(tmp_path):
    ann, stranger, nobody = [Seen(ANN)], [Seen(STRANGER)], [()]
    shots = ann * 31 + nobody * 29 + ann * 31 + stranger * 3 + nobody * 180 + stranger * 26 + ann * 31
    rows = [
        (seen.name, (seen.first_seen - NOON).seconds, (seen.last_seen - NOON).seconds)
        for seen in log_of(tmp_path, "Ann", "demo", *shots).sightings
    ]
    assert rows == [("Ann", 0, 3), (None, 9, 9), ("Ann", 10, 11)]


def test_the_csv_keeps_names_as_text(tmp_path):
    log_of(tmp_path, '=1+1,"é"', "@x.mkv", Seen(ANN)).export_csv(tmp_path / "log.csv")
    with (tmp_path / "log.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row == {
        "name": '\'=1+1,"é"',
        "first_seen": "2026-01-01T12:00:00+00:00",
        "last_seen": "2026-01-01T12:00:00+00:00",
        "best_score": "1.000",
        "source": "'@x.mkv",
    }
