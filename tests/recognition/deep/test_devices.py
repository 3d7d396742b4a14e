"""What can be known of the GPU path without a GPU. tests/gpu has the rest."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from recognition.deep import pipeline
from recognition.deep.pipeline import DeepRecognizer
from recognition.device import pick_device
from sensors.errors import DepthFaceError
from tests.recognition.deep.test_pipeline import scene, shot
from tests.sensors.test_geometry import WARPED
from tests.simulated_sitters import sitter

META = torch.device("meta")


class HostTensors(TorchDispatchMode):
    """Notes the operators that touch the host's memory. The meta device itself refuses to give up a value."""

    def __init__(self):
        super().__init__()
        self.operators = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        if any(torch.is_tensor(leaf) and leaf.is_cpu for leaf in tree_leaves((args, kwargs, result))):
            self.operators.append(operator)
        return result


@pytest.fixture
def lent_gpu(monkeypatch):
    """A recognizer on a device that computes nothing, and fails when a result is fetched."""
    monkeypatch.setattr(pipeline, "pick_device", lambda name: META)
    return DeepRecognizer()


def test_the_stages_neither_wait_for_the_device_nor_copy_to_it(lent_gpu):
    def empty(*shape):
        return torch.empty(shape, device=META)

    def both():
        z_mm, last = empty(WARPED.height, WARPED.width), (empty(2, 228), empty(2, 3, 3), empty(2, 3))
        followed = lent_gpu.stages.follow(
            z_mm, WARPED, empty(2, 3), empty(2, 199), empty(2, 64, 64), *last, False
        )
        return followed, lent_gpu.stages.search(z_mm, WARPED, empty(2, 3))

    both()  # makes the lens's tables
    with HostTensors() as seen:
        followed, found = both()
    assert seen.operators == []
    assert (followed.normalized_mm.shape, found.normalized_mm.shape) == ((2, 128, 128), (8, 128, 128))


def test_fixed_shapes_give_the_same_faces_as_dropping_rows(recognizer):
    fixed = DeepRecognizer("cpu")
    fixed.stages.reconstructor.drops_rows = False
    noses = np.array([[-250, 0, 700], [250, 0, 800], [0, -200, 1000.0]])
    first, second = (
        scene([mesh for index, nose in enumerate(places) for mesh in sitter(index).meshes(nose)])
        for places in (noses[:2], noses + np.array([[0], [15], [0]]))
    )
    previous, empty = recognizer.analyze(first), replace(first, depth=0 * first.depth)
    for count, *request in ((2, first), (2, second, previous, False), (3, second, previous), (0, empty)):
        expected, faces = recognizer.analyze(*request), fixed.analyze(*request)
        assert len(faces) == count
        for face, other in zip(faces, expected, strict=True):
            assert (face.continues, face.problem) == (other.continues, other.problem)
            np.testing.assert_allclose(face.embedding, other.embedding, atol=0.01)


def test_the_cpu_takes_over_from_a_gpu_that_fails_in_a_frame(recognizer, lent_gpu, caplog):
    frame = shot().frame
    assert lent_gpu.device_name == "META"
    (face,), _ = lent_gpu.analyze(frame), lent_gpu.analyze(frame)
    np.testing.assert_allclose(face.embedding, recognizer.analyze(frame)[0].embedding, atol=1e-5)
    assert (lent_gpu.device_name, lent_gpu.version) == ("CPU", recognizer.version)
    (message,) = caplog.messages
    assert message.startswith("The GPU failed, so the CPU takes over")


def test_the_cpu_takes_over_from_a_gpu_with_no_room_for_the_models(monkeypatch, caplog):
    def load(*arguments, stages=pipeline.Stages):
        if arguments[-1] == META:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.\nGPU 0 has...")
        return stages(*arguments)

    monkeypatch.setattr(pipeline, "pick_device", lambda name: META)
    monkeypatch.setattr(pipeline, "Stages", load)
    assert len(DeepRecognizer().analyze(shot().frame)) == 1
    assert caplog.messages == ["The GPU failed, so the CPU takes over: CUDA out of memory"]


def test_a_missing_device_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(DepthFaceError, match="no cuda device"):
        pick_device("cuda")


def python(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command, root = [sys.executable, "-c", code], Path(__file__).parents[3]
    return subprocess.check_output(command, text=True, cwd=root, env=inherited | variables)


def test_the_gpu_checks_need_only_five_libraries():
    others = "av click natsort numba PIL platformdirs pytest threadpoolctl tqdm"
    code = f"""
import sys
sys.modules.update(dict.fromkeys({others.split()}))
from tests.gpu.__main__ import benchmark
recognizer = benchmark.DeepRecognizer("cpu")
people, video = benchmark.enrolled(recognizer), benchmark.frames.video(2, 6)
print([name for _, name in benchmark.watch(recognizer, people, video)])
"""
    assert python(code, OMP_NUM_THREADS="1").strip() == str(["2"] * 6)
