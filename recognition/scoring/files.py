"""The scorer's two files in a model bundle."""

from dataclasses import fields
from typing import Any, BinaryIO, TypeVar

import numpy as np

from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.morphable.sites import Sites
from recognition.scoring.error_model import ErrorModel
from recognition.scoring.plda import Plda
from recognition.scoring.scorer import ExtraError, Scorer
from recognition.scoring.thresholds import Thresholds

Record = TypeVar("Record", Sites, ErrorModel, ExtraError, Plda, Thresholds)


def save_records(file: BinaryIO, *records: Any) -> None:
    """Each field of each dataclass becomes one array."""
    arrays = {field.name: np.asarray(getattr(one, field.name)) for one in records for field in fields(one)}
    single = {name: array.astype(np.float32) for name, array in arrays.items() if array.dtype.kind == "f"}
    np.savez(file, allow_pickle=False, **arrays | single)


def load_error_model(bundle: ModelBundle) -> tuple[Sites, ErrorModel]:
    with bundle.reading(Part.ERROR_MODEL) as path, np.load(path) as file:
        return _record(Sites, file), _record(ErrorModel, file)


def load_plda(bundle: ModelBundle) -> tuple[ExtraError, Plda, Thresholds]:
    with bundle.reading(Part.PLDA) as path, np.load(path) as file:
        return _record(ExtraError, file), _record(Plda, file), _record(Thresholds, file)


def load_scorer(bundle: ModelBundle) -> Scorer:
    (sites, errors), (extra, plda, thresholds) = load_error_model(bundle), load_plda(bundle)
    with bundle.reading(Part.PLDA):
        if len(plda.mean_mm) != len(sites):
            raise bundle.misfit(Part.PLDA, f"is for {len(plda.mean_mm)} sites, not {len(sites)}")
        return Scorer(sites, errors, extra, plda, thresholds)


def _record(kind: type[Record], file: Any) -> Record:
    arrays = [file[field.name] for field in fields(kind)]
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("some values are not finite")
    return kind(*(array if array.ndim else array.item() for array in arrays))
