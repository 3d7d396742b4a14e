"""A robust running mean of one head's measured surface, kept as a radial map beside the model's."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from recognition.face import Face
from recognition.fusion.fused_head import FusedHead
from recognition.fusion.radial_map import CELLS, CENTRE_MM, filled, polar, radial_map, sample
from recognition.fusion.surface_points import head_points
from recognition.morphable.head import NECK_NORMAL, WholeHead, above_neckline_mm
from sensors.frame import DepthFrame

# How far inside and outside the model a head may lie. The second leaves room for long hair.
_REACH_MM = (-30.0, 65.0)
# Measurements that lie further apart than this show two surfaces, such as glasses and the skin behind them.
_SAME_SURFACE_MM = 6.0
# The inner of two surfaces has less say, since the camera also sees past the outer one.
_INNER_VOTE = 0.4
# A surface leads by no more frames than this, so that the head follows when a hat comes off.
_MAX_VOTES = 8
_NEARBY = np.ones((9, 9), np.uint8)
# Where an expression has moved the surface this far, a measurement counts half.
_MOTION_MM = 1.5
# Weights count pixels. A cell holds no more than this, so that old frames fade.
_MAX_WEIGHT = 40.0
# A cell with this weight is drawn halfway to the mean of its surroundings.
_SMOOTHING_WEIGHT = 2.0
# A cell that stands this far off the model needs twice the weight, since hair is noisier than skin.
_PLAUSIBLE_MM = 20.0
# Offsets fade out over this height above the base.
_NECK_MM = 45.0
# With this mean weight around it, a place counts as measured.
_MEASURED_WEIGHT, _MEASURED_BLUR_CELLS = 0.05, 4
# An ear is too thin and folded to measure, so the model's stays, and cells this near it are ignored.
_EAR_MARGIN_CELLS = 6
# But it is under hair once three quarters of its surroundings stand off the skull by the second of these.
_UNDER_HAIR_MM = (9.0, 13.0)


class HeadFusion:
    """Give it frames of one person only."""

    def __init__(self, model: WholeHead) -> None:
        self.model, self.frames = model, 0
        self._shape_sum = np.zeros(len(model.shape_basis), np.float32)
        self._radii_mm, self._weights, self._votes = np.zeros((3, CELLS, CELLS), np.float32)
        self._use_shape(self._shape_sum.copy())

    def add(self, frame: DepthFrame, face: Face, others: Sequence[Face] = ()) -> None:
        """The face, which the head's model has fitted, and the `others` in view are in this frame's axes."""
        model, fit = self.model, face.reconstruction
        self.frames += 1
        self._shape_sum += fit.shape
        # The mean shape settles, and so is needed ever more seldom.
        if self.frames.bit_count() == 1:
            self._use_shape(self._shape_sum / self.frames)
        points_mm, weights = head_points(frame, face, others)
        posed_mm = radial_map(
            self._earless_mm + model.finish @ model.motion_mm(fit.expression), model.triangles
        )
        stillness = 1 / (1 + np.square((posed_mm - self._model_mm) / _MOTION_MM))
        offsets_mm, seen = _outermost(points_mm, weights, posed_mm)
        self._merge(self._model_mm + offsets_mm, seen * stillness)

    def fused(self) -> FusedHead:
        columns, rows, radii_mm = polar(self._earless_mm)
        offset_map_mm = self._radii_mm - self._model_mm
        trust = self._weights / (1 + np.square(offset_map_mm / _PLAUSIBLE_MM))
        around_ears_mm = filled(offset_map_mm, trust * ~np.any(self._ear_cells, axis=0), _SMOOTHING_WEIGHT)
        around = cv2.GaussianBlur(
            np.minimum(self._weights, 4 * _MEASURED_WEIGHT), (0, 0), _MEASURED_BLUR_CELLS
        )
        measured = np.minimum(sample(around, columns, rows) / _MEASURED_WEIGHT, 1)
        hidden = np.zeros_like(radii_mm)
        for ear, cells in zip(self.model.ears, self._ear_cells, strict=True):
            under_hair = np.interp(np.quantile(around_ears_mm[cells], 0.25), _UNDER_HAIR_MM, (0, 1))
            hidden[ear], measured[ear] = under_hair, measured[ear] * under_hair
            # Steeply, lest a half-hidden ear be measured on top of the model's.
            trust[cells] *= under_hair**4
        offsets_mm = sample(filled(offset_map_mm, trust, _SMOOTHING_WEIGHT), columns, rows)
        # The neck stays the model's, and the bust keeps its flat base.
        off_the_neck = np.square((above_neckline_mm(self._earless_mm) / _NECK_MM).clip(0, 1))
        offsets_mm, measured = offsets_mm * off_the_neck, measured * off_the_neck
        vertices_mm = self._vertices_mm + hidden[:, None] * (self._earless_mm - self._vertices_mm)
        vertices_mm += (self._earless_mm - CENTRE_MM) * (offsets_mm / radii_mm)[:, None]
        vertices_mm -= np.minimum(above_neckline_mm(vertices_mm), 0)[:, None] * NECK_NORMAL
        return FusedHead(self._shape, vertices_mm, offsets_mm, measured, hidden, self.frames)

    def _use_shape(self, shape: np.ndarray) -> None:
        model = self.model
        self._shape, self._vertices_mm = shape, model.finish @ model.neutral_mm(shape)
        self._earless_mm = model.without_ears(self._vertices_mm)
        self._model_mm = radial_map(self._earless_mm, model.triangles)
        self._ear_cells = [_cells_around(self._vertices_mm[ear], _EAR_MARGIN_CELLS) for ear in model.ears]

    def _merge(self, radii_mm: np.ndarray, weights: np.ndarray) -> None:
        """A running mean for each cell, of the surface that wins a majority vote among the frames."""
        gaps_mm, seen = radii_mm - self._radii_mm, weights > 0
        agrees = np.abs(gaps_mm) < _SAME_SURFACE_MM
        # What is outvoted, such as a passing hand, may not settle in the empty cells nearby either.
        outvoted = seen & (gaps_mm > _SAME_SURFACE_MM) & (self._votes > 1)
        seen &= (self._weights > 0) | (cv2.dilate(outvoted.view(np.uint8), _NEARBY) == 0)
        against = np.where(gaps_mm < 0, np.float32(_INNER_VOTE), 1)
        votes = self._votes + seen * np.where(agrees, 1, -against)
        replaced = votes < 0
        weights = weights * (agrees | replaced)
        total = self._weights * ~replaced + weights
        self._radii_mm += gaps_mm * weights / (total + 1e-20)
        self._weights, self._votes = np.minimum(total, _MAX_WEIGHT), np.minimum(np.abs(votes), _MAX_VOTES)


def fuse(model: WholeHead, shots: Iterable[tuple[DepthFrame, Face]]) -> FusedHead:
    fusion = HeadFusion(model)
    for frame, face in shots:
        fusion.add(frame, face)
    return fusion.fused()


def _cells_around(points_mm: np.ndarray, margin: int) -> np.ndarray:
    outline = cv2.convexHull(np.column_stack(polar(points_mm)[:2]).astype(np.int32))
    cells = cv2.fillConvexPoly(np.zeros((CELLS, CELLS), np.uint8), outline, 1)
    return cv2.polylines(cells, [outline], True, 1, 2 * margin) > 0


def _outermost(
    points_mm: np.ndarray, weights: np.ndarray, model_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's mean offset from the model, and its weight, over the points of its outermost surface."""
    columns, rows, radii_mm = polar(points_mm)
    offsets_mm = radii_mm - sample(model_mm, columns, rows)
    cells = np.rint(rows).astype(np.intp) * CELLS + np.rint(columns).astype(np.intp)
    near = (offsets_mm > _REACH_MM[0]) & (offsets_mm < _REACH_MM[1])
    offsets_mm, cells, weights = offsets_mm[near], cells[near], weights[near]
    top_mm = np.full(model_mm.shape, _REACH_MM[0], np.float32)
    np.maximum.at(top_mm.ravel(), cells, offsets_mm)
    # Neighbouring cells count too, since a cell seldom catches two pixels of one frame.
    weights = weights * (
        offsets_mm > cv2.dilate(top_mm, np.ones((3, 3), np.uint8)).take(cells) - _SAME_SURFACE_MM
    )
    # Each point is spread a little, lest a passing hand claim the cells that lie between the face's pixels.
    sums, totals = (
        cv2.GaussianBlur(np.bincount(cells, part, CELLS**2).reshape(CELLS, -1).astype(np.float32), (3, 3), 0)
        for part in (weights * offsets_mm, weights)
    )
    return sums / (totals + 1e-9), totals
