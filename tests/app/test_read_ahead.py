import threading
from contextlib import closing

import pytest

from app.read_ahead import ReadAhead, SearchAhead
from recognition.parallel import AHEAD, in_order
from sensors.errors import SourceError
from sensors.source import DepthSource
from tests.scripted import ANN, ScriptedRecognizer, Seen, frame_of

SCRIPTS = {"long": [*range(20, 120)], "missing": None, "holed": [30, "bad", 40, "bad"], "cut": [50, "cut"]}


class Scripted(DepthSource):
    def __init__(self, spec, on_bad_file):
        if SCRIPTS[spec] is None:
            raise SourceError(spec)
        self.name, self._on_bad_file = spec, on_bad_file

    def __iter__(self):
        for step in SCRIPTS[self.name]:
            if step == "cut":
                raise SourceError(step)
            if step == "bad":
                self._on_bad_file(SourceError(step))
            else:
                yield frame_of(Seen(ANN, x=step))


def story(specs, open_source, recognizer, told, most=None):
    for spec in specs:
        try:
            with open_source(spec) as source:
                for index, frame in enumerate(source):
                    told.append((source.name, recognizer.analyze(frame)[0].nose_px))
                    if index == most:
                        break
        except SourceError as error:
            told.append(error)
    return [*map(repr, told)]


@pytest.mark.parametrize("most", [None, 1])
@pytest.mark.parametrize("opened", [[*SCRIPTS, *SCRIPTS], ["holed", "long"], ["cut", "cut", "cut", "holed"]])
def test_frames_faces_and_errors_come_as_they_would_alone(opened, most):
    alone, ahead, recognizer = [], [], SearchAhead(ScriptedRecognizer())
    expected = story(opened, lambda spec: Scripted(spec, alone.append), ScriptedRecognizer(), alone, most)
    with closing(ReadAhead([*SCRIPTS, *SCRIPTS], Scripted, ahead.append, lambda: recognizer)) as batch:
        assert story(opened, batch.open, recognizer, ahead, most) == expected
    assert not any(thread.name.startswith("batch") for thread in threading.enumerate())


@pytest.mark.parametrize("followed", [False, True])
def test_frames_are_searched_ahead_once_unless_their_faces_are_followed(followed):
    inner, threads = ScriptedRecognizer(), []
    analyze = inner.analyze
    inner.analyze = lambda *given: threads.append(threading.current_thread().name) or analyze(*given)
    recognizer, faces = SearchAhead(inner), []
    with closing(ReadAhead(["long"], Scripted, print, lambda: recognizer)) as batch:
        for frame in batch.open("long"):
            faces = recognizer.analyze(frame, faces if followed else ())
    ahead = sum(name.startswith("batch") for name in threads)
    assert ahead <= AHEAD + 2 if followed else (ahead, len(threads)) == (99, 100)


def test_work_is_taken_only_a_little_ahead():
    numbers = iter(range(1000))
    with closing(in_order(str, numbers)) as texts:
        assert [next(texts), next(texts)] == ["0", "1"]
    assert next(numbers) == AHEAD + 2
