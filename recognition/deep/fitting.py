"""Robust point-to-plane Gauss-Newton steps that pull the face model onto the measured depth.

Points and normals are (B, 3, N) here, which torch computes with several times faster than (B, N, 3).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.batch import Batch
from recognition.deep.crop import CROP_DEPTH_MM, CROP_SIZE, CROP_WIDTH_MM, Crops
from recognition.deep.networks.layers import suits_onednn
from recognition.deep.networks.net_n import FaceParameters, quaternion_matrix
from recognition.morphable.face_model import EXPRESSION_MODES, SHAPE_MODES, FaceModel


@dataclass(frozen=True)
class Step:
    vertices: int
    tolerance_mm: float
    """Residuals much larger than this are taken for hair, hands or glasses."""
    keeps_curvature: bool = False
    """Rescale the last step's curvature, which is a third of a step's work, in place of measuring it."""


COLD_STEPS = (Step(500, 7.0), Step(750, 4.0), Step(3000, 3.0), Step(3000, 3.0, keeps_curvature=True))
WARM_STEPS = (Step(750, 4.0), Step(3000, 3.0, keeps_curvature=True))
"""From the last frame's fit."""
CATCH_UP_STEPS = (Step(750, 4.0),)
"""Ahead of those, for a followed face that has moved."""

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
# Enough to tell whether a fit still lies on the surface.
GLANCE = Step(250, 3.0)
_LAST_PIXEL = 1 - 1 / CROP_SIZE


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
    damped_prior: Tensor
    price: Tensor
    bare: Tensor
    mean_normals: Tensor

    def __init__(self, model: FaceModel) -> None:
        super().__init__()
        self.model = model
        units = [LOOSE_UNITS.get(name, EXPRESSION_SIGMA) ** -2 for name in model.expression_names]
        self.register_buffer("precision", torch.tensor([*POSE_DAMPING, *[1.0] * SHAPE_MODES, *units]))
        self.register_buffer("damped_prior", self.precision.diag() * DAMPING)
        self.register_buffer(
            "price", torch.tensor([0.0] * SHAPE_MODES + [EXPRESSION_COST] * EXPRESSION_MODES)
        )
        x, y, _ = model.mean_mm.T
        rim = torch.hypot(x.abs() / BARE_HALF_WIDTH_MM, (y - BARE_CENTRE_MM).clamp_min(0) / BARE_HEIGHT_MM)
        self.register_buffer("bare", 1 / (1 + rim**RIM_POWER))
        self.register_buffer("mean_normals", model.normals(model.mean_mm.T[None], GLANCE.vertices))

    def forward(
        self, crops: Crops, start: FaceParameters, steps: tuple[Step, ...]
    ) -> tuple[FaceParameters, Agreement]:
        parameters, surface = start, _surface(crops)
        widening = torch.ones_like(crops.distance_mm)[:, None]
        for step in steps:
            vertices = self.model.vertices_mm(parameters.coefficients).mT
            normals, vertices = self.model.normals(vertices, step.vertices), vertices[..., : step.vertices]
            gap, facing, measured = _gaps(surface, crops.distance_mm, parameters, vertices, normals)
            residual, seen = gap * facing, _seen(facing)
            inlier = measured * _inlier(residual / (step.tolerance_mm * widening))
            weight = (seen * inlier).where(gap.abs() < MAX_GAP_TOLERANCES * step.tolerance_mm, 0)
            residual_mm = ((weight * residual**2).sum(1) / weight.sum(1).clamp_min(1)).sqrt()
            density = len(self.model.mean_mm) / step.vertices
            noise_mm = NOISE_MM * step.tolerance_mm / steps[-1].tolerance_mm * widening
            weight = weight * (density / noise_mm**2) * self.bare[: step.vertices]

            pose_rows = _pose_rows(vertices, normals)
            gradient = self._gradient(parameters, pose_rows, weight * residual)
            if not step.keeps_curvature:
                curvature = self._curvature(pose_rows, weight)
            hessian = torch.addcmul(self.damped_prior, curvature, weight.sum(1)[:, None, None])
            parameters = _stepped(parameters, torch.linalg.cholesky_ex(hessian).L, gradient)
            widening = (residual_mm[:, None] / (QUIET_SHARE * step.tolerance_mm)).clamp(1, MAX_WIDENING)
        area, seen = seen.sum(1).clamp_min(1), seen * measured
        matched = seen.where(residual.abs() < steps[-1].tolerance_mm * widening, 0).sum(1) / area
        hidden = seen.where(gap > HIDDEN_MM, 0).sum(1) / area
        return parameters, Agreement(residual_mm, matched, hidden)

    def glance(self, crops: Crops, fit: FaceParameters) -> tuple[FaceParameters, Tensor]:
        """A cheap step on the pose alone, and the share (B,) of bare skin on the surface before it."""
        vertices = self.model.vertices_mm(fit.coefficients, GLANCE.vertices).mT
        normals = self.mean_normals.expand_as(vertices)
        gap, facing, measured = _gaps(_surface(crops), crops.distance_mm, fit, vertices, normals)
        residual, seen = gap * facing, _seen(facing) * self.bare[: GLANCE.vertices]
        share = (seen * measured).where(gap.abs() < GLANCE.tolerance_mm, 0).sum(1) / seen.sum(1).clamp_min(1)
        rows = _pose_rows(vertices, normals)
        weighted = rows * (seen * measured * _inlier(residual / GLANCE.tolerance_mm))[:, None]
        hessian = torch.baddbmm(self.damped_prior[:6, :6], weighted, rows.mT)
        change = torch.linalg.solve_ex(hessian, weighted @ residual[..., None]).result[..., 0]
        return _moved(fit, change, fit.coefficients), share

    def _gradient(self, now: FaceParameters, pose_rows: Tensor, pull: Tensor) -> Tensor:
        """(B, 234), downhill. The last three of the pose's rows (B, 6, N) are the normals."""
        pulls = pose_rows * pull[:, None]
        modes = self.model.modes[..., : pull.shape[1]]
        data_pull = torch.bmm(modes, pulls[:, 3:].permute(1, 2, 0)).sum(0).T
        prior_pull = self.precision[6:] * now.coefficients + self.price
        return torch.cat([pulls.sum(2), data_pull - prior_pull], dim=1)

    def _curvature(self, pose_rows: Tensor, weight: Tensor) -> Tensor:
        """(B, 234, 234) for a unit of weight.

        The gradient decides where the fit ends, and this only how fast it gets there.
        """
        count = weight.shape[1]
        few = min(count, CURVATURE_VERTICES)
        share = weight[:, :few] * (count / few) / weight.sum(1, keepdim=True).clamp_min(1e-6)
        pose = pose_rows[..., :few] * share[:, None].sqrt()
        x, y, z = self.model.modes[..., :few]
        modes = (x * pose[:, 3:4]).addcmul_(y, pose[:, 4:5]).addcmul_(z, pose[:, 5:])
        return _gram(torch.cat([pose, modes], dim=1))


