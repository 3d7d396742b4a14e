"""What can be known of the GPU path without a GPU. tests/gpu has the rest."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from recognition import device
from recognition.deep.pipeline import DeepRecognizer
from recognition.deep.runtimes import choice, cuda_graphs, torch_runtime
from recognition.deep.runtimes.torch_runtime import TorchRuntime
from sensors.errors import DepthFaceError
from tests.recognition.deep.test_pipeline import shot


def lend_a_failing_gpu(monkeypatch):
    """The meta device computes nothing, and fails when a result is fetched."""
    monkeypatch.setattr(choice, "has_gpu_driver", lambda: True)
    monkeypatch.setattr(device, "pick_device", lambda name: torch.device("meta"))


def test_the_cpu_takes_over_from_a_gpu_that_fails_in_a_frame(recognizer, monkeypatch, caplog):
    lend_a_failing_gpu(monkeypatch)
    frame, lent_gpu = shot().frame, DeepRecognizer()
    assert lent_gpu.device_name == "META"
    (face,), _ = lent_gpu.analyze(frame), lent_gpu.analyze(frame)
    np.testing.assert_allclose(face.embedding, recognizer.analyze(frame)[0].embedding, atol=1e-5)
    assert (lent_gpu.device_name, lent_gpu.version) == ("CPU", recognizer.version)
    (message,) = caplog.messages
    assert message.startswith("The GPU failed, so the CPU takes over")


def test_the_cpu_takes_over_from_a_gpu_with_no_room_for_the_models(monkeypatch, caplog):
    def resident(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.\nGPU 0 has...")

    lend_a_failing_gpu(monkeypatch)
    monkeypatch.setattr(TorchRuntime, "resident", resident)
    assert len(DeepRecognizer().analyze(shot().frame)) == 1
    assert caplog.messages == ["The GPU failed, so the CPU takes over: CUDA out of memory"]


def test_torch_serves_where_there_is_no_onnx_runtime(recognizer, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    by_torch, frame = DeepRecognizer("cpu"), shot().frame
    assert isinstance(by_torch.reconstructor.runtime, TorchRuntime)
    one, other = (each.analyze(frame)[0].evidence for each in (by_torch, recognizer))
    assert one.same_person_llr(other) > recognizer.tracking.gate_share * one.information


def test_a_missing_device_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(DepthFaceError, match="no cuda device"):
        DeepRecognizer("cuda")


@pytest.mark.parametrize("torch_has_rocm", [False, True])
def test_amds_device_node_counts_only_with_a_torch_for_rocm(tmp_path, monkeypatch, torch_has_rocm):
    def no_nvidia(name):
        raise OSError(name)

    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / ("libtorch_hip.so" if torch_has_rocm else "libtorch_cuda.so")).touch()
    monkeypatch.setattr(choice.ctypes, "CDLL", no_nvidia)
    monkeypatch.setattr(choice, "_ROCM_DEVICE", tmp_path)
    monkeypatch.setattr(choice, "find_spec", lambda name: SimpleNamespace(origin=tmp_path / "__init__.py"))
    assert choice.needs_torch("auto") == torch_has_rocm


def test_two_runtimes_never_capture_graphs_at_once(monkeypatch):
    events = []

    def capture(*arguments):
        events.append("begin")
        time.sleep(0.1)
        events.append("end")

    def warm_up(runtime):
        for _ in range(cuda_graphs.EAGER_RUNS):
            runtime.run("stage", np.zeros(1))

    monkeypatch.setattr(cuda_graphs, "CudaGraph", capture)
    monkeypatch.setattr(torch_runtime, "load_stage", lambda stage, bundle: torch.nn.Identity())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(warm_up, [cuda_graphs.CudaGraphRuntime(None, torch.device("cpu")) for _ in range(2)]))
    assert events == ["begin", "end"] * 2


def python(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command, root = [sys.executable, "-c", code], Path(__file__).parents[3]
    return subprocess.check_output(command, text=True, cwd=root, env=inherited | variables)


def test_the_cpu_needs_no_torch_and_leaves_no_trace_of_telemetry(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = """
import sys, numpy as np
from app.api import DepthFrame, Intrinsics, load_recognizer
import recognition.scan_search
frame = DepthFrame(np.ones((99, 99), np.uint16), Intrinsics.centred(99, 99, 99))
load_recognizer(device="cpu").analyze(frame)
print("torch" in sys.modules)
"""
    assert python(code, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path)).strip() == "False"
    assert not any(tmp_path.iterdir())
