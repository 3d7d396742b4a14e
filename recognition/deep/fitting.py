"""Fits the 3DMM to the measured depth: robust point-to-plane Gauss-Newton steps under the model's prior.

The P unknowns are a small rotation and translation, then the shape and expression coefficients. Points and
normals are (B, 3, N) here, which torch computes with several times faster than (B, N, 3).
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.batch import Batch
from recognition.deep.crop import CROP, Crops
from recognition.deep.networks.layers import suits_onednn
from recognition.deep.networks.net_n import FaceParameters, quaternion_matrix
from recognition.deep.settings import FITTING, FittingSettings, Step
from recognition.morphable.face_model import FaceModel


@dataclass(frozen=True, eq=False)
class Surface(Batch):
    """What a face is fitted to."""

    layers: Tensor
    """(B, 3, 128, 128): a crop's relief, where that is missing, and where it is skin."""
    distance_mm: Tensor


@dataclass(frozen=True, eq=False)
class Comparison(Batch):
    """The measured surface against a fit, at each vertex (B, V)."""

    gap_mm: Tensor
    """How far the surface is in front of the vertex, along the line of sight."""
    residual_mm: Tensor
    """The same along the normal."""
    visibility: Tensor
    """From 0 where the vertex is turned away to 1 where it faces the camera."""
    measured: Tensor
    """1 where the camera saw any surface, else 0."""
    skin: Tensor
    """From 0 to 1: NetN's belief that this surface is bare skin."""


