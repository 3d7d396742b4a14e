"""The direction in which real faces differ from rendered ones, pooled over a folder of real people."""

from pathlib import Path

import numpy as np

from recognition.deep.net_f import EMBEDDING_SIZE
from recognition.deep.pipeline import DeepRecognizer
from recognition.model_files import REAL_OFFSET
from sensors.errors import DepthFaceError
from sensors.opening import SourceOptions, open_source


def calibrate(models: Path, people: Path | None, intrinsics: str | None) -> None:
    """Write the offset of the people, one to a subfolder; without people, an offset of nothing."""
    offset = np.zeros(EMBEDDING_SIZE, np.float32)
    if people is not None:
        folders = sorted(path for path in people.iterdir() if path.is_dir())
        recognizer = DeepRecognizer("cpu", models, real_offset=offset)
        offset = np.mean([mean_embedding(recognizer, folder, intrinsics) for folder in folders], axis=0)
    np.save(models / REAL_OFFSET, offset)


def mean_embedding(recognizer: DeepRecognizer, folder: Path, intrinsics: str | None) -> np.ndarray:
    with open_source(folder, SourceOptions(intrinsics)) as source:
        faces = [face for frame in source for face in recognizer.analyze(frame)[:1] if face.problem is None]
    if not faces:
        raise DepthFaceError(f"{folder} holds no usable face: remove it, or check --intrinsics")
    return np.mean([face.embedding for face in faces], axis=0)
