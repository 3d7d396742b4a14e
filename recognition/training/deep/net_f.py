"""Trains NetF on fresh identities, to which the measured errors of the fit are added."""

import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep.networks.net_f import EMBEDDING_SIZE, NetF
from recognition.deep.normalization import Normalizer
from recognition.models.files import NET_F
from recognition.morphable.face_model import SHAPE_MODES
from recognition.training.deep.fits import fitted_people
from recognition.training.deep.loop import train
from recognition.training.recipe import Recipe

STEPS, PEOPLE_PER_BATCH = 4000, 96
SOFTMAX_SCALE = 16.0
GUIDE_WEIGHT = 20.0
# Added to the errors' covariance: real faces err in ways that renders do not.
ERROR_FLOOR = 0.03
# Keeps inputs from lying only where the measured fits do.
JITTER = 0.06
# Directions in which people differ by more than this many errors' variance count no further. A few dominant
# ones would let strangers score high by chance.
FULL_SPREAD = 2.0
# Half-whitened features spread strangers' scores less, so the threshold can be lower.
WHITENING, WHITENING_FLOOR = 0.5, 0.3
# The people of one batch share an offset up to this size, as those before one real camera do.
MAX_SHARED_OFFSET = 0.8


def train_net_f(recipe: Recipe) -> None:
    fits = fitted_people(recipe, "shape")["shape"].to(recipe.device)
    people, errors = separate(fits)
    mean = people.mean(0)
    guide = discriminant(fits.cpu()).to(recipe.device)
    normalizer = Normalizer(recipe.face_model).to(recipe.device)

    def pen_mm(shapes: Tensor) -> Tensor:
        with torch.autocast(recipe.device.type, enabled=False):
            return normalizer(normalizer.model.vertices_mm(shapes))

    def mixed(rows: Tensor, count: int, parts: int) -> Tensor:
        """Random mixtures of `parts` rows, with the covariance of the rows."""
        weights = functional.normalize(torch.randn(count, 1, parts), dim=2).to(recipe.device)
        return (weights @ rows[torch.randint(len(rows), (count, parts))])[:, 0].float()

    torch.manual_seed(recipe.seed)
    network = NetF()
    network.mean_mm.copy_(pen_mm(mean[None]).flatten())

    def losses() -> dict[str, Tensor]:
        with torch.autocast(recipe.device.type, enabled=False):
            offset = mixed(people - mean, 1, 4) * float(torch.rand(())) * MAX_SHARED_OFFSET
            identities = offset + mixed(people - mean, PEOPLE_PER_BATCH, 4) * 0.85
            views = identities.repeat(2, 1) + mixed(errors, 2 * PEOPLE_PER_BATCH, 2)
            views += torch.randn(views.shape).to(recipe.device) * JITTER
            wanted = views @ guide
        # Small parts stay in a CPU's cache.
        features = torch.cat([network(pen_mm(part)) for part in (mean + views).split(24)]).float()
        return {
            "softmax": contrast(features),
            # A label teaches little; the coefficients' best linear embedding teaches 128 numbers.
            "guide": GUIDE_WEIGHT * (features - wanted).square().mean() / wanted.square().mean(),
        }

    def whiten() -> None:
        features = torch.cat([network(pen_mm(part)) for part in fits[:, 0].split(24)])
        variance, axes = torch.linalg.eigh(functional.normalize(features).T.cov().cpu())
        gain = (variance / variance.mean() + WHITENING_FLOOR) ** (-WHITENING / 2)
        for parameter in network.body[-1].parameters():
            parameter.copy_((axes * gain @ axes.T).to(recipe.device) @ parameter)

    train(network, losses, NET_F, recipe, STEPS, learning_rate=2e-3, weight_decay=0.02, finish=whiten)


def contrast(features: Tensor) -> Tensor:
    """The loss of picking each row's partner, where the batch's halves show the same people in order."""
    first, second = functional.normalize(features).chunk(2)
    logits = (SOFTMAX_SCALE * first @ second.T).float()
    labels = torch.arange(len(first), device=features.device)
    return (functional.cross_entropy(logits, labels) + functional.cross_entropy(logits.T, labels)) / 2


def separate(fits: Tensor) -> tuple[Tensor, Tensor]:
    """Each person's mean (people, 199) and the errors about it (people * views, 199)."""
    people, views = fits.mean(1), fits.shape[1]
    return people, (fits - people[:, None]).flatten(0, 1) * (views / (views - 1)) ** 0.5


def discriminant(fits: Tensor) -> Tensor:
    """(199, 128): whitens the errors, and weights each direction by how far people differ along it."""
    people, errors = separate(fits.double())
    # Rare failures of the fit would otherwise decide what counts as a usual error.
    size = errors.norm(dim=1, keepdim=True)
    errors = errors / (size / size.median()).clamp_min(1)
    whiten = torch.linalg.cholesky(errors.T.cov() + ERROR_FLOOR * torch.eye(SHAPE_MODES)).inverse().T
    spread, axes = torch.linalg.eigh((people @ whiten).T.cov())
    spread, axes = spread[-EMBEDDING_SIZE:].clamp_min(1e-6), axes[:, -EMBEDDING_SIZE:]
    return (whiten @ axes * spread.sqrt() / (spread + FULL_SPREAD)).float()
