"""DCTmod2 features: a block's low DCT coefficients, with the first three replaced by their differences."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import idctn

BLOCK, STEP = 8, 4
COEFFICIENTS, REPLACED = 15, 3
FEATURES = COEFFICIENTS + REPLACED
# Vertical and horizontal frequency in JPEG's zigzag order.
_ZIGZAG = sorted(np.ndindex(BLOCK, BLOCK), key=lambda at: (sum(at), at[1 - sum(at) % 2]))[:COEFFICIENTS]
_UNIT_BLOCKS = np.eye(BLOCK * BLOCK, dtype=np.float32).reshape(BLOCK, BLOCK, BLOCK, BLOCK)
_BASIS = np.stack([idctn(_UNIT_BLOCKS[at], norm="ortho").ravel() for at in _ZIGZAG], axis=1)


def dctmod2(patch: np.ndarray) -> np.ndarray:
    """(columns, rows, 18) for the blocks that have a neighbour on every side: 29 by 29 of 128 by 128 pixels.

    Three horizontal differences come first, then three vertical ones.
    """
    blocks = sliding_window_view(patch, (BLOCK, BLOCK))[::STEP, ::STEP].swapaxes(0, 1)
    dct = (blocks.reshape(-1, BLOCK * BLOCK) @ _BASIS).reshape(*blocks.shape[:2], COEFFICIENTS)
    low = dct[..., :REPLACED]
    across, down = (low[2:, 1:-1] - low[:-2, 1:-1]) / 2, (low[1:-1, 2:] - low[1:-1, :-2]) / 2
    return np.concatenate([across, down, dct[1:-1, 1:-1, REPLACED:]], axis=-1)
