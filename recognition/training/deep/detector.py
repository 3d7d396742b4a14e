"""Trains the detector on patches, with CenterNet's focal loss."""

import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.networks.detector import STRIDE, Detector
from recognition.models.files import DETECTOR
from recognition.training.data.samples import PATCH_SIZE
from recognition.training.deep.loop import train
from recognition.training.recipe import Recipe

STEPS, BATCH = 8_000, 96
PEAK_WIDTH_CELLS = 0.7


def train_detector(recipe: Recipe) -> None:
    data = recipe.scenes("patch", "focal_px", "anchor_px", "is_face")
    torch.manual_seed(recipe.seed)
    detector = Detector()
    assert detector.head.bias is not None
    torch.nn.init.constant_(detector.head.bias[:1], -4)  # faces are rare
    axis = torch.arange(PATCH_SIZE // STRIDE, device=recipe.device)
    cells = torch.stack(torch.meshgrid(axis, axis, indexing="xy"))

    def losses() -> dict[str, Tensor]:
        rows = torch.randint(len(data["patch"]), (BATCH,))
        patch, focal, anchor, is_face = (array[rows].to(recipe.device) for array in data.values())
        patch[::2], anchor[::2, 0] = patch[::2].flip(-1), PATCH_SIZE - 1 - anchor[::2, 0]
        # Upside down nothing is a face, which turns bodies and chairs into more clutter.
        patch[:6], is_face[:6] = patch[:6].flip(-2), False
        focal = focal[:, None, None]
        output = detector(patch / focal, focal).float()

        offsets = anchor[..., None, None] / STRIDE - cells
        closeness = (-offsets.square().sum(1) / (2 * PEAK_WIDTH_CELLS**2)).exp() * is_face[:, None, None]
        peak = (offsets.abs().amax(1) <= 0.5) & is_face[:, None, None]
        logit = output[:, 0]
        missed = -functional.logsigmoid(logit) * (-logit).sigmoid() ** 2
        invented = -functional.logsigmoid(-logit) * logit.sigmoid() ** 2 * (1 - closeness) ** 4
        return {
            "heat": torch.where(peak, missed, invented).sum() / BATCH,
            "offset": ((output[:, 1:] - offsets).abs().sum(1) * closeness).sum() / BATCH / 4,
        }

    train(detector, losses, DETECTOR, recipe, STEPS, learning_rate=4e-3)
