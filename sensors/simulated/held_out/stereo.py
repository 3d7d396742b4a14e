"""A matcher and a dot pattern."""

from dataclasses import dataclass

import cv2
import numpy as np

from sensors.simulated.cameras.dots import TILE, grid
from sensors.simulated.cameras.matchers import opencv_shifts


@dataclass(frozen=True)
class SemiGlobalMatching:
    """OpenCV's StereoSGBM. It alone penalizes changes of disparity along paths through the image."""

    window_px: int = 15
    penalties: tuple[float, float] = (0.1, 8.0)
    """For each pixel of the window: for a change of one pixel, and for a larger one."""
    uniqueness: float = 0.1

    def __call__(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        small, large = (round(penalty * self.window_px**2) for penalty in self.penalties)
        matcher = cv2.StereoSGBM.create(
            blockSize=self.window_px, P1=small, P2=large, uniquenessRatio=round(100 * self.uniqueness)
        )
        # Its results cling to whole pixels, unlike a D435's. Half a pixel on, that error is reversed.
        halfway = cv2.addWeighted(right[:, :-1], 0.5, right[:, 1:], 0.5, 0)
        first, second = opencv_shifts(matcher, left, right), opencv_shifts(matcher, left, halfway) + 0.5
        return np.where(np.abs(first - second) < 1, (first + second) / 2, np.nan)


def wavy_honeycomb(rng: np.random.Generator) -> np.ndarray:
    """A hexagonal lattice, bent by waves so that it does not repeat along a row."""
    across, down = grid().T
    across = across + down % 2 / 2
    first, second = rng.uniform(0, 2 * np.pi, 2)
    return np.column_stack(
        [
            across + 0.25 * np.sin(2 * np.pi * (19 * across / TILE[0] + 5 * down / TILE[1]) + first),
            down + 0.9 * np.sin(2 * np.pi * 7 * across / TILE[0] + second),
        ]
    )
