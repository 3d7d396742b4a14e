"""Training samples for the detector and NetN, one of each from every random scene."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from recognition.deep.crop import CROP, Crops, crop_faces
from recognition.deep.detection import DETECTION, surface_near
from recognition.deep.parameters import POSE_PARAMETERS, TRANSLATION_UNIT_MM
from recognition.training.data.capture import capture, lens_around, noisy_sensor, training_camera, truth_of
from recognition.training.data.hardships import randomly_covered
from recognition.training.data.populations import Population
from recognition.training.data.scenes import (
    Scene,
    face_scene,
    faceless_scene,
    random_coefficients,
    random_expression,
    random_place,
)
from sensors.geometry.pose import FACING_CAMERA
from sensors.lens import Intrinsics
from sensors.simulated.bodies.people import Person
from sensors.simulated.cameras.camera import Camera
from sensors.simulated.materials import Material
from sensors.simulated.processing.chain import Processing
from sensors.simulated.scenery.non_faces import KINDS, staged

PATCH_SIZE = 56
RELIEF_STEPS_PER_MM = 16
# Through more noise than this, not even a head shows.
MAX_NOISE_MM = 12.0
# Where a camera has lost or garbled more of the skin, calling it a face would teach false alarms.
MIN_TRUE_SKIN = 0.5


@dataclass(frozen=True, eq=False)
class Sighting:
    """A crop as the detector would have placed it, and the true face in its axes."""

    crop: Crops
    skin: np.ndarray
    """(128, 128) bool"""
    rotation: np.ndarray
    nose_mm: np.ndarray


def sight(scene: Scene, camera: Camera, rng: np.random.Generator) -> Sighting | None:
    """Capture a scene and crop it, with the calibration a little wrong. None if too little is there."""
    anchor = scene.nose_mm + scene.rotation @ CROP.anchor_mm + rng.normal(0, 9, 3)
    frame = capture(scene, camera, lens_around(camera, anchor, 140 * np.linalg.norm(anchor) / anchor[2]), rng)
    depth, lens, truth = frame.depth, frame.intrinsics, truth_of(scene, camera, frame)
    skin = truth.material == Material.SKIN
    is_true = np.abs(depth - truth.depth_mm)[skin] < MAX_NOISE_MM
    if not camera.near_limit_mm and is_true.sum() < MIN_TRUE_SKIN * is_true.size:
        return None
    anchor, nose_mm = (point - camera.processing.viewpoint_mm for point in (anchor, scene.nose_mm))
    if rng.random() < 0.2:
        depth = depth * _inside_a_border(depth.shape, 0.27, rng)

    off_centre = rng.normal(0, 0.08 if rng.random() < 0.3 else 0.01, 2) * lens.fx
    focal = lens.fx * rng.normal(1, 0.015)
    believed = replace(lens, fx=focal, fy=focal, cx=lens.cx - off_centre[0], cy=lens.cy - off_centre[1])
    column, row = lens.project(anchor)
    step = max(round(9 * lens.fx / anchor[2]), 1)
    frame, pixel = replace(frame, depth=depth, intrinsics=believed), np.array([column, row])
    surface = surface_near(frame.millimetres(), pixel, max(anchor[2] - 220, 1), anchor[2] + 220, step)
    if surface is None:
        return None
    centre = believed.rays(pixel) * surface
    crop = crop_faces(frame, [centre])
    on_skin = crop_faces(replace(frame, depth=depth * skin), [centre]).relief_mm[0] < CROP.depth_mm

    warp = np.diag([lens.fx / focal, lens.fx / focal, 1])
    warp[:2, 2] = off_centre / focal
    to_crop = crop.to_camera[0].T
    # A face is wide and flat, so the best rigid match to its sheared copy follows x and y more than z.
    left, _, right = np.linalg.svd(warp @ scene.rotation * (1, 1, 0.2))
    return Sighting(crop, on_skin, to_crop @ left @ right, to_crop @ (warp @ nose_mm - centre))


def draw_sample(populations: list[Population], rng: np.random.Generator) -> dict[str, np.ndarray]:
    sighting = None
    while sighting is None:
        distance = rng.uniform(450, 1200) if rng.random() < 0.6 else np.exp(rng.uniform(5.45, 7.7))
        scene, population, person = _random_scene(populations, random_place(distance, rng), rng)
        camera = training_camera(distance, MAX_NOISE_MM, rng)
        if distance < 850 and rng.random() < 0.05:
            camera = replace(camera, near_limit_mm=distance + rng.uniform(0, 55))
        sighting = sight(scene, camera, rng)
    patch, focal_px, anchor_px = _detector_patch(scene, camera, rng)
    own = populations[0].heads
    parameters = np.zeros(len(own.identity_basis) + len(own.expression_basis) + POSE_PARAMETERS)
    if person is not None:
        parameters = _parameters(sighting, scene, person, population, populations[0])
    return {
        "is_face": np.array(person is not None),
        "relief": stored_relief(sighting.crop),
        "skin": np.packbits(sighting.skin, axis=1),
        "distance_mm": sighting.crop.distance_mm[0],
        "parameters": parameters.astype(np.float32),
        "patch": patch,
        "focal_px": np.array(focal_px, np.float32),
        "anchor_px": anchor_px.astype(np.float32),
    }


def stored_relief(crop: Crops) -> np.ndarray:
    return np.rint(np.maximum(crop.relief_mm[0], -999) * RELIEF_STEPS_PER_MM).astype(np.int16)


def _random_scene(
    populations: list[Population], place_mm: np.ndarray, rng: np.random.Generator
) -> tuple[Scene, Population, Person | None]:
    population = populations[rng.integers(len(populations))]
    kinds = {"face": 0.73, "back of a head": 0.03, "body": 0.02, "dummy": 0.03, "things": 0.19}
    kind = rng.choice([*kinds], p=[*kinds.values()])
    if kind == "things":
        return faceless_scene(place_mm, rng), population, None
    person = Person.dressed(population.heads, random_coefficients(population, rng), rng)
    if kind == "dummy":
        meshes = staged(KINDS[rng.integers(len(KINDS))], person, place_mm, rng).meshes
        return Scene(meshes, None, place_mm, np.eye(3), {}), population, None
    person = randomly_covered(person, rng) if rng.random() < 0.8 else person
    yaw = float(np.clip(rng.normal(0, 24), -100, 100)) if rng.random() < 0.72 else rng.uniform(-100, 100)
    pitch = rng.normal(0, 15) if rng.random() < 0.88 else rng.uniform(-62, 62)
    roll = rng.normal(0, 10) if rng.random() < 0.88 else rng.uniform(-58, 58)
    if kind == "back of a head":
        yaw = rng.uniform(130, 230) * rng.choice([-1, 1])
    expression = random_expression([*populations[0].heads.expression_names], rng)
    scene = face_scene(person, place_mm, (yaw, pitch, roll), expression, rng)
    if kind == "body":
        elsewhere = place_mm + rng.uniform((-250, 330, 60), (250, 500, 160))
        scene = replace(scene, nose_mm=elsewhere, rotation=np.eye(3))
    return scene, population, person if kind == "face" else None


def _parameters(
    sighting: Sighting, scene: Scene, person: Person, source: Population, own: Population
) -> np.ndarray:
    turn, shift, shape = np.split(np.r_[1, person.coefficients] @ source.to_model, [3, 6])
    head_mm = person.neutral_mm + person.heads.expression_offsets_mm(scene.expression)
    nose = head_mm[person.heads.nose_vertex]
    rotation = Rotation.from_matrix(FACING_CAMERA @ sighting.rotation) * Rotation.from_rotvec(turn)
    return np.r_[
        shape,
        own.heads.expression_weights(scene.expression),
        rotation.as_quat(canonical=True, scalar_first=True),
        (sighting.nose_mm + sighting.rotation @ (shift - nose)) / TRANSLATION_UNIT_MM,
    ]


def _detector_patch(
    scene: Scene, camera: Camera, rng: np.random.Generator
) -> tuple[np.ndarray, float, np.ndarray]:
    anchor = scene.nose_mm + scene.rotation @ CROP.anchor_mm
    footprints = anchor[2] / np.array(DETECTION.level_focals_px)
    middle = (DETECTION.min_footprint_mm * DETECTION.max_footprint_mm) ** 0.5
    focal = DETECTION.level_focals_px[np.abs(np.log(footprints / middle) + rng.normal(0, 0.06, 3)).argmin()]
    # The patch is rendered finer than the level, then shrunk as a frame is. A camera's own pixels are slow
    # to render, and its distortion shows only where they are coarse.
    fineness = round(camera.lens.fx / focal)
    if not 2 <= fineness <= 5 or rng.random() < 0.4:
        camera = replace(noisy_sensor(rng), near_limit_mm=camera.near_limit_mm, processing=Processing())
        fineness = 2
    lens, size = Intrinsics.centred(1, 1, fineness * focal * rng.normal(1, 0.03)), fineness * PATCH_SIZE
    left, top = (
        np.round(np.array(lens.project(anchor)) - size * rng.uniform(0.25, 0.75, 2)).astype(int).tolist()
    )
    frame = capture(scene, camera, lens.cropped(left, top, size, size), rng)
    patch = cv2.resize(frame.depth, (PATCH_SIZE, PATCH_SIZE), interpolation=cv2.INTER_NEAREST_EXACT)
    pixel = np.array(frame.intrinsics.project(anchor - camera.processing.viewpoint_mm))
    place = (pixel + 0.5) * PATCH_SIZE / frame.intrinsics.width - 0.5
    if rng.random() < 0.3:
        reach = rng.uniform(75, 220, (2, 2)) * focal / anchor[2]
        for axis, grid in enumerate(np.meshgrid(*[np.arange(PATCH_SIZE)] * 2)):
            patch[(grid < place[axis] - reach[axis, 0]) | (grid > place[axis] + reach[axis, 1])] = 0
    return patch.astype(np.float32).clip(0, 30000).astype(np.int16), focal, place


def _inside_a_border(shape: tuple[int, ...], most: float, rng: np.random.Generator) -> np.ndarray:
    top, bottom, left, right = (rng.uniform(0, most, 4) * shape[0]).astype(int)
    inside = np.zeros(shape, bool)
    inside[top : shape[0] - bottom, left : shape[1] - right] = True
    return inside