class Refiner(nn.Module):
    prior_precision: Tensor  # (P,)
    damped_prior: Tensor  # (P, P)
    l1_penalty: Tensor  # (S + E,)
    hairless: Tensor  # (V,): near 1 where hair is unlikely
    mean_normals: Tensor

    def __init__(self, model: FaceModel, settings: FittingSettings = FITTING) -> None:
        super().__init__()
        self.model, self.settings = model, settings
        sigmas = dict(settings.wider_expression_sigmas)
        expression = [sigmas.get(name, settings.expression_sigma) ** -2 for name in model.expression_names]
        precision = torch.tensor([*settings.pose_precision, *[1.0] * model.shape_modes, *expression])
        self.register_buffer("prior_precision", precision)
        self.register_buffer("damped_prior", precision.diag() * settings.damping)
        penalty = [0.0] * model.shape_modes + [settings.l1_penalty] * model.expression_modes
        self.register_buffer("l1_penalty", torch.tensor(penalty))
        x, y, _ = model.mean_mm.T
        oval = settings.hairless
        radius = torch.hypot(
            x.abs() / oval.half_width_mm, (y - oval.centre_y_mm).clamp_min(0) / oval.height_mm
        )
        self.register_buffer("hairless", 1 / (1 + radius**oval.falloff_power))
        self.register_buffer("mean_normals", model.normals(model.mean_mm.T[None], len(model.mean_mm)))

    def surface(self, crops: Crops, skin_logits: Tensor) -> Surface:
        low, high = self.settings.skin_ramp
        skin = ((skin_logits.sigmoid() - low) / (high - low)).clamp(0, 1)
        skin = functional.interpolate(skin[:, None], CROP.size, mode="bilinear")[:, 0]
        missing = (crops.relief_mm >= CROP.depth_mm).float()
        return Surface(torch.stack([crops.relief_mm, missing, skin], dim=1), crops.distance_mm)

    def forward(self, surface: Surface, start: FaceParameters, steps: tuple[Step, ...]) -> FaceParameters:
        settings, fit = self.settings, start
        noise_scale = torch.ones_like(surface.distance_mm)[:, None]
        for step in steps:
            count = min(step.vertices, len(self.model.mean_mm))
            vertices = self.model.vertices_mm(fit.coefficients).mT
            normals, vertices = self.model.normals(vertices, count), vertices[..., :count]
            seen = self.compare(surface, fit, vertices, normals)
            residual = seen.residual_mm
            inlier = seen.skin * _geman_mcclure(residual / (step.tolerance_mm * noise_scale))
            near = seen.gap_mm.abs() < settings.max_gap_tolerances * step.tolerance_mm
            weight = (seen.visibility * inlier).where(near, 0)
            residual_mm = ((weight * residual**2).sum(1) / weight.sum(1).clamp_min(1)).sqrt()
            noise_mm = settings.noise_mm * step.tolerance_mm / steps[-1].tolerance_mm * noise_scale
            weight = weight * (settings.measurements / count / noise_mm**2) * self.hairless[:count]

            pose_jacobian = _pose_jacobian(vertices, normals)
            descent = self._negative_gradient(fit, pose_jacobian, weight * residual)
            if not step.reuses_hessian:
                unit_hessian = self._unit_hessian(pose_jacobian, weight)
            hessian = torch.addcmul(self.damped_prior, unit_hessian, weight.sum(1)[:, None, None])
            fit = self._stepped(fit, torch.linalg.cholesky_ex(hessian).L, descent)
            usual_mm = settings.usual_residual_share * step.tolerance_mm
            noise_scale = (residual_mm[:, None] / usual_mm).clamp(1, settings.max_noise_scale)
        return fit

    def rigid_step(self, surface: Surface, fit: FaceParameters) -> tuple[FaceParameters, Tensor]:
        """A cheap step on the pose alone, and the share (B,) of skin that lay on the surface before it."""
        step = self.settings.rigid_step
        vertices = self.model.vertices_mm(fit.coefficients, step.vertices).mT
        normals = self.mean_normals[..., : step.vertices].expand_as(vertices)
        seen = self.compare(surface, fit, vertices, normals)
        residual, area = seen.residual_mm, seen.visibility * self.hairless[: step.vertices]
        skin, uncovered = area * seen.skin, area * (1 - seen.measured + seen.skin)
        share = skin.where(seen.gap_mm.abs() < step.tolerance_mm, 0).sum(1) / uncovered.sum(1).clamp_min(1)
        jacobian = _pose_jacobian(vertices, normals)
        weighted = jacobian * (skin * _geman_mcclure(residual / step.tolerance_mm))[:, None]
        hessian = torch.baddbmm(self.damped_prior[:6, :6], weighted, jacobian.mT)
        change = torch.linalg.solve_ex(hessian, weighted @ residual[..., None]).result[..., 0]
        return _moved(fit, change, fit.coefficients), share

    def compare(
        self, surface: Surface, pose: FaceParameters, vertices: Tensor, normals: Tensor
    ) -> Comparison:
        """Projective data association, of vertices and normals (B, 3, N) in head axes."""
        points = torch.baddbmm(pose.translation_mm[..., None], pose.rotation, vertices)
        distance = surface.distance_mm[:, None, None]
        slopes = points[:, :2] / (distance + points[:, 2:])
        # Whatever lies outside the crop takes its border.
        last_pixel = 1 - 1 / CROP.size
        places = (slopes * (distance * 2 / CROP.width_mm)).clamp(-last_pixel, last_pixel)
        samples = functional.grid_sample(surface.layers, places.mT[:, None], align_corners=False)
        relief, missing, skin = samples[:, :, 0].unbind(1)
        turned = pose.rotation @ normals
        facing = -(turned[:, :2] * slopes).sum(1) - turned[:, 2]
        gap, measured = points[:, 2] - relief, (missing < 1e-3).float()
        low, high = self.settings.facing_ramp
        return Comparison(
            gap, gap * facing, ((facing - low) / (high - low)).clamp(0, 1), measured, skin * measured
        )

    def _negative_gradient(
        self, fit: FaceParameters, pose_jacobian: Tensor, weighted_residual: Tensor
    ) -> Tensor:
        """(B, P). The last three rows of the pose's Jacobian (B, 6, N) are the normals."""
        terms = pose_jacobian * weighted_residual[:, None]
        modes = self.model.modes[..., : weighted_residual.shape[1]]
        data = torch.bmm(modes, terms[:, 3:].permute(1, 2, 0)).sum(0).T
        prior = self.prior_precision[6:] * fit.coefficients + self.l1_penalty
        return torch.cat([terms.sum(2), data - prior], dim=1)

    def _unit_hessian(self, pose_jacobian: Tensor, weight: Tensor) -> Tensor:
        """(B, P, P): the data term's Gauss-Newton Hessian for a total weight of 1.

        It sets only the rate of convergence, not the solution, so a sample of the vertices is enough.
        """
        count = weight.shape[1]
        few = min(count, self.settings.hessian_vertices)
        share = weight[:, :few] * (count / few) / weight.sum(1, keepdim=True).clamp_min(1e-6)
        pose = pose_jacobian[..., :few] * share[:, None].sqrt()
        x, y, z = self.model.modes[..., :few]
        modes = (x * pose[:, 3:4]).addcmul_(y, pose[:, 4:5]).addcmul_(z, pose[:, 5:])
        return _gram(torch.cat([pose, modes], dim=1))

    def _stepped(self, fit: FaceParameters, cholesky: Tensor, descent: Tensor) -> FaceParameters:
        shape_modes = self.model.shape_modes
        change = solve_with_bounds(cholesky, descent[..., None], -fit.coefficients[:, shape_modes:, None])
        shape, expression = (fit.coefficients + change[:, 6:]).tensor_split([shape_modes], dim=1)
        return _moved(fit, change[:, :6], torch.cat([shape, expression.clamp_min(0)], dim=1))


