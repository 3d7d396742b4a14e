"""When a fit is a face, when it can be judged, and what is said to hold it back."""

from dataclasses import dataclass

from sensors.geometry.near_limit import FURTHEST_NEAR_LIMIT_MM


@dataclass(frozen=True)
class Hindrance:
    covered_share: float
    """Of the inner face."""
    expression_mm: float
    """The inner face's RMS motion."""
    turned_deg: float


@dataclass(frozen=True)
class QualitySettings:
    min_face_probability: float = 0.99
    sure_probability: float = 0.999
    max_face_residual_mm: float = 2.5
    """A face must convince both NetN and the fit. Only where NetN is sure may it be rougher than this."""
    min_explained: float = 0.4
    """The share of a face that must either lie on the measured surface or be hidden behind it."""

    tolerance_mm: float = 3.0
    """A vertex lies on the surface within this, or within so many times the median residual if more."""
    tolerance_medians: float = 5.0
    min_matched: float = 0.7
    """Where less of the skin lies on the surface, the fit has failed."""
    max_yaw_deg: float = 62.0
    max_pitch_deg: float = 42.0
    min_information: float = 2.0
    """In nats. A frame that shows less is not worth pooling."""
    good_information: float = 20.0
    """The scale of `Face.quality`, which is 0.63 here."""

    clipped_mm: float = 4.0
    """A face is too close once its nose stands this far in front of everything that the camera measured."""
    furthest_near_limit_mm: float = FURTHEST_NEAR_LIMIT_MM
    """No camera's near limit lies further out, so a nose that is missing there is covered in black."""

    mild: Hindrance = Hindrance(0.1, 4.0, 15.0)
    severe: Hindrance = Hindrance(0.25, 10.0, 35.0)
    faint_information: float = 14.0
    """In nats. A frame that shows less would seldom be named even if it were bare, neutral and frontal."""
    near_enough_mm: float = 550.0
    """From further away, coming closer shows more on any camera."""


QUALITY = QualitySettings()
