"""Trains NetN with the paper's L2 loss on separately normalized pose, shape and expression.

Its skin head learns beside that, by cross-entropy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from recognition.deep.crop import CROP, PIXEL_PLACES_MM
from recognition.deep.networks.net_n import NetN
from recognition.deep.stages.hha import hha
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.training.data.samples import RELIEF_STEPS_PER_MM
from recognition.training.deep.loop import Schedule, fine_tuned, train
from recognition.training.deep.transfer import transferred_net_n
from recognition.training.face_model.motions import surface_metric
from recognition.training.recipe import Recipe

SCENE_KEYS = ("relief", "distance_mm", "parameters", "is_face", "skin")


@dataclass(frozen=True, kw_only=True)
class NetNTraining(Schedule):
    steps: int = 8_000
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    batch: int = 128
    rotation_weight: float = 60.0
    translation_weight: float = 5.0
    expression_weight: float = 0.5
    skin_weight: float = 12.0
    skin_focus_mm: float = 60.0
    """Skin counts most near the middle of the crop, where the face is. This is the Gaussian's width."""


def train_net_n(
    recipe: Recipe, encode: Callable[[Tensor, Tensor], Tensor] = hha, settings: NetNTraining = NetNTraining()
) -> None:
    """`encode` makes the network's input from crops and their distances."""
    torch.manual_seed(recipe.seed)
    if recipe.other_face_model:
        network = transferred_net_n(recipe.face_model)
        settings = replace(settings, learning_rate=settings.learning_rate * min(recipe.budget, 1))
    else:
        network = NetN(recipe.face_model.coefficient_count)
    if recipe.fine_tune:
        settings = fine_tuned(network, settings, recipe, Part.NET_N)
    fit_net_n(network, recipe.scenes(*SCENE_KEYS), recipe, settings, encode)


def fit_net_n(
    network: NetN,
    data: dict[str, Tensor],
    recipe: Recipe,
    settings: NetNTraining,
    encode: Callable[[Tensor, Tensor], Tensor] = hha,
) -> None:
    """`data` has the SCENE_KEYS, in their order."""
    model = recipe.face_model
    sizes = {
        "shape": model.shape_modes,
        "expression": model.expression_modes,
        "rotation": 4,
        "translation": 3,
    }
    mirror = mirror_matrix(recipe.face_model).to(recipe.device)
    weights = _weights(model, settings).to(recipe.device)

    def losses() -> dict[str, Tensor]:
        rows = torch.randint(len(data["relief"]), (settings.batch,))
        relief, distance, truth, is_face, skin = (array[rows].to(recipe.device) for array in data.values())
        skin = _unpacked(skin)
        with torch.autocast(recipe.device.type, enabled=False):
            relief[::2], truth[::2] = relief[::2].flip(-1), truth[::2] @ mirror
            skin[::2] = skin[::2].flip(-1)
            relief_mm = _with_a_hole(relief) / RELIEF_STEPS_PER_MM
            images = encode(relief_mm, distance)
        maps = network.feature_maps(images)
        skin_logits = network.skin(maps)
        # Half precision is too coarse for angles.
        with torch.autocast(recipe.device.type, enabled=False):
            output = network.head(maps[-1].float())
            known = (relief_mm < CROP.depth_mm) & is_face[:, None, None]
            skin_loss = _skin_loss(skin_logits.float(), skin, known, settings.skin_focus_mm)
        errors = (output[:, :-1] - truth).square() * weights * is_face[:, None]
        groups = zip(sizes, errors.split([*sizes.values()], dim=1), strict=True)
        # The root keeps hopeless samples, such as a face behind a hand, from swamping the rest.
        terms = {name: ((error.sum(1) + 0.1).sqrt() - 0.1**0.5).mean() for name, error in groups}
        face_loss = functional.binary_cross_entropy_with_logits(output[:, -1], is_face.float())
        return terms | {"face": face_loss, "skin": settings.skin_weight * skin_loss}

    train(network, losses, Part.NET_N, recipe, settings)


def mirror_matrix(model: FaceModel) -> Tensor:
    """(P, P): takes a face's parameters to those of its mirror image."""
    flip = torch.tensor([-1.0, 1, 1])
    opposite = KDTree(model.mean_mm).query(model.mean_mm * flip, 3)[1]
    modes = _surface_modes(model, model.basis)
    mirrored = _surface_modes(model, model.basis[opposite].mean(1) * flip[:, None])
    system = modes[: model.shape_modes].T, mirrored[: model.shape_modes].T
    # The default driver rounds differently from call to call, so that one seed would give many networks.
    shape = torch.linalg.lstsq(*system, driver="gelsd").solution.T
    units = torch.cdist(mirrored[model.shape_modes :], modes[model.shape_modes :]).argmin(1)
    pose = torch.tensor([1.0, 1, -1, -1, -1, 1, 1]).diag()
    return torch.block_diag(shape, torch.eye(model.expression_modes)[units], pose)


def _surface_modes(model: FaceModel, basis: Tensor) -> Tensor:
    return torch.from_numpy(surface_metric(basis.permute(2, 0, 1).numpy(), model.mean_normals.T.numpy()))


def _weights(model: FaceModel, settings: NetNTraining) -> Tensor:
    """Each parameter's weight (P,). A mode counts by the square of how far it moves the surface."""
    motion = _surface_modes(model, model.basis).square().sum(1) / len(model.mean_mm)
    motion[model.shape_modes :] *= settings.expression_weight
    return torch.cat(
        [motion, torch.tensor([settings.rotation_weight] * 4 + [settings.translation_weight] * 3)]
    )


def _unpacked(bits: Tensor) -> Tensor:
    """The inverse of `np.packbits` along the last axis."""
    return (bits[..., None] >> torch.arange(7, -1, -1, dtype=torch.uint8, device=bits.device) & 1).flatten(-2)


def _skin_loss(logits: Tensor, skin: Tensor, known: Tensor, focus_mm: float) -> Tensor:
    """Cross-entropy of logits (B, 64, 64) against labels (B, 128, 128), where a face was measured."""
    count, on_skin = (functional.avg_pool2d(image.float(), 2) for image in (known, skin * known))
    places_mm = torch.from_numpy(PIXEL_PLACES_MM[:, ::2, ::2]).to(logits.device).permute(1, 2, 0)
    weight = count * (-places_mm.square().sum(-1) / (2 * focus_mm**2)).exp()
    share = on_skin / count.clamp_min(0.25)
    loss = functional.binary_cross_entropy_with_logits(logits, share, weight, reduction="sum")
    return loss / weight.sum().clamp_min(1)


def _with_a_hole(relief: Tensor) -> Tensor:
    """Blank a random box in half of the crops, so that none is seen twice alike."""
    boxes = torch.randint(128, (len(relief), 4)).tolist()
    for crop, (top, left, height, width) in zip(relief[: len(relief) // 2], boxes, strict=False):
        crop[top : top + height // 4, left : left + width // 4] = CROP.depth_mm * RELIEF_STEPS_PER_MM
    return relief