def _gram(rows: Tensor) -> Tensor:
    if suits_onednn(rows):
        return torch.stack([functional.linear(own := face.to_mkldnn(), own).to_dense() for face in rows])
    return rows @ rows.mT


def _pose_jacobian(vertices: Tensor, normals: Tensor) -> Tensor:
    """(B, 6, N): of the residuals, by a small rotation and translation in head axes."""
    return torch.cat([torch.linalg.cross(vertices, normals, dim=1), normals], dim=1)


def _moved(fit: FaceParameters, pose_change: Tensor, coefficients: Tensor) -> FaceParameters:
    turn, shift = pose_change.chunk(2, dim=1)
    return FaceParameters(
        coefficients,
        fit.rotation @ quaternion_matrix(functional.pad(turn / 2, (1, 0), value=1)),
        fit.translation_mm + (fit.rotation @ shift[..., None])[..., 0],
    )


def _geman_mcclure(scaled_residual: Tensor) -> Tensor:
    return (1 + scaled_residual**2) ** -2


def solve_with_bounds(lower: Tensor, target: Tensor, bound: Tensor) -> Tensor:
    """Solve the normal equations, given by their Cholesky factor, with the last unknowns at `bound` or more.

    Those are the expression weights. A negative one would explain away part of the identity.
    """
    bounded = bound.shape[1]
    forward = torch.linalg.solve_triangular(lower, target, upper=False)
    corner = lower[:, -bounded:, -bounded:]
    schur_complement = corner @ corner.mT
    reduced_target = corner @ forward[:, -bounded:] - schur_complement @ bound
    excess = torch.linalg.solve_triangular(corner.mT, forward[:, -bounded:], upper=True) - bound
    for _ in range(3):
        # Active set by penalty: a pinned weight stays just below its bound while the constraint is active.
        pinned = torch.diag_embed((excess[..., 0] < 0) * 1e7)
        excess = torch.linalg.solve_ex(schur_complement + pinned, reduced_target).result
    forward[:, -bounded:] = corner.mT @ (bound + excess.clamp_min(0))
    return torch.linalg.solve_triangular(lower.mT, forward, upper=True)[..., 0]
