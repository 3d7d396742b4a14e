"""Runs a bundle's exported stages on the CPU. It needs no torch."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from recognition.models.bundle import ModelBundle
from recognition.models.parts import STAGES, Part

# As it loads, ONNX Runtime would store an identifier for this computer and begin reporting to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

# Older builds for Windows do not read that variable.
onnxruntime.disable_telemetry_events()
_FATAL = 4

# One arena for all stages' working memory stays in the processor's cache. Six would take 30 MB.
with suppress(RuntimeError):  # the host program may have registered its own
    _ARENA, _PLAIN = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", _ARENA, 0, _PLAIN), onnxruntime.OrtArenaCfg({})
    )


class OnnxRuntime:
    name = "CPU"

    def __init__(self, bundle: ModelBundle) -> None:
        self._sessions = {}
        for stage in STAGES:
            with bundle.reading(stage) as path:
                session = _session(path)
            self._sessions[stage] = session, [argument.name for argument in session.get_inputs()]

    def resident(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array)

    def run(self, stage: Part, *arguments: np.ndarray) -> Sequence[np.ndarray]:
        session, names = self._sessions[stage]
        return session.run(None, dict(zip(names, arguments, strict=True)))


def _session(graph: Path) -> onnxruntime.InferenceSession:
    """From the file, since a session that is given bytes keeps a copy of them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = _FATAL
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # its errors have no narrower base
        raise ValueError(error) from error
