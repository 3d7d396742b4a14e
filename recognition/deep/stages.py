"""All that the deep method computes on its device, as in figure 1 of the paper.

On a GPU, `search` and `follow` never wait for a value, and their shapes depend only on those of their
arguments, so that each can be captured as a CUDA graph.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from recognition.deep.batch import Batch
from recognition.deep.crop import Crops, crop_faces
from recognition.deep.fitting import CATCH_UP_STEPS, COLD_STEPS, WARM_STEPS, Refiner, Step
from recognition.deep.hha import hha
from recognition.deep.networks.detector import SAME_FACE_MM, Detector
from recognition.deep.networks.net_f import NetF
from recognition.deep.networks.net_n import FaceParameters, NetN, decode
from recognition.deep.networks.weights import load_network
from recognition.deep.normalization import Normalizer
from recognition.deep.quality import MIN_FACE_PROBABILITY
from recognition.models.files import DETECTOR, FACE_MODEL, NET_F, NET_N
from recognition.morphable.face_model import SHAPE_MODES, FaceModel
from sensors.lens import Intrinsics

# Where this share of the last frame's fit still lies on the surface, NetN has nothing to add.
# A head that has moved by 5 mm leaves less than half.
UNMOVED_SHARE = 0.55
# Within this of where NetN sees it, on average over a few vertices, the last frame's fit is the better start.
STILL_MM, STILL_VERTICES = 5.0, 100
# Refitted over and over, pitch and shape creep together until the face may pass for someone else's. So each
# frame starts this far back toward NetN's last guess.
TETHER = 0.5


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
    """(B, 327): the shape, then NetF's features."""
    guessed_shape: Tensor
    coefficients: Tensor
    rotation: Tensor
    translation_mm: Tensor
    vertices_mm: Tensor
    neutral_mm: Tensor


class Stages(nn.Module):
    def __init__(self, models: Path, device: torch.device) -> None:
        super().__init__()
        self.model = FaceModel(models / FACE_MODEL)
        self.refiner, self.normalizer = Refiner(self.model), Normalizer(self.model)
        self.detector = load_network(Detector(), models / DETECTOR, device)
        self.net_n = load_network(NetN(), models / NET_N, device)
        self.net_f = load_network(NetF(), models / NET_F, device)
        self.to(device)
        self.drops_rows = device.type == "cpu"
        """Leaving out needless rows saves a CPU most of its work, but would make a GPU wait."""

    def search(self, z_mm: Tensor, lens: Intrinsics, taken_mm: Tensor) -> Fits | None:
        """Fit whatever looks like a face in a depth image (H, W), away from the taken points (N, 3)."""
        centres_mm, found = self.detector.candidates_mm(z_mm, lens)
        found = found & ((centres_mm[:, None] - taken_mm).norm(dim=2) > SAME_FACE_MM).all(1)
        if not len(rows := self._rows(found)):
            return None
        crops = crop_faces(z_mm, lens, centres_mm[rows])
        images = hha(crops.relief_mm, crops.distance_mm)
        start, probability = decode(self.net_n(images))
        guessed_shape = start.coefficients[:, :SHAPE_MODES]
        return self._fit(crops, images, start, guessed_shape, probability * found[rows], COLD_STEPS)

    def follow(
        self,
        z_mm: Tensor,
        lens: Intrinsics,
        centres_mm: Tensor,
        guessed_shape: Tensor,
        coefficients: Tensor,
        rotation: Tensor,
        translation_mm: Tensor,
        recheck: bool,
    ) -> Fits | None:
        """Refit faces from where they were. With `recheck`, NetN judges even those that have not moved."""
        crops = crop_faces(z_mm, lens, centres_mm)
        images = hha(crops.relief_mm, crops.distance_mm)
        # Rounding would otherwise stretch the rotation of a face that is followed for hours.
        rotation = 1.5 * rotation - 0.5 * rotation @ rotation.mT @ rotation
        shape, expression = coefficients.tensor_split([SHAPE_MODES], dim=1)
        tethered = torch.cat([shape.lerp(guessed_shape, TETHER), expression], dim=1)
        last = FaceParameters(tethered, rotation, translation_mm).in_crop(crops)
        start, share = self.refiner.glance(crops, last)
        unmoved = share >= UNMOVED_SHARE
        asked, probability = ~unmoved | recheck, torch.ones_like(crops.distance_mm)
        if len(rows := self._rows(asked)):
            output = self.net_n(images[rows])
            guess, belief = decode(output.new_zeros(len(images), output.shape[1]).index_copy(0, rows, output))
            probability = belief.where(asked, probability)
            guessed_shape = guess.coefficients[:, :SHAPE_MODES].where(asked[:, None], guessed_shape)
            if len(self._rows(~unmoved)):
                rough = start.where(self._apart_mm(start, guess) < STILL_MM, guess)
                start = start.where(unmoved, self.refiner(crops, rough, CATCH_UP_STEPS)[0])
        return self._fit(crops, images, start, guessed_shape, probability, WARM_STEPS)

    def normalize(self, shape: Tensor) -> tuple[Tensor, Tensor]:
        """The neutral vertices (B, V, 3) and the PEN images (B, 128, 128) of shapes (B, 199)."""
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
        neutral_mm, normalized_mm = self.normalize(fit.coefficients[:, :SHAPE_MODES])
        posed = fit.in_camera(crops)
        return Fits(
            place=rows,
            observation=torch.stack(
                [probability, agreement.residual_mm, agreement.matched, agreement.hidden], 1
            ),
            hha=(images * 255).byte().permute(0, 2, 3, 1),
            normalized_mm=normalized_mm,
            embedding=torch.cat([fit.coefficients[:, :SHAPE_MODES], self.net_f(normalized_mm)], dim=1),
            guessed_shape=guessed_shape[rows],
            coefficients=fit.coefficients,
            rotation=posed.rotation,
            translation_mm=posed.translation_mm,
            vertices_mm=self.model.with_expression(neutral_mm, fit.coefficients[:, SHAPE_MODES:]),
            neutral_mm=neutral_mm,
        )

    def _rows(self, needed: Tensor) -> Tensor:
        """The rows to go on with. Those that are not `needed` (B,) must make no difference."""
        return needed.nonzero()[:, 0] if self.drops_rows else torch.arange(len(needed), device=needed.device)

    def _apart_mm(self, *fits: FaceParameters) -> Tensor:
        one, other = (
            self.model.vertices_mm(fit.coefficients, STILL_VERTICES) @ fit.rotation.mT
            + fit.translation_mm[:, None]
            for fit in fits
        )
        return (one - other).norm(dim=-1).mean(1)
