"""Trains NetN with the paper's L2 loss on separately normalized pose, shape and expression."""

from collections.abc import Callable

import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from recognition.deep.crop import CROP
from recognition.deep.hha import hha
from recognition.deep.networks.net_n import NetN
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.training.data.samples import RELIEF_STEPS_PER_MM
from recognition.training.deep.loop import Schedule, train
from recognition.training.face_model.motions import surface_metric
from recognition.training.recipe import Recipe

STEPS, BATCH = 8_000, 128
ROTATION_WEIGHT, TRANSLATION_WEIGHT, EXPRESSION_WEIGHT = 60.0, 5.0, 0.5


def train_net_n(recipe: Recipe, encode: Callable[[Tensor, Tensor], Tensor] = hha, steps: int = STEPS) -> None:
    """`encode` makes the network's input from crops and their distances."""
    data = recipe.scenes("relief", "distance_mm", "parameters", "is_face")
    torch.manual_seed(recipe.seed)
    model = recipe.face_model
    network = NetN(model.coefficient_count)
    sizes = {
        "shape": model.shape_modes,
        "expression": model.expression_modes,
        "rotation": 4,
        "translation": 3,
    }
    mirror = mirror_matrix(recipe.face_model).to(recipe.device)
    weights = _weights(recipe.face_model).to(recipe.device)

    def losses() -> dict[str, Tensor]:
        rows = torch.randint(len(data["relief"]), (BATCH,))
        relief, distance, truth, is_face = (array[rows].to(recipe.device) for array in data.values())
        with torch.autocast(recipe.device.type, enabled=False):
            relief[::2], truth[::2] = relief[::2].flip(-1), truth[::2] @ mirror
            images = encode(_with_a_hole(relief) / RELIEF_STEPS_PER_MM, distance)
        features = network.features(images)
        # Half precision is too coarse for angles.
        with torch.autocast(recipe.device.type, enabled=False):
            output = network.head(features.float())
        errors = (output[:, :-1] - truth).square() * weights * is_face[:, None]
        groups = zip(sizes, errors.split([*sizes.values()], dim=1), strict=True)
        # The root keeps hopeless samples, such as a face behind a hand, from swamping the rest.
        terms = {name: ((error.sum(1) + 0.1).sqrt() - 0.1**0.5).mean() for name, error in groups}
        return terms | {"face": functional.binary_cross_entropy_with_logits(output[:, -1], is_face.float())}

    train(network, losses, Part.NET_N, recipe, Schedule(steps=steps, learning_rate=3e-3, weight_decay=0.1))


def mirror_matrix(model: FaceModel) -> Tensor:
    """(P, P): takes a face's parameters to those of its mirror image."""
    flip = torch.tensor([-1.0, 1, 1])
    opposite = KDTree(model.mean_mm).query(model.mean_mm * flip, 3)[1]
    modes, mirrored = (
        _surface_modes(model, model.basis),
        _surface_modes(model, model.basis[opposite].mean(1) * flip[:, None]),
    )
    shape = torch.linalg.lstsq(modes[: model.shape_modes].T, mirrored[: model.shape_modes].T).solution.T
    units = torch.cdist(mirrored[model.shape_modes :], modes[model.shape_modes :]).argmin(1)
    pose = torch.tensor([1.0, 1, -1, -1, -1, 1, 1]).diag()
    return torch.block_diag(shape, torch.eye(model.expression_modes)[units], pose)


def _surface_modes(model: FaceModel, basis: Tensor) -> Tensor:
    normals = model.normals(model.mean_mm.T[None], len(model.mean_mm))[0].T
    return torch.from_numpy(surface_metric(basis.permute(2, 0, 1).numpy(), normals.numpy()))


def _weights(model: FaceModel) -> Tensor:
    """Each parameter's weight (P,). A mode counts by the square of how far it moves the surface."""
    motion = _surface_modes(model, model.basis).square().sum(1) / len(model.mean_mm)
    motion[model.shape_modes :] *= EXPRESSION_WEIGHT
    return torch.cat([motion, torch.tensor([ROTATION_WEIGHT] * 4 + [TRANSLATION_WEIGHT] * 3)])


def _with_a_hole(relief: Tensor) -> Tensor:
    """Blank a random box in half of the crops, so that none is seen twice alike."""
    for crop, (top, left, height, width) in zip(
        relief[: BATCH // 2], torch.randint(128, (BATCH, 4)).tolist(), strict=False
    ):
        crop[top : top + height // 4, left : left + width // 4] = CROP.depth_mm * RELIEF_STEPS_PER_MM
    return relief
