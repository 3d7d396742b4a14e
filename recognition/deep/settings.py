"""The settings of fitting a face, and of following it into the next frame."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """One Gauss-Newton step."""

    tolerance_mm: float
    """The scale of the robust weight. Much larger residuals are taken for hair, hands or glasses."""
    vertices: int | None = None
    """It uses the first so many of the 3DMM's. With None it uses them all, and rescales the last step's
    Hessian, which sets only the rate of convergence and not the solution."""


@dataclass(frozen=True)
class SkinOval:
    """Around the bridge of the nose. Beyond it hair is likely, which must not decide who someone is."""

    centre_y_mm: float = 10.0
    half_width_mm: float = 62.0
    height_mm: float = 76.0
    falloff_power: int = 12


@dataclass(frozen=True)
class ResidualSettings:
    """The stages hold these, so a change takes a new export."""

    max_gap_tolerances: float = 12
    """Beyond this many tolerances along the line of sight, the surface is some other object."""
    facing_ramp: tuple[float, float] = (0.2, 0.6)
    """Sensors are unreliable on steep skin. A vertex's weight rises between these cosines of its tilt."""
    skin_ramp: tuple[float, float] = (0.5, 0.9)
    """A pixel's weight rises between these probabilities of being skin."""
    met_mm: float = 3.0
    """Skin within this gap still lies on the surface."""


@dataclass(frozen=True)
class FittingSettings:
    shape_modes: int = 96
    """Only so many of the 3DMM's are fitted. The residuals keep what the others would express."""
    cold_steps: tuple[Step, ...] = (Step(7.0, 500), Step(4.0, 750), Step(3.0, 750), Step(3.0))
    """From NetN's estimate."""
    motion_steps: tuple[Step, ...] = (Step(3.0, 750),)
    """From the last frame's fit, on the pose and expression alone."""
    warm_steps: tuple[Step, ...] = (Step(4.0, 750), Step(3.0))
    """From there."""
    catch_up_steps: tuple[Step, ...] = (Step(4.0, 750),)
    """Ahead of the warm steps, for a tracked face that has moved."""

    measurements: int = 3000
    """A whole face counts as this many independent measurements, however many vertices a step uses."""
    noise_mm: float = 3.5
    """Of each measurement. It is more than a sensor's, because neighbouring errors are correlated."""
    usual_residual_share: float = 0.3
    """An RMS residual above this share of the tolerance means a noisier sensor: noise and tolerance grow."""
    max_noise_scale: float = 3.0
    hairless: SkinOval = SkinOval()

    expression_sigma: float = 0.6
    """Of the Gaussian prior on each expression weight."""
    wider_expression_sigmas: tuple[tuple[str, float], ...] = (("jawOpen", 1.5),)
    l1_penalty: float = 0.4
    """On each expression weight. It keeps unused ones at exactly 0."""
    pose_precision: tuple[float, ...] = (1e3, 1e3, 1e3, 0.5, 0.5, 0.5)
    """Per square radian and square millimetre. It holds the pose where nothing is matched."""
    damping: float = 1.5
    """A factor on the prior in the Hessian, so that steps from a sampled Hessian do not overshoot."""


@dataclass(frozen=True)
class FollowingSettings:
    unmoved_share: float = 0.5
    """NetN is skipped where a face keeps this share of the skin that it met. 5 mm of motion leave half."""
    still_mm: float = 5.0
    """Within this mean distance of NetN's estimate, the last frame's fit is the better start."""
    still_vertices: int = 100
    """That distance is measured on this many vertices."""
    prior_blend: float = 0.5
    """Each frame's start is blended this far toward NetN's last shape. Without it, pitch and shape drift
    together over many frames until the face may pass for someone else's."""


RESIDUALS, FITTING, FOLLOWING = ResidualSettings(), FittingSettings(), FollowingSettings()