def _gram(rows: Tensor) -> Tensor:
    if suits_onednn(rows):
        return torch.stack([functional.linear(own := face.to_mkldnn(), own).to_dense() for face in rows])
    return rows @ rows.mT


def _pose_rows(vertices: Tensor, normals: Tensor) -> Tensor:
    """(B, 6, N): how each residual answers to a small turn and shift in head axes."""
    return torch.cat([torch.linalg.cross(vertices, normals, dim=1), normals], dim=1)


def _stepped(now: FaceParameters, lower: Tensor, gradient: Tensor) -> FaceParameters:
    change = solve_with_bounds(lower, gradient[..., None], -now.coefficients[:, SHAPE_MODES:, None])
    shape, expression = (now.coefficients + change[:, 6:]).tensor_split([SHAPE_MODES], dim=1)
    return _moved(now, change[:, :6], torch.cat([shape, expression.clamp_min(0)], dim=1))


def _moved(now: FaceParameters, pose_change: Tensor, coefficients: Tensor) -> FaceParameters:
    turn, shift = pose_change.chunk(2, dim=1)
    return FaceParameters(
        coefficients,
        now.rotation @ quaternion_matrix(functional.pad(turn / 2, (1, 0), value=1)),
        now.translation_mm + (now.rotation @ shift[..., None])[..., 0],
    )


def _inlier(tolerances: Tensor) -> Tensor:
    """Geman and McClure's weight."""
    return (1 + tolerances**2) ** -2


def _surface(crops: Crops) -> Tensor:
    """(B, 2, 128, 128): the relief, and where it is missing."""
    return torch.stack([crops.relief_mm, (crops.relief_mm >= CROP_DEPTH_MM).float()], dim=1)


def _seen(facing: Tensor) -> Tensor:
    return ((facing - MIN_FACING) / (FULL_FACING - MIN_FACING)).clamp(0, 1)


def _gaps(
    surface: Tensor, distance_mm: Tensor, pose: FaceParameters, vertices: Tensor, normals: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For each vertex (B, N): how far the surface is in front of it, the cosine of its tilt from the line of
    sight, and 1 where anything was measured, else 0."""
    points = torch.baddbmm(pose.translation_mm[..., None], pose.rotation, vertices)
    distance = distance_mm[:, None, None]
    slopes = points[:, :2] / (distance + points[:, 2:])
    # Whatever lies outside the crop takes its border.
    places = (slopes * (distance * 2 / CROP_WIDTH_MM)).clamp(-_LAST_PIXEL, _LAST_PIXEL)
    relief, missing = functional.grid_sample(surface, places.mT[:, None], align_corners=False)[
        :, :, 0
    ].unbind(1)
    turned = pose.rotation @ normals
    facing = -(turned[:, :2] * slopes).sum(1) - turned[:, 2]
    return points[:, 2] - relief, facing, (missing < 1e-3).float()


def solve_with_bounds(lower: Tensor, target: Tensor, least: Tensor) -> Tensor:
    """Solve the normal equations, given by their Cholesky factor, with the last unknowns at `least` or more.

    Those are the expression's. A frown played backwards would otherwise explain away part of who this is.
    """
    bounded = least.shape[1]
    halfway = torch.linalg.solve_triangular(lower, target, upper=False)
    corner = lower[:, -bounded:, -bounded:]
    reduced = corner @ corner.mT
    wanted = corner @ halfway[:, -bounded:] - reduced @ least
    excess = torch.linalg.solve_triangular(corner.mT, halfway[:, -bounded:], upper=True) - least
    for _ in range(3):
        # A pinned weight comes out a hair below its bound for as long as it presses against it.
        pinned = torch.diag_embed((excess[..., 0] < 0) * 1e7)
        excess = torch.linalg.solve_ex(reduced + pinned, wanted).result
    halfway[:, -bounded:] = corner.mT @ (least + excess.clamp_min(0))
    return torch.linalg.solve_triangular(lower.mT, halfway, upper=True)[..., 0]
