"""The stages, as in figure 1 of the paper. Each is a pure function of batches, and never waits for a value.

The 3DMM's modes are arguments, so that one stage serves any subset of them and no export holds a copy.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.crop import CROP
from recognition.deep.networks.detector import Detector
from recognition.deep.networks.net_f import NetF
from recognition.deep.networks.net_n import NetN
from recognition.deep.networks.weights import load_network
from recognition.deep.settings import RESIDUALS
from recognition.deep.stages.hha import hha
from recognition.deep.stages.normalization import Normalizer
from recognition.deep.stages.residuals import compare, linearize
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.morphable.face_arrays import FaceArrays
from recognition.morphable.face_model import FaceModel, displaced, vertex_normals


class Detect(nn.Module):
    def __init__(self, bundle: ModelBundle) -> None:
        super().__init__()
        self.detector = load_network(Detector.sized_for, bundle, Part.DETECTOR)

    def forward(self, footprints_mm: Tensor, focals_px: Tensor) -> tuple[Tensor]:
        return (self.detector(footprints_mm, focals_px),)


class Regress(nn.Module):
    def __init__(self, bundle: ModelBundle) -> None:
        super().__init__()
        self.net_n = load_network(NetN.sized_for, bundle, Part.NET_N)
        if (count := self.net_n.coefficient_count) != (modes := FaceModel.load(bundle).coefficient_count):
            raise bundle.misfit(Part.NET_N, f"gives {count} coefficients for {modes} modes")

    def forward(self, relief_mm: Tensor, distance_mm: Tensor) -> tuple[Tensor, Tensor]:
        """NetN's output for crops, and how far each pixel (B, 128, 128) counts as skin."""
        output, skin_logits = self.net_n(hha(relief_mm, distance_mm))
        low, high = RESIDUALS.skin_ramp
        skin = ((skin_logits.sigmoid() - low) / (high - low)).clamp(0, 1)
        return output, functional.interpolate(skin[:, None], CROP.size, mode="bilinear").squeeze(1)


class NormalEquations(nn.Module):
    def forward(
        self,
        layers: Tensor,
        distance_mm: Tensor,
        rotation: Tensor,
        translation_mm: Tensor,
        base_mm: Tensor,
        coefficients: Tensor,
        scales_mm: Tensor,
        modes: Tensor,
        neighbours: Tensor,
        hairless: Tensor,
        x: Tensor,
        y: Tensor,
        z: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The weighted Gram matrix (B, 7 + K, 7 + K) of Jacobian and residuals, and `linearize`'s summary.

        `x`, `y` and `z` (K, N) are the modes at the N vertices that take part.
        """
        vertices = displaced(base_mm, coefficients, modes)
        pose, residual_mm, weight, summary = linearize(
            layers, distance_mm, rotation, translation_mm, vertices, neighbours, hairless, scales_mm
        )
        root = weight.sqrt()
        pose = pose * root
        _, along_x, along_y, along_z = pose.split([3, 1, 1, 1], dim=1)
        rows = torch.cat([pose, x * along_x + y * along_y + z * along_z, residual_mm * root], dim=1)
        return rows @ rows.mT, summary


class Gradient(nn.Module):
    def forward(
        self,
        layers: Tensor,
        distance_mm: Tensor,
        rotation: Tensor,
        translation_mm: Tensor,
        base_mm: Tensor,
        coefficients: Tensor,
        scales_mm: Tensor,
        modes: Tensor,
        neighbours: Tensor,
        hairless: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """The right side (B, 6 + K) of the normal equations alone, over all vertices, and the summary."""
        vertices = displaced(base_mm, coefficients, modes)
        pose, residual_mm, weight, summary = linearize(
            layers, distance_mm, rotation, translation_mm, vertices, neighbours, hairless, scales_mm
        )
        pulls = pose * (weight * residual_mm)
        along_modes = functional.linear(pulls[:, 3:].flatten(1), modes.flatten(1))
        return torch.cat([pulls.sum(2), along_modes], dim=1), summary


class Compare(nn.Module):
    neighbours: Tensor

    def __init__(self, bundle: ModelBundle) -> None:
        super().__init__()
        self.register_buffer("neighbours", torch.from_numpy(FaceArrays.load(bundle).neighbours))

    def forward(
        self,
        layers: Tensor,
        distance_mm: Tensor,
        rotation: Tensor,
        translation_mm: Tensor,
        neutral_mm: Tensor,
        expression: Tensor,
        modes: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The vertices (B, 3, V), the fields of a Comparison (B, 5, V), and the HHA image in bytes."""
        vertices = displaced(neutral_mm, expression, modes)
        normals = vertex_normals(vertices, self.neighbours)
        seen = compare(layers, distance_mm, rotation, translation_mm, vertices, normals)
        image = hha(layers[:, :1].squeeze(1), distance_mm) * 255
        return vertices, torch.cat(seen, dim=1), image.to(torch.uint8)


class Normalize(nn.Module):
    def __init__(self, bundle: ModelBundle) -> None:
        super().__init__()
        self.normalizer = Normalizer(FaceModel.load(bundle))
        self.net_f = load_network(NetF.sized_for, bundle, Part.NET_F)

    def forward(
        self, neutral_mm: Tensor, at_vertices: Tensor, at_sites: Tensor, conditions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The PEN images (B, 128, 128) of a NormalizationInput, and what NetF reads in them."""
        pen_mm, layers = self.normalizer(neutral_mm, at_vertices)
        return pen_mm, self.net_f(self.net_f.encode(pen_mm, layers), at_sites, conditions)


_MODULES: dict[Part, Callable[[ModelBundle], nn.Module]] = {
    Part.DETECT: Detect,
    Part.REGRESS: Regress,
    Part.NORMAL_EQUATIONS: lambda bundle: NormalEquations(),
    Part.GRADIENT: lambda bundle: Gradient(),
    Part.COMPARE: Compare,
    Part.NORMALIZE: Normalize,
}


def load_stage(stage: Part, bundle: ModelBundle) -> nn.Module:
    """The module that a bundle's graph is the export of."""
    return _MODULES[stage](bundle).eval()
