"""Enrollment, galleries, rotation, the log and recordings, through the Python interface."""

import copy
import itertools
import shutil
from contextlib import closing
from datetime import datetime

import numpy as np

from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.gallery import Gallery
from recognition.gallery.guests import GuestGallery
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from recognition.tracking.visit_file import VisitFile
from recognition.tracking.visit_log import MAX_ENTRIES, VisitLog
from recognition.tracking.visit_rows import Entry
from recognition.tracking.visits import Event, EventKind
from sensors.opening import open_source
from sensors.recorder import Recorder
from tests.benchmarks.speed import clips
from tests.empty_rooms import furnished_room

RECORDED_FRAMES, SEEKS, LOGGED_VISITS = 60, 10, 50


def report(bench):
    stills = clips.stills(0)
    for original in (bench.gallery, bench.crowd):
        # A fresh one, since a method may remember the people whom it has prepared.
        recognizer = load_recognizer(bench.method, bench.device)
        path, count = shutil.copy(original.path, bench.folder / "copy"), len(original.people())
        print(f"{count:,} enrolled, {path.stat().st_size / 1e6:,.0f} MB")
        with bench.timing("  open and make ready to identify"):
            gallery = Identifier(recognizer, Gallery(path)).gallery
        with bench.timing("  list"):
            gallery.people()
        for name in ("first", "second"):
            with bench.timing(f"  enroll a {name} person from five stills"):
                enroll_from_frames(recognizer, gallery, name, stills).save(gallery)
        with bench.timing("  begin guest mode"):
            guests = Identifier(recognizer, GuestGallery(gallery))
        with bench.timing("  enroll a guest, and name them"):
            enroll_from_frames(recognizer, guests.gallery, "guest", clips.stills(1)).save(guests.gallery)
            guests.identify(stills[0])
        with bench.timing("  remove one"):
            gallery.remove("first")
        with bench.timing("  export all"):
            gallery.export_to(export := bench.folder / "export")
        path.unlink()
        with bench.timing("  import all"):
            Gallery(path).import_from(export)
        path.unlink()
        export.unlink()

    retrained, gallery = (
        copy.copy(recognizer),
        Gallery(shutil.copy(bench.gallery.path, bench.folder / "copy")),
    )
    retrained.version += "-retrained"
    with bench.timing("measure a stored view again", sum(person.views for person in gallery.people())):
        gallery.embeddings(retrained)

    _report_stills(bench)
    _report_log(bench)
    for size in ("320x288", "1280x720"):
        for kind, name in (("mkv", f"{size}.mkv"), ("folder", size)):
            _report_recording(bench, f"{size} {kind}", clips.OTHER_CLIPS[size], bench.folder / name)


def _report_stills(bench):
    identifier, upright = Identifier(bench.recognizer, bench.gallery), clips.rendered(clips.ONE_FACE)[::4]
    for title, frames in (
        ("a still", upright),
        ("a still on its side", [frame.turned(90) for frame in upright]),
        ("a still of an empty room", list(itertools.islice(furnished_room(clips.AZURE), len(upright)))),
    ):
        with bench.timing(f"identify {title}", len(frames)):
            for frame in frames:
                identifier.reset()
                identifier.identify(frame)


def _report_log(bench):
    now, log = datetime.now().astimezone(), VisitLog()
    kinds = EventKind.ARRIVED, EventKind.LEFT
    events = [Event(kind, now, 0.0, visit, "Ann", 20.0) for visit in range(LOGGED_VISITS) for kind in kinds]
    with bench.timing("log a visit, as `watch` does", LOGGED_VISITS):
        list(VisitFile(bench.folder / "visits.csv").recording(events))
    log.entries.extend(Entry(now, "demo", "Ann", 20.0) for _ in range(MAX_ENTRIES))
    with bench.timing(f"export the window's log of {MAX_ENTRIES:,} visits"):
        log.export_csv(bench.folder / "export.csv")


def _report_recording(bench, title, clip, path):
    frames = clips.played(clip, RECORDED_FRAMES)
    with bench.timing(f"{title}: record a frame", len(frames)), closing(Recorder(path)) as recorder:
        for frame in frames:
            recorder.add(frame, wait=True)
    with open_source(path) as source:
        with bench.timing(f"{title}: read a frame", len(frames)):
            assert sum(1 for _ in source) == len(frames)
        with bench.timing(f"{title}: seek", SEEKS):
            for time_s in np.random.default_rng(0).uniform(*source.timeline_s(), SEEKS):
                next(source.frames_from(time_s))
