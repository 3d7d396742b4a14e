"""What one fit says: its mesh and pose, what it saw of the skin, and what kept it from seeing more."""

import math
from functools import cached_property

import numpy as np

from recognition.deep.normalization import MeasuredSurface
from recognition.deep.quality import QUALITY
from recognition.deep.reconstruction import Fit
from recognition.face import Cover, HeadPose, Reconstruction, Status, box_around
from recognition.morphable.face_arrays import FaceArrays
from recognition.morphable.sites import Sites
from sensors.frame import DepthFrame
from sensors.geometry.pose import head_angles_deg

# Centre and radius, seen from the front in head axes.
_NOSE, _MOUTH, _EYES = (0, 0, 16), (0, -35, 22), ((-32, 32, 16), (32, 32, 16))

# In head axes. Below the fitted chin the measured one is sought at these steps, within this depth.
_CHIN_STEPS_MM, _CHIN_DEPTH_MM = np.arange(3, 34, 3)[:, None] * np.array([0, -1, -0.5]), 22.0


class Measurement:
    def __init__(self, frame: DepthFrame, fit: Fit, model: FaceArrays, sites: Sites) -> None:
        self.frame, self.fit, self._sites = frame, fit, sites
        coefficients, rotation, translation_mm = vars(fit.parameters).values()
        shape, expression = coefficients[: model.shape_modes], coefficients[model.shape_modes :]
        self.mesh = Reconstruction(
            shape, expression, rotation, translation_mm, fit.vertices_mm.T, fit.neutral_mm.T, model.triangles
        )
        self.points_mm = (rotation @ fit.vertices_mm + translation_mm[:, None]).T
        """(V, 3) in camera axes."""
        self.pose = HeadPose(*head_angles_deg(self.points_mm[0], rotation))

        gaps_mm, self._residuals_mm, self._visible, self._measured, skin = fit.comparison
        self._skin = self._visible * skin
        sizes_mm = np.abs(self._residuals_mm)
        on_skin = np.sort(sizes_mm[self._skin > 0.5])  # several times faster than np.median
        median_mm = float(on_skin[len(on_skin) // 2]) if on_skin.size else math.inf
        tolerance_mm = max(QUALITY.tolerance_mm, QUALITY.tolerance_medians * median_mm)
        matched = sizes_mm < tolerance_mm
        self._matched = self._skin @ matched / max(self._skin.sum(), 1)
        # Geman and McClure's weight, so wide that it spares noise and removes only what NetN took for skin.
        self._weights = self._skin / np.square(1 + np.square(sizes_mm / (2 * tolerance_mm)))

        explained = (self._visible * self._measured) @ (matched | (gaps_mm > 0)) / max(self._visible.sum(), 1)
        probability, rms_mm = float(fit.beliefs.probability), median_mm / 0.6745
        self.is_face = bool(
            probability >= QUALITY.min_face_probability
            and explained >= QUALITY.min_explained
            and (rms_mm <= QUALITY.max_face_residual_mm or probability >= QUALITY.sure_probability)
        )

    @property
    def box(self) -> tuple[int, int, int, int]:
        """A fit opens its jaw less than a wide mouth does, so the box goes on to the measured chin."""
        frame, (_, y, z) = self.frame, self.mesh.vertices_mm.T
        below_mm = self.points_mm[(y - z / 2).argmin()] + _CHIN_STEPS_MM @ self.mesh.rotation.T
        columns, rows = np.rint(frame.intrinsics.project(below_mm)).astype(int)
        depth = frame.depth[rows.clip(0, len(frame.depth) - 1), columns.clip(0, frame.depth.shape[1] - 1)]
        on_chin = np.logical_and.accumulate(np.abs(depth * frame.unit_mm - below_mm[:, 2]) < _CHIN_DEPTH_MM)
        # Skin that goes on and on is a neck or a scarf.
        return box_around(np.vstack([self.points_mm, below_mm[on_chin & ~on_chin[-1]]]), frame.intrinsics)

    @property
    def surface(self) -> MeasuredSurface:
        """A batch of one."""
        nose_mm, angles_deg = self.points_mm[0], (self.pose.yaw_deg, self.pose.pitch_deg)
        skin = self.mesh.shape, self.mesh.expression, self._residuals_mm, self._weights
        view = nose_mm[2] / self.frame.intrinsics.fx, angles_deg, nose_mm[:2]
        return MeasuredSurface(*(np.array([column], np.float32) for column in (*skin, *view)))

    @cached_property
    def cover(self) -> Cover | None:
        def is_hidden(region: tuple[float, float, float]) -> bool:
            within = np.linalg.norm(self._sites.places_mm[:, :2] - region[:2], axis=1) < region[2]
            return self._hidden_share(within) > 0.6

        if self._hidden_share(self._sites.inner_share) < QUALITY.mild.covered_share:
            return None
        if all(map(is_hidden, (_NOSE, _MOUTH))):
            return Cover.MASK
        return Cover.GLASSES if all(map(is_hidden, _EYES)) else Cover.OTHER

    def limit(self, information: float) -> Status:
        """What to change first. Where a frame shows little, a mild hindrance cannot be the reason."""
        sites, is_faint = self._sites, information < QUALITY.faint_information
        blamed = QUALITY.severe if is_faint else QUALITY.mild
        if self._hidden_share(sites.inner_share) >= blamed.covered_share:
            return Status.OCCLUDED
        if sites.inner_rms(sites.motions_mm(self.mesh.expression[None])[0]) >= blamed.expression_mm:
            return Status.EXPRESSION
        if math.hypot(self.pose.yaw_deg, self.pose.pitch_deg) >= blamed.turned_deg:
            return Status.TURNED_AWAY
        return Status.TOO_FAR if self.points_mm[0, 2] > QUALITY.near_enough_mm else Status.LOW_QUALITY

    def problem(self) -> Status | None:
        """Why the frame cannot count at all, if it cannot."""
        if self._is_clipped():
            return Status.TOO_CLOSE
        if abs(self.pose.yaw_deg) > QUALITY.max_yaw_deg or abs(self.pose.pitch_deg) > QUALITY.max_pitch_deg:
            return Status.TURNED_AWAY
        if self._matched < QUALITY.min_matched:
            return Status.OCCLUDED if self.cover else Status.LOW_QUALITY
        return None

    def _hidden_share(self, area: np.ndarray) -> float:
        """Of what faces the camera, among the sites that have these weights (P,)."""
        weights = (area / self._sites.vertex_counts)[self._sites.site_of_vertex]
        return 1 - (weights @ self._skin + 1e-3) / (weights @ self._visible + 1e-3)

    def _is_clipped(self) -> bool:
        """Inside a camera's near limit the nose vanishes first, and nothing in the image is nearer."""
        z_mm, depth = self.points_mm[:, 2], self.frame.depth
        nearest = int(z_mm.argmin())
        if self._measured[nearest] or z_mm[nearest] > QUALITY.furthest_near_limit_mm:
            return False
        nearest_measured_mm = depth[depth > 0].min() * self.frame.unit_mm
        return bool(z_mm[nearest] < nearest_measured_mm - QUALITY.clipped_mm)
