"""All that the deep method computes on its device, as in figure 1 of the paper.

On a GPU, `search` and `follow` never wait for a value, and their shapes depend only on those of their
arguments, so that each can be captured as a CUDA graph.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from recognition.deep.batch import Batch
from recognition.deep.crop import Crops, crop_faces
from recognition.deep.fitting import Refiner
from recognition.deep.hha import hha
from recognition.deep.networks.detector import Detector
from recognition.deep.networks.net_f import NetF
from recognition.deep.networks.net_n import FaceParameters, NetN, decode
from recognition.deep.networks.weights import load_network
from recognition.deep.normalization import Normalizer
from recognition.deep.quality import MIN_FACE_PROBABILITY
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
    observation: Tensor
    """(B, 4): the fields of an Observation."""
    hha: Tensor
    normalized_mm: Tensor
    embedding: Tensor
    """(B, S + F): the shape coefficients, then NetF's features."""
    guessed_shape: Tensor
    coefficients: Tensor
    rotation: Tensor
    translation_mm: Tensor
    vertices_mm: Tensor
    neutral_mm: Tensor


class Stages(nn.Module):
    def __init__(self, bundle: ModelBundle, settings: DeepSettings, device: torch.device) -> None:
        super().__init__()
        self.settings, self.model = settings, FaceModel.load(bundle)
        self.refiner, self.normalizer = Refiner(self.model, settings.fitting), Normalizer(self.model)
        self.detector = load_network(Detector.sized_for, bundle, Part.DETECTOR)
        self.net_n = load_network(NetN.sized_for, bundle, Part.NET_N)
        self.net_f = load_network(NetF.sized_for, bundle, Part.NET_F)
        if self.net_n.coefficient_count != self.model.coefficient_count:
            counts = f"{self.net_n.coefficient_count} coefficients for {self.model.coefficient_count} modes"
            raise bundle.misfit(Part.NET_N, f"gives {counts}")
        self.embedding_size = self.model.shape_modes + self.net_f.feature_count
        self.to(device)
        self.drops_rows = device.type == "cpu"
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
        start, probability = decode(self.net_n(images), self.model.shape_modes)
        guessed_shape = start.coefficients[:, : self.model.shape_modes]
        return self._fit(
            crops, images, start, guessed_shape, probability * found[rows], self.settings.fitting.cold_steps
        )

    def follow(
        self,
        z_mm: Tensor,
        intrinsics: Intrinsics,
        centres_mm: Tensor,
        guessed_shape: Tensor,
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
        start, share = self.refiner.rigid_step(crops, last)
        unmoved = share >= tracking.unmoved_share
        asked, probability = ~unmoved | recheck, torch.ones_like(crops.distance_mm)
        if len(rows := self._rows(asked)):
            output = self.net_n(images[rows])
            output = output.new_zeros(len(images), output.shape[1]).index_copy(0, rows, output)
            guess, belief = decode(output, self.model.shape_modes)
            probability = belief.where(asked, probability)
            guessed_shape = guess.coefficients[:, : self.model.shape_modes].where(
                asked[:, None], guessed_shape
            )
            if len(self._rows(~unmoved)):
                rough = start.where(self._apart_mm(start, guess) < tracking.still_mm, guess)
                start = start.where(unmoved, self.refiner(crops, rough, fitting.catch_up_steps)[0])
        return self._fit(crops, images, start, guessed_shape, probability, fitting.warm_steps)

    def normalize(self, shape: Tensor) -> tuple[Tensor, Tensor]:
        """The neutral vertices (B, V, 3) and the PEN images (B, 128, 128) of shapes (B, S)."""
        neutral_mm = self.model.vertices_mm(shape)
        return neutral_mm, self.normalizer(neutral_mm)

    def _fit(
        self,
        crops: Crops,
        images: Tensor,
        start: FaceParameters,
        guessed_shape: Tensor,
        probability: Tensor,
        steps: tuple[Step, ...],
    ) -> Fits | None:
        if not len(rows := self._rows(probability >= MIN_FACE_PROBABILITY)):
            return None
        if len(rows) < len(images):
            crops, images, start, probability = crops[rows], images[rows], start[rows], probability[rows]
        fit, agreement = self.refiner(crops, start, steps)
        shape, expression = fit.coefficients.tensor_split([self.model.shape_modes], dim=1)
        neutral_mm, normalized_mm = self.normalize(shape)
        posed = fit.in_camera(crops)
        return Fits(
            place=rows,
            observation=torch.stack(
                [probability, agreement.residual_mm, agreement.matched, agreement.hidden], 1
            ),
            hha=(images * 255).byte().permute(0, 2, 3, 1),
            normalized_mm=normalized_mm,
            embedding=torch.cat([shape, self.net_f(normalized_mm)], dim=1),
            guessed_shape=guessed_shape[rows],
            coefficients=fit.coefficients,
            rotation=posed.rotation,
            translation_mm=posed.translation_mm,
            vertices_mm=self.model.with_expression(neutral_mm, expression),
            neutral_mm=neutral_mm,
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
