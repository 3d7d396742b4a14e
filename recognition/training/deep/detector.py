"""Trains the detector on patches, with CenterNet's focal loss."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.detection import STRIDE
from recognition.deep.networks.detector import Detector
from recognition.models.parts import Part
from recognition.training.data.samples import PATCH_SIZE
from recognition.training.deep.loop import Schedule, fine_tuned, train
from recognition.training.deep.transfer import copy_detector
from recognition.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class DetectorTraining(Schedule):
    steps: int = 8_000
    learning_rate: float = 4e-3
    batch: int = 96
    upside_down: int = 6
    """So many patches of a batch are flipped into negatives, which turns bodies and chairs into clutter."""
    peak_sigma_cells: float = 0.7
    """Of the Gaussian around each face in the target heat map."""
    widths: tuple[int, int] = (16, 32)


def train_detector(recipe: Recipe, settings: DetectorTraining = DetectorTraining()) -> None:
    if recipe.other_face_model:
        copy_detector(recipe)
        return
    data = recipe.scenes("patch", "focal_px", "anchor_px", "is_face")
    torch.manual_seed(recipe.seed)
    detector = Detector(settings.widths)
    assert detector.head.bias is not None
    torch.nn.init.constant_(detector.head.bias[:1], -4)  # faces are rare
    if recipe.fine_tune:
        settings = fine_tuned(detector, settings, recipe, Part.DETECTOR)
    axis = torch.arange(PATCH_SIZE // STRIDE, device=recipe.device)
    cells = torch.stack(torch.meshgrid(axis, axis, indexing="xy"))

    def losses() -> dict[str, Tensor]:
        rows = torch.randint(len(data["patch"]), (settings.batch,))
        patch, focal, anchor, is_face = (array[rows].to(recipe.device) for array in data.values())
        patch[::2], anchor[::2, 0] = patch[::2].flip(-1), PATCH_SIZE - 1 - anchor[::2, 0]
        flipped = slice(settings.upside_down)
        patch[flipped], is_face[flipped] = patch[flipped].flip(-2), False
        focal = focal[:, None, None]
        output = detector(patch / focal, focal).float()

        offsets = anchor[..., None, None] / STRIDE - cells
        gaussian = (-offsets.square().sum(1) / (2 * settings.peak_sigma_cells**2)).exp()
        target = gaussian * is_face[:, None, None]
        peak = (offsets.abs().amax(1) <= 0.5) & is_face[:, None, None]
        logit = output[:, 0]
        positive_loss = -functional.logsigmoid(logit) * (-logit).sigmoid() ** 2
        negative_loss = -functional.logsigmoid(-logit) * logit.sigmoid() ** 2 * (1 - target) ** 4
        return {
            "heat": torch.where(peak, positive_loss, negative_loss).sum() / settings.batch,
            "offset": ((output[:, 1:] - offsets).abs().sum(1) * target).sum() / settings.batch / 4,
        }

    train(detector, losses, Part.DETECTOR, recipe, settings)
