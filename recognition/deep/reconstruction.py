"""From depth to fitted faces: detect, crop, HHA, NetN, refine."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recognition.deep.batch import Batch
from recognition.deep.crop import Crops, crop_faces
from recognition.deep.fitting import Refiner
from recognition.deep.hha import hha
from recognition.deep.networks.detector import Detector
from recognition.deep.networks.net_n import FaceParameters, NetN, decode
from recognition.deep.networks.weights import load_network
from recognition.deep.settings import DeepSettings, Step
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.morphable.face_model import FaceModel
from sensors.lens import Intrinsics


@dataclass(frozen=True, eq=False)
class Fits(Batch):
    """What was measured at each place, be it a face or not. Poses are in camera axes."""

    place: Tensor
    """(B,) the index of the place, which in `follow` is that of the previous face."""
    probability: Tensor
    """(B,) NetN's belief that this is a face."""
    hha: Tensor
    guessed_shape: Tensor
    skin_logits: Tensor
    """(B, 64, 64) over the crop. This and the last are NetN's, and carry over to frames that it skips."""
    coefficients: Tensor
    rotation: Tensor
    translation_mm: Tensor
    vertices_mm: Tensor
    neutral_mm: Tensor
    heights_mm: Tensor
    """(B, V): of the neutral fit over the mean face."""
    comparison: Tensor
    """(B, 5, V): the fields of a Comparison."""


@dataclass(frozen=True, eq=False)
class _Beliefs(Batch):
    """NetN's."""

    probability: Tensor
    shape: Tensor
    skin_logits: Tensor


class Reconstructor(nn.Module):
    def __init__(self, bundle: ModelBundle, settings: DeepSettings) -> None:
        super().__init__()
        self.settings, self.model = settings, FaceModel.load(bundle)
        self.refiner = Refiner(self.model, settings.fitting)
        self.detector = load_network(Detector.sized_for, bundle, Part.DETECTOR)
        self.net_n = load_network(NetN.sized_for, bundle, Part.NET_N)
        if self.net_n.coefficient_count != self.model.coefficient_count:
            counts = f"{self.net_n.coefficient_count} coefficients for {self.model.coefficient_count} modes"
            raise bundle.misfit(Part.NET_N, f"gives {counts}")
        self.drops_rows = True
        """Leaving out needless rows saves a CPU most of its work, but would make a GPU wait."""

    def search(self, z_mm: Tensor, intrinsics: Intrinsics, taken_mm: Tensor) -> Fits | None:
        """Fit whatever looks like a face in a depth image (H, W), away from the taken points (N, 3)."""
        centres_mm, found = self.detector.candidates_mm(z_mm, intrinsics, self.settings.detection)
        found = found & (
            (centres_mm[:, None] - taken_mm).norm(dim=2) > self.settings.detection.same_face_mm
        ).all(1)
        if not len(rows := self._rows(found)):
            return None
        crops = crop_faces(z_mm, intrinsics, centres_mm[rows])
        images = hha(crops.relief_mm, crops.distance_mm)
        output, skin_logits = self.net_n(images)
        start, probability = decode(output, self.model.shape_modes)
        beliefs = _Beliefs(
            probability * found[rows], start.coefficients[:, : self.model.shape_modes], skin_logits
        )
        return self._fit(crops, images, start, beliefs, self.settings.fitting.cold_steps)

    def follow(
        self,
        z_mm: Tensor,
        intrinsics: Intrinsics,
        centres_mm: Tensor,
        guessed_shape: Tensor,
        skin_logits: Tensor,
        coefficients: Tensor,
        rotation: Tensor,
        translation_mm: Tensor,
        recheck: bool,
    ) -> Fits | None:
        """Refit faces from where they were. With `recheck`, NetN judges even those that have not moved."""
        tracking, fitting = self.settings.tracking, self.settings.fitting
        crops = crop_faces(z_mm, intrinsics, centres_mm)
        images = hha(crops.relief_mm, crops.distance_mm)
        # One Newton step toward an orthonormal matrix, lest rounding errors add up over hours of tracking.
        rotation = 1.5 * rotation - 0.5 * rotation @ rotation.mT @ rotation
        shape, expression = coefficients.tensor_split([self.model.shape_modes], dim=1)
        blended = torch.cat([shape.lerp(guessed_shape, tracking.prior_blend), expression], dim=1)
        last = FaceParameters(blended, rotation, translation_mm).in_crop(crops)
        start, share = self.refiner.rigid_step(self.refiner.surface(crops, skin_logits), last)
        unmoved = share >= tracking.unmoved_share
        asked, beliefs = ~unmoved | recheck, _Beliefs(torch.ones_like(share), guessed_shape, skin_logits)
        if len(rows := self._rows(asked)):
            output, skin_logits = (
                part.new_zeros(len(images), *part.shape[1:]).index_copy(0, rows, part)
                for part in self.net_n(images[rows])
            )
            guess, probability = decode(output, self.model.shape_modes)
            fresh = _Beliefs(probability, guess.coefficients[:, : self.model.shape_modes], skin_logits)
            beliefs = fresh.where(asked, beliefs)
            if len(self._rows(~unmoved)):
                rough = start.where(self._apart_mm(start, guess) < tracking.still_mm, guess)
                surface = self.refiner.surface(crops, beliefs.skin_logits)
                start = start.where(unmoved, self.refiner(surface, rough, fitting.catch_up_steps))
        return self._fit(crops, images, start, beliefs, fitting.warm_steps)

    def _fit(
        self, crops: Crops, images: Tensor, start: FaceParameters, beliefs: _Beliefs, steps: tuple[Step, ...]
    ) -> Fits | None:
        if not len(rows := self._rows(beliefs.probability >= self.settings.quality.min_face_probability)):
            return None
        if len(rows) < len(images):
            crops, images, start, beliefs = crops[rows], images[rows], start[rows], beliefs[rows]
        model, surface = self.model, self.refiner.surface(crops, beliefs.skin_logits)
        fit = self.refiner(surface, start, steps)
        shape, expression = fit.coefficients.tensor_split([model.shape_modes], dim=1)
        neutral_mm = model.vertices_mm(shape)
        vertices_mm = model.with_expression(neutral_mm, expression)
        normals = model.normals(vertices_mm.mT, vertices_mm.shape[1])
        comparison, posed = self.refiner.compare(surface, fit, vertices_mm.mT, normals), fit.in_camera(crops)
        return Fits(
            place=rows,
            probability=beliefs.probability,
            hha=(images * 255).byte().permute(0, 2, 3, 1),
            guessed_shape=beliefs.shape,
            skin_logits=beliefs.skin_logits,
            coefficients=fit.coefficients,
            rotation=posed.rotation,
            translation_mm=posed.translation_mm,
            vertices_mm=vertices_mm,
            neutral_mm=neutral_mm,
            heights_mm=((neutral_mm - model.mean_mm).mT * self.refiner.mean_normals).sum(1),
            comparison=torch.stack([*vars(comparison).values()], dim=1),
        )

    def _rows(self, needed: Tensor) -> Tensor:
        """The rows to go on with. Those that are not `needed` (B,) must make no difference."""
        return needed.nonzero()[:, 0] if self.drops_rows else torch.arange(len(needed), device=needed.device)

    def _apart_mm(self, *fits: FaceParameters) -> Tensor:
        one, other = (
            self.model.vertices_mm(fit.coefficients, self.settings.tracking.still_vertices) @ fit.rotation.mT
            + fit.translation_mm[:, None]
            for fit in fits
        )
        return (one - other).norm(dim=-1).mean(1)
