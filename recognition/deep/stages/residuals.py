"""The measured surface against a posed 3DMM, and the normal equations of a point-to-plane step from there.

The unknowns are a small rotation and translation, then the K coefficients of the modes that are given. Points
and normals are (B, 3, N), which is several times faster to compute with than (B, N, 3).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from recognition.deep.crop import CROP
from recognition.deep.settings import RESIDUALS
from recognition.morphable.face_model import vertex_normals


class Comparison(NamedTuple):
    """At each vertex (B, 1, N)."""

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


def compare(
    layers: Tensor,
    distance_mm: Tensor,
    rotation: Tensor,
    translation_mm: Tensor,
    vertices: Tensor,
    normals: Tensor,
) -> Comparison:
    """Projective data association of vertices and normals in head axes with a Surface's fields."""
    across, z = (rotation @ vertices + translation_mm[..., None]).split(2, dim=1)
    distance = distance_mm[:, None, None]
    slopes = across / (distance + z)
    # Whatever lies outside the crop takes its border.
    last_pixel = 1 - 1 / CROP.size
    places = (slopes * (distance * 2 / CROP.width_mm)).clamp(-last_pixel, last_pixel)
    samples = nn.functional.grid_sample(layers, places.mT[:, None], align_corners=False)
    relief, missing, skin = samples.flatten(2).split(1, dim=1)
    sideways, forward = (rotation @ normals).split(2, dim=1)
    facing = -(sideways * slopes).sum(1, keepdim=True) - forward
    gap, measured = z - relief, (missing < 1e-3).float()
    low, high = RESIDUALS.facing_ramp
    return Comparison(
        gap, gap * facing, ((facing - low) / (high - low)).clamp(0, 1), measured, skin * measured
    )


def linearize(
    layers: Tensor,
    distance_mm: Tensor,
    rotation: Tensor,
    translation_mm: Tensor,
    vertices: Tensor,
    neighbours: Tensor,
    hairless: Tensor,
    scales_mm: Tensor,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The pose's Jacobian (B, 6, N), whose last rows are the normals; the residuals and their robust weights
    (B, 1, N); and a summary (B, 3) of the total weight, the RMS residual and the share of skin that is met.

    `scales_mm` (B, 2) are the step's tolerance, and that tolerance widened for a noisy sensor.
    """
    normals, vertices = vertex_normals(vertices, neighbours), vertices[..., : neighbours.shape[1]]
    seen = compare(layers, distance_mm, rotation, translation_mm, vertices, normals)
    (tolerance_mm, widened_mm), size_mm = scales_mm[..., None].split(1, dim=1), seen.gap_mm.abs()
    skin, squared = seen.visibility * seen.skin, seen.residual_mm * seen.residual_mm
    near = (size_mm < RESIDUALS.max_gap_tolerances * tolerance_mm).float()
    geman_mcclure = 1 + squared / (widened_mm * widened_mm)
    inlier = skin * near / (geman_mcclure * geman_mcclure)
    weight, met = inlier * hairless, skin * hairless * (size_mm < RESIDUALS.met_mm).float()
    uncovered = seen.visibility * hairless * (1 - seen.measured + seen.skin)
    summary = [
        weight.sum(2),
        ((inlier * squared).sum(2) / inlier.sum(2).clamp_min(1)).sqrt(),
        met.sum(2) / uncovered.sum(2).clamp_min(1),
    ]
    jacobian = torch.cat([torch.linalg.cross(vertices, normals, dim=1), normals], dim=1)
    return jacobian, seen.residual_mm, weight, torch.cat(summary, dim=1)
