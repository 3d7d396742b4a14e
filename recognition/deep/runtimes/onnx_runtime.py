"""Runs a bundle's exported stages on the CPU. It needs no torch."""

import os
from collections.abc import Sequence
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
    # An arena would keep each stage's largest working memory for good, 30 MB in all, and saves no time.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = _FATAL
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # its errors have no narrower base
        raise ValueError(error) from error
