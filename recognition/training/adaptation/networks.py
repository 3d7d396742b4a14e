"""Fine-tunes NetN and NetF on the user's frames, as the deep paper does on Lock3DFace and FRGC."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from recognition.deep.crop import CROP, crop_faces
from recognition.deep.networks.net_f import NetF
from recognition.deep.networks.net_n import NetN
from recognition.deep.networks.weights import load_network
from recognition.deep.normalization import MeasuredSurface, Normalization
from recognition.deep.parameters import TRANSLATION_UNIT_MM
from recognition.deep.stages.hha import hha
from recognition.deep.stages.normalization import Normalizer
from recognition.face import Face
from recognition.gallery.view import View
from recognition.models.parts import Part
from recognition.scoring.files import load_error_model, load_plda
from recognition.scoring.pooling import pooled
from recognition.training.adaptation.people import MeasuredPerson
from recognition.training.data.samples import stored_relief
from recognition.training.deep.fits import measure
from recognition.training.deep.loop import Schedule, train
from recognition.training.deep.net_n import SCENE_KEYS, NetNTraining, fit_net_n
from recognition.training.deep.reader import Frames, Reader
from recognition.training.recipe import Recipe
from sensors.geometry.pose import FACING_CAMERA

NET_N_TUNING = NetNTraining(steps=200, learning_rate=1e-4, batch=48, weight_decay=0, checkpoint_steps=50)
REHEARSED_SCENES = 1500
"""Rendered from the bundle's own 3DMM, so that NetN forgets neither other faces nor what is no face."""
_CROP_JITTER_MM = 8.0
"""About how far the detector errs."""


@dataclass(frozen=True, kw_only=True)
class NetFTuning(Schedule):
    steps: int = 150
    learning_rate: float = 1e-4
    weight_decay: float = 0.0
    checkpoint_steps: int = 50
    people_per_batch: int = 16
    softmax_scale: float = 8.0
    anchor_weight: float = 4.0
    """Of the loss that holds NetF near its old results, which a few people could not replace."""


def tune_net_n(recipe: Recipe, people: Sequence[MeasuredPerson]) -> None:
    """As in the paper, a person's frames share one shape, and each has its fitted pose and expression."""
    weights = load_file(recipe.bundle.path(Part.NET_N))
    teacher = load_network(NetN.sized_for, recipe.bundle, Part.NET_N)
    rendered = recipe.scenes(*SCENE_KEYS, count=REHEARSED_SCENES, shard_size=250)
    rng = np.random.default_rng(recipe.seed)
    labelled = []
    for person in people:
        faces = [face for _, face in person.usable]
        shape = pooled(faces, [face.reconstruction.shape for face in faces])
        labelled += [(view, face, shape) for view, face in person.usable]
    rows = np.resize(rng.permutation(len(labelled)), max(len(labelled), len(rendered["relief"])))
    drawn = tqdm([labelled[row] for row in rows], "Labelling", disable=None, leave=False)
    own = [_sample(view, face, shape, teacher, rng) for view, face, shape in drawn]
    data = {
        key: torch.cat([rendered[key], torch.stack([sample[key] for sample in own]).to(rendered[key].dtype)])
        for key in SCENE_KEYS
    }
    network = NetN.sized_for(weights)
    network.load_state_dict(weights)
    fit_net_n(network, data, recipe, NET_N_TUNING)


@torch.no_grad()
def _sample(
    view: View, face: Face, shape: np.ndarray, teacher: NetN, rng: np.random.Generator
) -> dict[str, Tensor]:
    """Like a rendered one. Nobody has labelled the skin, so the network as it was does."""
    fit = face.reconstruction
    anchor_mm = face.nose_mm + fit.rotation @ CROP.anchor_mm + rng.normal(0, _CROP_JITTER_MM, 3)
    centre_mm = anchor_mm * (1 - CROP.anchor_depth_mm / np.linalg.norm(anchor_mm))
    crop = crop_faces(view.head, [centre_mm])
    to_crop = crop.to_camera[0].T
    turn = Rotation.from_matrix(FACING_CAMERA @ to_crop @ fit.rotation).as_quat(True, scalar_first=True)
    shift = to_crop @ (fit.translation_mm - centre_mm) / TRANSLATION_UNIT_MM
    relief_mm, distance_mm = map(torch.from_numpy, (crop.relief_mm, crop.distance_mm))
    skin_logits = teacher(hha(relief_mm, distance_mm))[1]
    skin = functional.interpolate(skin_logits[None], CROP.size)[0, 0] > 0
    return {
        "relief": torch.from_numpy(stored_relief(crop)),
        "distance_mm": distance_mm[0],
        "parameters": torch.from_numpy(np.r_[shape, fit.expression, turn, shift]),
        "is_face": torch.tensor(True),
        "skin": torch.from_numpy(np.packbits(skin.numpy(), axis=1)),
    }


def tune_net_f(recipe: Recipe, people: Sequence[MeasuredPerson], settings: NetFTuning = NetFTuning()) -> None:
    """As in the paper, by a softmax over the people, on the features that NetF's readings give."""
    bundle, reconstructor = recipe.bundle, recipe.reconstructor()
    (sites, errors), plda = load_error_model(bundle), load_plda(bundle)[1]
    measured = [[measure(view.head, reconstructor, sites) for view, _ in person.usable] for person in people]
    surfaces = [[seen.surface for seen in own if seen] for own in measured]
    ends = np.cumsum([*map(len, surfaces)]).tolist()
    rows = [
        torch.arange(end - len(own), end) for own, end in zip(surfaces, ends, strict=True) if len(own) > 1
    ]

    columns_mm = np.column_stack([plda.loadings_mm, plda.mean_mm])
    reader, old = (
        Reader(load_network(NetF.sized_for, bundle, Part.NET_F), errors, sites, columns_mm) for _ in range(2)
    )
    reader.requires_grad_(False).net_f.requires_grad_()
    old.requires_grad_(False).to(recipe.device)
    normalization = Normalization(reconstructor.model, sites)
    everyone = MeasuredSurface.joined([*chain.from_iterable(surfaces)])
    frames = Frames.of(everyone, normalization, Normalizer(recipe.face_model), reader.net_f)
    own_share = torch.from_numpy(1 - plda.shared).to(recipe.device)

    everywhere = torch.ones(1, len(sites), device=recipe.device)

    def posteriors(one: Reader, stills: Tensor) -> tuple[Tensor, Tensor]:
        """Their means, and the logarithms of their precisions' diagonals."""
        precision, shift = one(frames, stills, everywhere)
        precision = precision + torch.eye(len(own_share), device=recipe.device)
        return torch.linalg.solve(precision, shift), precision.diagonal(dim1=1, dim2=2).log()

    def losses() -> dict[str, Tensor]:
        chosen = [rows[row] for row in torch.randperm(len(rows))[: settings.people_per_batch]]
        stills = torch.stack([own[torch.randperm(len(own))[:2]] for own in chosen], dim=1).view(-1, 1)
        now, before = posteriors(reader, stills), posteriors(old, stills)
        first, second = functional.normalize(now[0] * own_share).chunk(2)
        logits = (settings.softmax_scale * first @ second.T).float()
        return {
            "softmax": functional.cross_entropy(logits, torch.arange(len(first), device=recipe.device)),
            "anchor": settings.anchor_weight * functional.mse_loss(torch.cat(now), torch.cat(before)),
        }

    train(reader, losses, Part.NET_F, recipe, settings, kept=reader.net_f)
