"""Trains NetF on fresh identities, to which the measured errors of the fit are added."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.networks.net_f import NetF
from recognition.deep.stages.normalization import Normalizer
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from recognition.training.deep.fits import ENROLLMENT, REFERENCE, STILLS, FittedPeople, fitted_people
from recognition.training.deep.loop import Schedule, train
from recognition.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class NetFTraining(Schedule):
    steps: int = 2000
    learning_rate: float = 2e-3
    weight_decay: float = 0.02
    people_per_batch: int = 96
    widths: tuple[int, int, int, int] = (24, 32, 32, 40)
    hidden: int = 256
    features: int = 128
    """At most as many as the 3DMM has shape modes are used."""
    identity_spread: float = 0.85
    """Of the sampled people, relative to the fitted ones."""
    max_shared_offset: float = 0.8
    """The people of one batch share an offset up to this size, as those before one real camera do."""
    jitter: float = 0.06
    """Keeps inputs from lying only where the measured fits do."""
    softmax_scale: float = 16.0
    distillation_weight: float = 20.0
    """Of the loss that pulls the features toward an LDA projection of the shape coefficients."""
    within_floor: float = 0.03
    """Added to the within-person covariance: real faces err in ways that renders do not."""
    saturation: float = 2.0
    """LDA directions with a larger ratio of between- to within-person variance gain no more weight. A few
    dominant ones would let strangers score high by chance."""
    whitening_power: float = 0.5
    """Half-whitened features spread strangers' scores less, so the threshold can be lower."""
    whitening_floor: float = 0.3


def train_net_f(recipe: Recipe, settings: NetFTraining = NetFTraining()) -> None:
    fits = _views(fitted_people(recipe)).to(recipe.device)
    people, errors = separate(fits)
    mean = people.mean(0)
    lda = lda_projection(fits.cpu(), settings).to(recipe.device)
    model = FaceModel(recipe.face_model.arrays).to(recipe.device)
    normalizer = Normalizer(model.arrays).to(recipe.device)

    def pen_mm(shapes: Tensor) -> Tensor:
        with torch.autocast(recipe.device.type, enabled=False):
            return normalizer(model.vertices_mm(shapes).mT)

    def mixed(rows: Tensor, count: int, parts: int) -> Tensor:
        """Random mixtures of `parts` rows, with the covariance of the rows."""
        weights = functional.normalize(torch.randn(count, 1, parts), dim=2).to(recipe.device)
        return (weights @ rows[torch.randint(len(rows), (count, parts))])[:, 0].float()

    torch.manual_seed(recipe.seed)
    network = NetF(settings.widths, settings.hidden, lda.shape[1])
    network.mean_mm.copy_(pen_mm(mean[None]).flatten())

    def losses() -> dict[str, Tensor]:
        with torch.autocast(recipe.device.type, enabled=False):
            offset = mixed(people - mean, 1, 4) * float(torch.rand(())) * settings.max_shared_offset
            identities = (
                offset + mixed(people - mean, settings.people_per_batch, 4) * settings.identity_spread
            )
            views = identities.repeat(2, 1) + mixed(errors, 2 * settings.people_per_batch, 2)
            views += torch.randn(views.shape).to(recipe.device) * settings.jitter
            target = views @ lda
        # Small parts stay in a CPU's cache.
        features = torch.cat([network(pen_mm(part)) for part in (mean + views).split(24)]).float()
        return {
            "softmax": contrastive_loss(features, settings.softmax_scale),
            # A label teaches little, where the LDA projection gives a target for every feature.
            "distillation": settings.distillation_weight
            * (features - target).square().mean()
            / target.square().mean(),
        }

    def whiten() -> None:
        features = torch.cat([network(pen_mm(part)) for part in fits[:, 0].split(24)])
        variance, axes = torch.linalg.eigh(functional.normalize(features).T.cov().cpu())
        gain = (variance / variance.mean() + settings.whitening_floor) ** (-settings.whitening_power / 2)
        for parameter in network.body[-1].parameters():
            parameter.copy_((axes * gain @ axes.T).to(recipe.device) @ parameter)

    train(network, losses, Part.NET_F, recipe, settings, finish=whiten)


def _views(people: FittedPeople) -> Tensor:
    """(people, views, S): shapes from separate occasions. The reference stands in for a missing one."""
    rows = [REFERENCE.start, ENROLLMENT.start, ENROLLMENT.start + 1, *(still.start for still in STILLS)]
    stand_in = people.shapes[:, REFERENCE.stop - 1, None]
    return torch.from_numpy(np.where(people.usable[:, rows, None], people.shapes[:, rows], stand_in))


def contrastive_loss(features: Tensor, scale: float) -> Tensor:
    """InfoNCE, where the batch's halves show the same people in order."""
    first, second = functional.normalize(features).chunk(2)
    logits = (scale * first @ second.T).float()
    labels = torch.arange(len(first), device=features.device)
    return (functional.cross_entropy(logits, labels) + functional.cross_entropy(logits.T, labels)) / 2


def separate(fits: Tensor) -> tuple[Tensor, Tensor]:
    """Each person's mean (people, S) and the errors about it (people * views, S)."""
    people, views = fits.mean(1), fits.shape[1]
    return people, (fits - people[:, None]).flatten(0, 1) * (views / (views - 1)) ** 0.5


def lda_projection(fits: Tensor, settings: NetFTraining) -> Tensor:
    """(S, F): whitens the errors, and weights each direction by how far people differ along it."""
    people, errors = separate(fits.double())
    # Rare failures of the fit would otherwise decide what counts as a usual error.
    size = errors.norm(dim=1, keepdim=True)
    errors = errors / (size / size.median()).clamp_min(1)
    whiten = (
        torch.linalg.cholesky(errors.T.cov() + settings.within_floor * torch.eye(fits.shape[2])).inverse().T
    )
    spread, axes = torch.linalg.eigh((people @ whiten).T.cov())
    spread, axes = spread[-settings.features :].clamp_min(1e-6), axes[:, -settings.features :]
    return (whiten @ axes * spread.sqrt() / (spread + settings.saturation)).float()
