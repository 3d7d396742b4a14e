"""From how near a camera measures, and how fast its noise grows with distance."""

from dataclasses import dataclass

_DISPARITY_RANGE_PX = 126
"""How far a RealSense searches for a match. Anything nearer has a larger disparity, and is lost."""
_DISPARITY_NOISE_PX = 0.08
"""The maker's figure for a well-textured surface, and so the best case."""
_NOMINAL_BASELINES_MM = {"D405": 18.0, "D415": 55.0, "D435": 50.0, "D455": 95.0}


@dataclass(frozen=True)
class CameraLimits:
    """Each is 0 where unknown."""

    near_mm: float = 0.0
    """Nothing nearer is measured."""
    noise_at_1m_mm: float = 0.0
    """One sigma, for a camera that triangulates: its noise grows with the square of the distance."""

    @classmethod
    def stereo(cls, focal_px: float, baseline_mm: float) -> "CameraLimits":
        disparity_at_1mm_px = focal_px * baseline_mm
        return cls(disparity_at_1mm_px / _DISPARITY_RANGE_PX, 1e6 * _DISPARITY_NOISE_PX / disparity_at_1mm_px)

    @classmethod
    def nominal(cls, camera: str, focal_px: float) -> "CameraLimits":
        """For a file that names its camera but states no limits."""
        for model, baseline_mm in _NOMINAL_BASELINES_MM.items():
            if model in camera:
                return cls.stereo(focal_px, baseline_mm)
        return KINECT_V1_LIMITS if "Kinect v1" in camera else cls()


KINECT_V1_LIMITS = CameraLimits(500.0, 1.9)
"""Microsoft's SDK blanks what is nearer than 0.8 m. libfreenect and OpenNI hand it over."""
