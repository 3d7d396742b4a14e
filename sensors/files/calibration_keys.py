"""The distortion and the depth unit in a JSON or YAML calibration, under whichever name a program gave them.

A key that plainly means one of the two is read or refused, since passing over it would bend every face.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

_DISTORTION_KEY = re.compile(r"d|kc|.*(?:dist(?!ance)|coef).*")
_USUAL_DISTORTION_KEYS = ("distortion", "distortioncoefficients", "distcoeffs", "d")
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_VAGUE_UNIT_KEY = re.compile(r"depth(?:map)?(?:unit|factor|shift|scal).*")
_MILLIMETRES_AS_WRITTEN = (1, 1000, 0.001)
_LARGEST_STEP_M = 0.05
_MAX_SIDE = 16
"""Of a matrix that is read. YAML's aliases let a small file describe a huge one."""


def by_plain_key(fields: Mapping[Any, Any]) -> dict[str, Any]:
    """With keys in lower case and without punctuation."""
    return {re.sub(r"[\W_]", "", str(key).lower()): value for key, value in fields.items()}


def numbers_at(fields: Mapping[str, Any], *keys: str) -> list[float]:
    """Under the first of these keys: a number, a list, a list of rows, or a matrix with its `data`."""
    key = next((key for key in keys if fields.get(key) not in (None, "")), None)
    value: Any = [] if key is None else fields[key]
    value = value.get("data") if isinstance(value, dict) else value
    rows = value[:_MAX_SIDE] if isinstance(value, list) else [value]
    cells = [cell for row in rows for cell in (row[:_MAX_SIDE] if isinstance(row, list) else [row])]
    try:
        return [float(cell) for cell in cells]
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"its {key} must hold numbers") from error


def stated_distortion(fields: Mapping[Any, Any]) -> tuple[float, ...]:
    """In OpenCV's order, from a list or from keys named k1, k2, p1 and so on."""
    fields = by_plain_key(fields)
    keys = [key for key in _USUAL_DISTORTION_KEYS if key in fields][:1] or [
        key for key in fields if _DISTORTION_KEY.fullmatch(key) and isinstance(fields[key], list | dict)
    ]
    if len(keys) > 1:
        raise ValueError(f'both {keys[0]} and {keys[1]} may be the distortion, so name it "distortion"')
    if keys and isinstance(fields[keys[0]], dict) and "k1" in fields[keys[0]]:
        fields, keys = fields[keys[0]], []
    if keys:
        return tuple(numbers_at(fields, *keys))
    # As lists, K1 and P1 are the matrices of a stereo pair.
    return tuple(values[0] if len(values := numbers_at(fields, key)) == 1 else 0.0 for key in _COEFFICIENTS)


def stated_unit_mm(fields: Mapping[Any, Any]) -> float | None:
    """Ours, or `depth_scale`: steps in a metre as in Open3D or, if tiny, metres in a step as in RealSense."""
    fields = by_plain_key(fields)
    for key in ("depthunitmm", "depthscale"):
        if values := numbers_at(fields, key):
            if len(values) != 1 or not 0 < values[0] < math.inf:
                raise ValueError("its depth unit must be one positive number")
            if key == "depthunitmm":
                return values[0]
            # Open3D writes 999.99994 for a millimetre.
            return float(f"{1000 * values[0] if values[0] < _LARGEST_STEP_M else 1000 / values[0]:.6g}")
    for key in filter(_VAGUE_UNIT_KEY.fullmatch, fields):
        if fields[key] not in ("mm", "millimeters", "millimetres") and any(
            not any(math.isclose(value, usual, rel_tol=1e-4) for usual in _MILLIMETRES_AS_WRITTEN)
            for value in numbers_at(fields, key)
        ):
            raise ValueError(f'its {key} is ambiguous, so give the millimetres in a step as "depth_unit_mm"')
    return None
