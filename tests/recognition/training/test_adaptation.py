import json
import os
from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from recognition.deep.pipeline import DeepRecognizer
from recognition.deep.stages.modules import load_stage
from recognition.gallery.view import View
from recognition.models.bundle import SHIPPED, ModelBundle
from recognition.models.parts import Part
from recognition.training.adaptation import networks, steps
from recognition.training.adaptation.outcome import Outcome
from recognition.training.adaptation.people import _evenly
from recognition.training.adaptation.scorer import _excess_mm
from recognition.training.data.samples import RELIEF_STEPS_PER_MM
from sensors.simulated.bodies.heads import HeadModel
from sensors.simulated.subjects import Subject
from tests.benchmarks.research.adaptation import SHOTS, odd_frame, write_people
from tests.command_line import depthface


@pytest.fixture(scope="module")
def subjects():
    heads = HeadModel.load(SHIPPED.path(Part.FACE_MODEL))
    return [Subject(heads, 18, index) for index in range(6)]


@pytest.fixture(scope="module")
def people(tmp_path_factory, subjects):
    root = tmp_path_factory.mktemp("people")
    write_people(root, subjects, SHOTS[:5])
    return root


def test_a_stopped_run_resumes_and_keeps_only_the_steps_that_help(people, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "adapt", partial(steps.adapt, budget=0.005))
    # So few people cannot tell, so the verdicts are set: the scorer and NetF help, and NetN does not.
    outcomes = [Outcome(8, 5, 0), Outcome(8, 2, 0), Outcome(8, 3, 0), None]
    outcomes += [outcomes[0], Outcome(8, 1, 0)]
    measure = steps.outcome_of

    def scripted(*arguments):
        assert measure(*arguments).probes == 8
        if (outcome := outcomes.pop(0)) is None:
            raise KeyboardInterrupt
        return outcome

    monkeypatch.setattr(steps, "outcome_of", scripted)
    command = ("train", "--people", people, "-o", tmp_path / "mine", "--device", "cpu")
    depthface(*command, status=1)
    shown = depthface(*command).stdout
    assert not outcomes and "NetN tuned: 3 of 8 left-out frames missed" in shown

    bundle = ModelBundle(tmp_path / "mine")
    changed = {part for part in Part if bundle.fingerprint(part) != SHIPPED.fingerprint(part)}
    assert changed == {Part.ERROR_MODEL, Part.PLDA, Part.NET_F, Part.NORMALIZE}
    assert DeepRecognizer("cpu", bundle).version != DeepRecognizer("cpu").version
    files = list(bundle.folder.iterdir())
    assert all(path.is_file() and b"sim-18" not in path.read_bytes() for path in files)
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in (bundle.folder, *files))
    assert json.loads((bundle.folder / "adaptation.json").read_bytes())["held_out"] == 2
    assert "--force" in depthface(*command, status=1).stderr


def test_refusals_are_one_line_and_lose_nothing(people, tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    for options, cause in (
        (("-o", tmp_path, "--force"), "never overwritten"),
        (("-o", SHIPPED.folder, "--force"), "being adapted"),
        (("-o", tmp_path / "few", "--frames", 2), "training needs 6"),
    ):
        (line,) = depthface("train", "--people", people, *options, status=1).stderr.splitlines()
        assert cause in line
    assert (tmp_path / "manifest.json").read_text() == "mine"


def test_a_real_frames_label_is_what_net_n_is_meant_to_say(subjects):
    recognizer, frame = DeepRecognizer("cpu"), odd_frame(subjects[0], "yaw", 0)
    (face,), net_n = recognizer.analyze(frame), load_stage(Part.REGRESS, SHIPPED).net_n
    view = View.of(frame, face, "")
    sample = networks._sample(view, face, face.reconstruction.shape, net_n, np.random.default_rng(0))
    relief_mm = sample["relief"][None] / RELIEF_STEPS_PER_MM
    said = net_n(networks.hha(relief_mm, sample["distance_mm"][None]))[0][0, -8:-1].numpy()
    label = sample["parameters"][-7:].numpy()
    turns = Rotation.from_quat([said[:4], label[:4]], scalar_first=True)
    assert np.degrees((turns[0] * turns[1].inv()).magnitude()) < 10
    assert np.linalg.norm(said[4:] - label[4:]) * networks.TRANSLATION_UNIT_MM < 10


def test_a_pattern_of_error_is_found_and_chance_is_not():
    rng, pattern = np.random.default_rng(0), np.full(100, 0.1)
    noise = rng.normal(size=(200, 100))
    assert np.square(_excess_mm(noise, np.eye(100), 200)).sum() < 0.3
    found = _excess_mm(noise + rng.normal(0, 5, (200, 1)) * pattern, np.eye(100), 200)
    assert np.square(pattern @ found).sum() == pytest.approx(25, rel=0.25)


def test_fewer_misses_are_not_bought_with_named_strangers():
    before = Outcome(200, 100, 1)
    assert Outcome(200, 50, 2).names_better_than(before)
    assert not Outcome(200, 0, 3).names_better_than(before)
    assert not before.names_better_than(before)


def test_a_long_recording_is_sampled_throughout():
    kept = _evenly(range(1000), 10)
    assert len(set(kept)) == 10 and kept[0] == 0 and kept[-1] > 900
