"""The infrared images of a scene under a projector's dots.

Imagers and projector lie on one line, so that a point is in the same row for all of them.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from sensors.simulated.cameras.surface import Surface
from sensors.simulated.noise import correlated_noise

_SPECKLE_GRAIN_PX = 0.7
_SKIN_SPREAD_MM = 2.0
"""How far the light that enters skin travels sideways before it comes out."""
_READ_NOISE_ELECTRONS = 6.0
_EXPOSED_QUANTILE = 0.995
"""Auto-exposure lets the pixels above this quantile saturate."""


@dataclass(frozen=True)
class Imager:
    """With the defaults, a D435 has the noise of a real one on a wall."""

    ambient: float = 0.3
    """The room's light, as a share of the projector's mean at 1 m."""
    speckle: float = 0.17
    """The contrast of the laser's speckle, which differs between viewpoints."""
    speckle_stays: bool = True
    """It does on a wall. A tilt of a tenth of a degree renews it, so on a head it may not."""
    full_well_electrons: float = 2500.0
    """In a white pixel. It sets the shot noise."""
    skin_diffusion: float = 0.5
    """The share of a dot's light that spreads under the skin."""

    def lighting(self, surface: Surface, shadow: np.ndarray) -> np.ndarray:
        """(height, width, 3): the brightness under the projector and under the room's light, and the skin."""
        room = self.ambient * surface.albedo * (1 + surface.facing) / 2
        return cv2.merge([surface.returned * ~shadow, room, surface.skin])

    def image(
        self,
        lighting: np.ndarray,
        dots: np.ndarray,
        pixel_mm: float,
        rng: np.random.Generator,
        still_rng: np.random.Generator,
    ) -> np.ndarray:
        """(height, width) uint8, from the lighting and the dots as this imager sees them."""
        projected, room, skin = cv2.split(lighting)
        spread = cv2.GaussianBlur(dots, (0, 0), _SKIN_SPREAD_MM / pixel_mm)
        laser = projected * (dots + self.skin_diffusion * skin * (spread - dots))
        speckle = correlated_noise(dots.shape, _SPECKLE_GRAIN_PX, still_rng if self.speckle_stays else rng)
        laser *= np.exp(self.speckle * speckle)
        light = laser + room
        white = max(float(np.quantile(light[::3, ::3], _EXPOSED_QUANTILE)), 1e-6)
        electrons = light * (self.full_well_electrons / white)
        noise = np.sqrt(electrons + _READ_NOISE_ELECTRONS**2) * rng.standard_normal(dots.shape, np.float32)
        return grey((electrons + noise) / self.full_well_electrons)


def grey(brightness: np.ndarray) -> np.ndarray:
    """From 0 to 1 in 8 bits, with a gamma of 2."""
    return cv2.convertScaleAbs(np.sqrt(np.maximum(brightness, 0)), alpha=255)
