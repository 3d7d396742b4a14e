"""Robust point-to-plane Gauss-Newton steps that pull the face model onto the measured depth."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.batch import Batch
from recognition.deep.crop import CROP_DEPTH_MM, CROP_WIDTH_MM, Crops
from recognition.deep.face_model import EXPRESSION_MODES, SHAPE_MODES, FaceModel
from recognition.deep.net_n import FaceParameters, quaternion_matrix


@dataclass(frozen=True)
class Step:
    vertices: int
    tolerance_mm: float
    """Residuals much larger than this are taken for hair, hands or glasses."""


COLD_STEPS = (Step(500, 7.0), Step(750, 4.0), Step(3000, 3.0), Step(3000, 3.0))
WARM_STEPS = COLD_STEPS[1:]

# Neighbouring vertices err together, so all 3,000 count as if each had this much noise on its own.
NOISE_MM = 2.0
# A residual above this share of the tolerance means a noisier sensor, and both widen up to threefold.
QUIET_SHARE, MAX_WIDENING = 0.3, 3.0
# Beyond this many tolerances along the line of sight, the surface is some other thing.
MAX_GAP_TOLERANCES = 12
HIDDEN_MM = 12.0
# Sensors are unreliable on steep skin. Trust grows between these cosines of its tilt.
MIN_FACING, FULL_FACING = 0.2, 0.6
# Beyond this oval around the nose's bridge hair is likely, and hair must not decide who someone is.
BARE_CENTRE_MM, BARE_HALF_WIDTH_MM, BARE_HEIGHT_MM, RIM_POWER = 10.0, 62.0, 76.0, 12

EXPRESSION_SIGMA = 0.3
LOOSE_UNITS = {"jawOpen": 0.6}
# A linear price on every weight keeps unused units at exactly 0.
EXPRESSION_COST = 4.0
# Precisions per radian and per millimetre, which hold the pose where nothing is matched.
POSE_DAMPING = (1e3, 1e3, 1e3, 0.5, 0.5, 0.5)
# Curvature comes from a sample of the vertices, so steps are damped a little lest they overshoot.
CURVATURE_VERTICES, DAMPING = 750, 1.5


@dataclass(frozen=True, eq=False)
class Agreement(Batch):
    """How well a fit and the measured surface agree."""

    residual_mm: Tensor
    """(B,) RMS distance of the matched vertices from the measured surface."""
    matched: Tensor
    """(B,) the share of the face turned to the camera that lies on the measured surface."""
    hidden: Tensor
    """(B,) the share that lies well behind it."""


class Refiner(nn.Module):
    precision: Tensor
    price: Tensor
    bare: Tensor

    def __init__(self, model: FaceModel) -> None:
        super().__init__()
        self.model = model
        units = [LOOSE_UNITS.get(name, EXPRESSION_SIGMA) ** -2 for name in model.expression_names]
        self.register_buffer("precision", torch.tensor([*POSE_DAMPING, *[1.0] * SHAPE_MODES, *units]))
        self.register_buffer(
            "price", torch.tensor([0.0] * SHAPE_MODES + [EXPRESSION_COST] * EXPRESSION_MODES)
        )
        x, y, _ = model.mean_mm.T
        rim = torch.hypot(x.abs() / BARE_HALF_WIDTH_MM, (y - BARE_CENTRE_MM).clamp_min(0) / BARE_HEIGHT_MM)
        self.register_buffer("bare", 1 / (1 + rim**RIM_POWER))

    def forward(
        self, crops: Crops, start: FaceParameters, steps: tuple[Step, ...]
    ) -> tuple[FaceParameters, Agreement]:
        surface = torch.stack([crops.relief_mm, (crops.relief_mm >= CROP_DEPTH_MM).float()], dim=1)
        parameters = start
        widening = torch.ones_like(crops.distance_mm)[:, None]
        for step in steps:
            vertices = self.model.vertices_mm(parameters.coefficients)
            normals, vertices = self.model.normals(vertices, step.vertices), vertices[:, : step.vertices]
            gap, facing, measured = _gaps(surface, crops.distance_mm, parameters, vertices, normals)
            residual = gap * facing
            seen = ((facing - MIN_FACING) / (FULL_FACING - MIN_FACING)).clamp(0, 1)
            inlier = measured / (1 + (residual / (step.tolerance_mm * widening)) ** 2) ** 2
            inlier = inlier * (gap.abs() < MAX_GAP_TOLERANCES * step.tolerance_mm)
            weight = seen * inlier
            residual_mm = ((weight * residual**2).sum(1) / weight.sum(1).clamp_min(1)).sqrt()
            density = len(self.model.mean_mm) / step.vertices
            trust = density / (NOISE_MM * widening * step.tolerance_mm / steps[-1].tolerance_mm) ** 2
            trust = trust * self.bare[: step.vertices]
            parameters = self._improved(parameters, vertices, normals, residual, weight * trust)
            widening = (residual_mm[:, None] / (QUIET_SHARE * step.tolerance_mm)).clamp(1, MAX_WIDENING)
        area = seen.sum(1).clamp_min(1)
        matched = (seen * measured * (residual.abs() < steps[-1].tolerance_mm * widening)).sum(1) / area
        hidden = (seen * measured * (gap > HIDDEN_MM)).sum(1) / area
        return parameters, Agreement(residual_mm, matched, hidden)

    def _improved(
        self, now: FaceParameters, vertices: Tensor, normals: Tensor, residual: Tensor, weight: Tensor
    ) -> FaceParameters:
        """One step. The pose changes by a small turn and shift in head axes."""
        count = vertices.shape[1]
        basis = self.model.basis
        pose_rows = torch.cat([torch.linalg.cross(vertices, normals), normals], dim=-1)
        pull = (weight * residual)[..., None]
        prior_pull = self.precision[6:] * now.coefficients + self.price
        gradient = torch.cat(
            [
                (pose_rows * pull).sum(1),
                (normals * pull).flatten(1) @ basis[:count].flatten(0, 1) - prior_pull,
            ],
            dim=1,
        )

        # The gradient decides where the fit ends, and the curvature only how fast it gets there.
        few = min(count, CURVATURE_VERTICES)
        root = (weight[:, :few, None] * (count / few)).sqrt()
        along = normals[:, :few] * root
        modes = basis[:few, 0] * along[..., :1]
        modes.addcmul_(basis[:few, 1], along[..., 1:2]).addcmul_(basis[:few, 2], along[..., 2:])
        rows = torch.cat([pose_rows[:, :few] * root, modes], dim=-1)
        hessian = torch.baddbmm(self.precision.diag() * DAMPING, rows.mT, rows)

        # Solved for the new coefficients rather than their change, since it is they that have bounds.
        target = gradient[..., None] + hessian[..., 6:] @ now.coefficients[..., None]
        turn, shift, coefficients = solve_with_bounds(hessian, target).tensor_split([3, 6], dim=1)
        return FaceParameters(
            coefficients,
            now.rotation @ quaternion_matrix(functional.pad(turn / 2, (1, 0), value=1)),
            now.translation_mm + (now.rotation @ shift[..., None])[..., 0],
        )


def _gaps(
    surface: Tensor, distance_mm: Tensor, pose: FaceParameters, vertices: Tensor, normals: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For each vertex (B, N): how far the surface is in front of it, the cosine of its tilt from the line of
    sight, and whether anything was measured there."""
    points = vertices @ pose.rotation.mT + pose.translation_mm[:, None]
    distance = distance_mm[:, None, None]
    slopes = points[..., :2] / (distance + points[..., 2:])
    places = slopes * (distance * 2 / CROP_WIDTH_MM)
    samples = functional.grid_sample(surface, places[:, None], "bilinear", "border", align_corners=False)
    relief, missing = samples[:, :, 0].unbind(1)
    turned = normals @ pose.rotation.mT
    facing = -(turned[..., :2] * slopes).sum(-1) - turned[..., 2]
    return points[..., 2] - relief, facing, missing < 1e-3


def solve_with_bounds(hessian: Tensor, target: Tensor) -> Tensor:
    """Solve the normal equations with the expression weights, which come last, held at 0 or more.

    A frown played backwards would otherwise explain away part of who this is.
    """
    lower = torch.linalg.cholesky_ex(hessian).L
    halfway = torch.linalg.solve_triangular(lower, target, upper=False)
    corner = lower[:, -EXPRESSION_MODES:, -EXPRESSION_MODES:]
    reduced, wanted = corner @ corner.mT, corner @ halfway[:, -EXPRESSION_MODES:]
    pinned = torch.zeros_like(wanted, dtype=torch.bool)
    for _ in range(4):
        # A pinned weight comes out a hair below zero for as long as it presses against the bound.
        weights = torch.linalg.solve_ex(reduced + torch.diag_embed(pinned[..., 0] * 1e7), wanted).result
        pinned = weights < 0
    halfway[:, -EXPRESSION_MODES:] = corner.mT @ weights.clamp_min(0)
    return torch.linalg.solve_triangular(lower.mT, halfway, upper=True)[..., 0]
