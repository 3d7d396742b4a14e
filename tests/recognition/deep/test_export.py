"""The shipped graphs against the torch modules that they are exports of."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from recognition.deep.pipeline import DeepRecognizer
from recognition.deep.runtimes.torch_runtime import TorchRuntime
from recognition.deep.stages.modules import load_stage
from recognition.models.bundle import SHIPPED
from recognition.models.parts import STAGES, Part
from tests.recognition.deep.test_pipeline import scene
from tests.simulated_sitters import sitter

# The detector computes in 8 bits, and the other networks' weights are stored in 16.
TOLERANCES = {Part.DETECT: 0.05, Part.REGRESS: 0.005, Part.NORMALIZE: 0.005}


@pytest.fixture(scope="module")
def calls():
    """Each stage's arguments and results while two faces are found, followed, and followed as settled."""
    recognizer, seen = DeepRecognizer("cpu"), []
    runtime, noses_mm = recognizer.reconstructor.runtime, np.array([[-250, 0, 700], [250, 0, 800.0]])
    run = runtime.run

    def noting(stage, *arguments):
        seen.append((stage, [argument.copy() for argument in arguments], run(stage, *arguments)))
        return run(stage, *arguments)

    runtime.run = noting
    frame = scene([mesh for index, nose_mm in enumerate(noses_mm) for mesh in sitter(index).meshes(nose_mm)])
    one, other = recognizer.detect(frame)
    recognizer.follow(frame, [one], recheck=True)
    recognizer.follow_motion(frame, [other])
    return seen


@pytest.mark.parametrize("stage", STAGES)
def test_a_graph_gives_what_its_module_does(calls, stage):
    modules, own = TorchRuntime(SHIPPED, torch.device("cpu")), [call for call in calls if call[0] == stage]
    assert own
    for _, arguments, results in own:
        for result, expected in zip(results, modules.run(stage, *arguments), strict=True):
            error = np.linalg.norm(result - expected.astype(float)) / np.linalg.norm(expected)
            assert error < TOLERANCES.get(stage, 0.001)


class OffTheHost(TorchDispatchMode):
    """Fails on any tensor in the host's memory. The meta device itself refuses to give up a value."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        assert not any(torch.is_tensor(leaf) and leaf.is_cpu for leaf in tree_leaves((args, kwargs, result)))
        return result


@pytest.mark.parametrize("stage", STAGES)
def test_a_module_neither_waits_for_its_device_nor_copies_to_it(calls, stage):
    _, arguments, results = next(call for call in calls if call[0] == stage)
    module, tensors = (
        load_stage(stage, SHIPPED).to("meta"),
        [torch.tensor(one).to("meta") for one in arguments],
    )
    with OffTheHost():
        assert [one.shape for one in module(*tensors)] == [result.shape for result in results]


def test_the_graphs_hold_no_stack_traces():
    assert not any(b'.py"' in SHIPPED.path(stage).read_bytes() for stage in STAGES)
