"""Several files are worked on at once, and the output is as if they had come one by one."""

import json
import threading
import time
from contextlib import closing

import pytest

from app.cli.job import Job
from recognition.methods import METHODS
from recognition.parallel import AHEAD, in_order
from sensors.errors import SourceError
from tests.command_line import depthface
from tests.scripted import ANN, ScriptedRecognizer, Seen, frame_of
from tests.sensors.samples import record

SEARCH_S = 0.02


class Slow(ScriptedRecognizer):
    def detect(self, frame, taken=()):
        time.sleep(SEARCH_S)
        return super().detect(frame, taken)


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setitem(METHODS, "deep", lambda *_: Slow())


def test_results_come_in_order_with_their_own_tracks_and_all_their_time(tmp_path):
    places = range(20, 120, 10)
    sources = [record([frame_of(Seen(ANN, x=x))], tmp_path / str(x)).path for x in places]
    done = depthface("identify", *sources[:5], tmp_path / "missing.png", *sources[5:], "--json", status=1)
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    told = [(face["nose"][0], face["track"]) for frame in frames for face in frame["faces"]]
    assert told == [(x, number) for number, x in enumerate(places, 1)]
    assert min(frame["ms"] for frame in frames) >= 1000 * SEARCH_S
    assert "missing.png" in done.stderr


@pytest.mark.parametrize("command", [("identify",), ("reconstruct", "-o", "out")])
def test_wrong_paths_are_reported_without_loading_the_method(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(METHODS, "deep", lambda *_: pytest.fail("the method was loaded"))
    assert depthface(*command, "a.png", "b.png", status=1).stderr.count("no such file") == 2


def test_a_batch_loads_the_method_once(monkeypatch):
    monkeypatch.setitem(METHODS, "deep", lambda *_: time.sleep(SEARCH_S) or Slow())
    job = Job("deep", "cpu")
    assert set(job.map(lambda own, _: own.recognizer, range(6))) == {job.recognizer}


def test_models_that_cannot_be_loaded_are_reported_once(tmp_path):
    for name in "abc":
        record([frame_of(Seen(ANN))], tmp_path / name)
    shown = depthface("enroll", "--folders", tmp_path, "--models", tmp_path / "gone", status=1)
    assert len(shown.stderr.splitlines()) == 1


def test_lines_and_errors_wait_for_their_turn(capsys):
    def work(job, number):
        time.sleep(0.05 * (number == 0))
        job.say(str(number), err=True)
        job.report(SourceError(f"e{number}"))
        return number

    job = Job("deep", "cpu")
    assert list(job.map(work, range(3))) == [0, 1, 2]
    assert job.errors == ["e0", "e1", "e2"]
    assert capsys.readouterr().err.replace("Error: ", "").split() == ["0", "e0", "1", "e1", "2", "e2"]


def test_a_batch_that_is_left_gives_up_its_endless_sources():
    class Endless:
        live, frame_count = False, None

        def __iter__(self):
            return iter(frame_of, None)

    with closing(Job("deep", "cpu").map(lambda job, n: n and all(job.read(Endless())), range(4))) as batch:
        assert next(batch) == 0
    assert not any(thread.name.startswith("batch") for thread in threading.enumerate())


def test_work_is_taken_only_a_little_ahead():
    numbers = iter(range(1000))
    with closing(in_order(str, numbers)) as texts:
        assert [next(texts), next(texts)] == ["0", "1"]
    assert next(numbers) == AHEAD + 2
