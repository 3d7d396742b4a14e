"""What is seen from a second viewpoint to the right, given each pixel's disparity (height, width)."""

import numpy as np


def shadowed(disparity_px: np.ndarray) -> np.ndarray:
    """Pixels that something nearer hides from there."""
    seen_at, unhidden = _columns(disparity_px)
    return seen_at > unhidden + 0.5


def columns_seen(disparity_px: np.ndarray, their_columns: np.ndarray) -> np.ndarray:
    """(height, N): which of our columns appears in each of theirs (N,).

    What they see and we do not is a skin stretched over the step in depth.
    """
    ours = np.arange(disparity_px.shape[1])
    return np.array([np.interp(their_columns, row, ours) for row in _columns(disparity_px)[1]], np.float32)


def _columns(disparity_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel lands, and the leftmost place that it or any pixel to its right lands in."""
    seen_at = np.arange(disparity_px.shape[1], dtype=np.float32) - disparity_px
    return seen_at, np.minimum.accumulate(seen_at[:, ::-1], axis=1)[:, ::-1]
