"""The deep method from a frame to embedded faces, as in figure 1 of the paper."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recognition.deep import judgement
from recognition.deep.crop import ANCHOR_MM, Crops, crop_faces
from recognition.deep.detector import SAME_FACE_MM, Detector
from recognition.deep.face_model import EXPRESSION_MODES, SHAPE_MODES, FaceModel
from recognition.deep.hha import hha
from recognition.deep.judgement import MIN_FACE_PROBABILITY, Observation
from recognition.deep.net_f import NetF
from recognition.deep.net_n import FaceParameters, NetN, decode
from recognition.deep.normalize import Normalizer
from recognition.deep.refine import COLD_STEPS, WARM_STEPS, Refiner
from recognition.deep.scoring import CosineMatcher
from recognition.deep.weights import load_network
from recognition.device import pick_device
from recognition.face import Face, HeadPose, Reconstruction
from recognition.model_files import DETECTOR, FACE_MODEL, MODELS_DIR, NET_F, NET_N, REAL_OFFSET
from recognition.recognizer import MAX_FACES
from sensors.frame import DepthFrame
from sensors.pose import FACING_CAMERA, head_angles_deg

# Raise this when a change to the code makes new embeddings unlike stored ones. New weights need no such step.
CODE_REVISION = 1
# The crop's centre lies on the skin, about this far in front of the anchor.
ANCHOR_DEPTH_MM = 30.0
# Within this of where NetN sees it, the last frame's fit is the better start.
STILL_MM = 5.0
# Faces reach this far along any direction by chance, so only the offset beyond it is taken out.
USUAL_OFFSET = 0.25
# A frame joins a run only if it would be recognized as the run's person at this stranger rate.
SAME_PERSON_RATE = 0.01


class DeepRecognizer:
    # Most strangers score below this, and few pairs of frames of one person do.
    change_score = 0.15

    def __init__(
        self, device: str = "auto", models: Path = MODELS_DIR, real_offset: np.ndarray | None = None
    ) -> None:
        """`real_offset` takes the place of the shipped calibration."""
        self.device = pick_device(device)
        self.device_name = (
            torch.cuda.get_device_name() if self.device.type == "cuda" else self.device.type.upper()
        )
        self.model = FaceModel(models / FACE_MODEL)
        self.refiner, self.normalizer = Refiner(self.model), Normalizer(self.model)
        torch.nn.ModuleList([self.refiner, self.normalizer]).to(self.device)
        self.detector = load_network(Detector(), models / DETECTOR, self.device)
        self.net_n = load_network(NetN(), models / NET_N, self.device)
        self.net_f = load_network(NetF(), models / NET_F, self.device)
        offset = np.load(models / REAL_OFFSET) if real_offset is None else real_offset
        self._real_direction = functional.normalize(torch.from_numpy(offset)[None]).to(self.device)
        digest = hashlib.sha256(b"".join((models / name).read_bytes() for name in (FACE_MODEL, NET_N, NET_F)))
        digest.update(offset.tobytes())
        self.version = f"deep-{CODE_REVISION}-{digest.hexdigest()[:12]}"

    @torch.inference_mode()
    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        z_mm = torch.from_numpy(frame.millimetres()).to(self.device)
        faces = _distinct(self._measure(frame, z_mm, [_centre_mm(face) for face in previous], previous))
        if search or len(faces) < len(previous):
            taken = [_centre_mm(face) for face in faces]
            found = self.detector.candidates_mm(z_mm, frame.intrinsics)
            fresh = [point for point in found if all(math.dist(point, at) > SAME_FACE_MM for at in taken)]
            faces = _distinct(faces + self._measure(frame, z_mm, fresh))
        return sorted(faces, key=lambda face: face.nose_mm[2])[:MAX_FACES]

    def matcher(self, people: Sequence[np.ndarray]) -> CosineMatcher:
        return CosineMatcher(people)

    def belongs(self, face: Face, run: Sequence[Face]) -> bool:
        matcher = self.matcher([np.stack([seen.embedding for seen in run])])
        return bool(matcher.scores([face])[0] >= matcher.threshold(SAME_PERSON_RATE))

    @torch.inference_mode()
    def fuse(self, faces: Sequence[Face]) -> tuple[Reconstruction, np.ndarray]:
        shapes, weights = (
            [face.reconstruction.shape for face in faces],
            [face.quality + 1e-6 for face in faces],
        )
        shape = np.average(shapes, axis=0, weights=weights).astype(np.float32)
        neutral = self.model.vertices_mm(torch.from_numpy(shape[None]).to(self.device))
        vertices = neutral[0].cpu().numpy()
        still = np.zeros(EXPRESSION_MODES, np.float32)
        fused = Reconstruction(
            shape, still, FACING_CAMERA, np.zeros(3), vertices, vertices, self.model.triangles
        )
        return fused, self.normalizer(neutral)[0].cpu().numpy()

    def useful_distance_mm(self, frame: DepthFrame) -> float:
        return judgement.useful_distance_mm(frame)

    def _measure(
        self, frame: DepthFrame, z_mm: Tensor, centres_mm: list[np.ndarray], previous: Sequence[Face] = ()
    ) -> list[Face]:
        """The faces among these places. With `previous`, each place is where that face was."""
        if not centres_mm:
            return []
        crops = crop_faces(z_mm, frame.intrinsics, np.array(centres_mm))
        images = hha(crops.relief_mm, crops.distance_mm)
        start, probability = decode(self.net_n(images))
        if previous:
            start = self._resumed(previous, crops, start)
        rows = [row for row, value in enumerate(probability.tolist()) if value >= MIN_FACE_PROBABILITY]
        if not rows:
            return []
        crops = crops[rows]
        fit, agreement = self.refiner(crops, start[rows], WARM_STEPS if previous else COLD_STEPS)
        neutral = self.model.vertices_mm(fit.coefficients[:, :SHAPE_MODES])
        normalized = self.normalizer(neutral)
        embeddings = self._calibrated(functional.normalize(self.net_f(normalized)))

        posed = fit.in_camera(crops)
        columns = [
            torch.stack([probability[rows], *vars(agreement).values()], dim=1),
            (images[rows] * 255).byte().permute(0, 2, 3, 1).contiguous(),
            normalized,
            embeddings,
            *posed.coefficients.split([SHAPE_MODES, EXPRESSION_MODES], dim=1),
            posed.rotation,
            posed.translation_mm,
            self.model.vertices_mm(fit.coefficients),
            neutral,
        ]
        faces = []
        for row, seen, image, pen, embedding, *mesh in zip(
            rows, *(c.cpu().numpy() for c in columns), strict=True
        ):
            if (observation := Observation(*seen.tolist())).is_face:
                reconstruction = Reconstruction(*mesh, self.model.triangles)  # type: ignore[call-arg]
                continues = row if previous else None
                faces.append(_face(frame, observation, reconstruction, image, pen, embedding, continues))
        return faces

    def _calibrated(self, embeddings: Tensor) -> Tensor:
        """Real faces share an offset from rendered ones, which would make them all look alike."""
        excess = (embeddings @ self._real_direction.T - USUAL_OFFSET).clamp_min(0)
        return functional.normalize(embeddings - excess * self._real_direction)

    def _resumed(self, previous: Sequence[Face], crops: Crops, guess: FaceParameters) -> FaceParameters:
        """The last frame's fit for faces that have hardly moved, and NetN's guess for the others."""
        meshes = [face.reconstruction for face in previous]
        arrays = zip(
            *((np.r_[m.shape, m.expression], m.rotation, m.translation_mm) for m in meshes), strict=True
        )
        last = FaceParameters(*(crops.distance_mm.new_tensor(np.array(array)) for array in arrays)).in_crop(
            crops
        )
        before, now = (
            self.model.vertices_mm(p.coefficients)[:, :100] @ p.rotation.mT + p.translation_mm[:, None]
            for p in (last, guess)
        )
        still = (before - now).norm(dim=-1).mean(1) < STILL_MM
        index = torch.arange(len(still), device=self.device)
        return FaceParameters.concatenate([guess, last])[index + len(still) * still]


def _face(
    frame: DepthFrame,
    observation: Observation,
    mesh: Reconstruction,
    image: np.ndarray,
    normalized_mm: np.ndarray,
    embedding: np.ndarray,
    continues: int | None,
) -> Face:
    lens = frame.intrinsics
    points = mesh.vertices_mm @ mesh.rotation.T + mesh.translation_mm
    pixels = np.array(lens.project(points))
    left, top = pixels.min(axis=1).clip(0, (lens.width - 1, lens.height - 1)).astype(int).tolist()
    right, bottom = (
        np.ceil(pixels.max(axis=1)).clip(0, (lens.width - 1, lens.height - 1)).astype(int).tolist()
    )
    pose = HeadPose(*head_angles_deg(points[0], mesh.rotation))
    return Face(
        box=(left, top, right - left + 1, bottom - top + 1),
        nose_px=tuple(pixels[:, 0].tolist()),
        nose_mm=tuple(points[0].tolist()),
        pose=pose,
        problem=observation.problem(frame, float(points[0, 2]), pose),
        quality=observation.quality(pose),
        embedding=embedding,
        signature=embedding,
        hha=image,
        normalized_mm=normalized_mm,
        reconstruction=mesh,
        continues=continues,
    )


def _centre_mm(face: Face) -> np.ndarray:
    anchor = face.nose_mm + face.reconstruction.rotation @ ANCHOR_MM
    return anchor * (1 - ANCHOR_DEPTH_MM / np.linalg.norm(anchor))


def _distinct(faces: list[Face]) -> list[Face]:
    """Where two fits have settled on one head, the first stands."""
    kept: list[Face] = []
    for face in faces:
        if all(math.dist(_centre_mm(face), _centre_mm(other)) > SAME_FACE_MM for other in kept):
            kept.append(face)
    return kept
