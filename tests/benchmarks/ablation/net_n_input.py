"""HHA against raw depth as NetN's input. Both arms have the same start, batches, loss and steps."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch

from recognition.deep.crop import CROP, crop_faces
from recognition.deep.networks.net_n import NetN
from recognition.deep.networks.weights import load_network
from recognition.deep.parameters import decode
from recognition.deep.stages.hha import hha
from recognition.deep.stages.normalization import Normalizer
from recognition.models.parts import Part
from recognition.training.deep.net_n import NetNTraining, train_net_n
from tests.benchmarks.ablation.comparison import compare, timed
from tests.benchmarks.rendered.conditions import KINECT
from tests.benchmarks.rendered.reconstruction import angle_deg, pen_error_mm

STEPS = 600
# The share of the full training's scenes that is used; the steps go through them twice.
SCENE_SHARE = 0.3


def raw_depth(relief_mm, distance_mm):
    """Depth alone in all three channels, centred and scaled to the head as HHA's first channel is."""
    depth = (0.55 - relief_mm / (2 * CROP.depth_mm)) * (relief_mm < CROP.depth_mm)
    return depth.clamp(0, 1)[:, None].repeat(1, 3, 1, 1)


ARMS = {"HHA": hha, "raw depth": raw_depth}


def net_n_input(recipe, subjects):
    networks = {}
    for arm, encode in ARMS.items():
        folder = recipe.work / f"net-n {arm}"
        if not folder.exists():
            folder.mkdir()
            (folder / Part.FACE_MODEL).symlink_to((recipe.models / Part.FACE_MODEL).absolute())
            (folder / "scenes").symlink_to((recipe.work / "scenes").absolute())
        own = replace(recipe, models=folder, work=folder, budget=recipe.budget * SCENE_SHARE)
        own.bundle.adopt_unlisted()
        with timed(f"training on {arm}"):
            train_net_n(own, encode, NetNTraining(steps=round(STEPS / SCENE_SHARE)))
        networks[arm] = load_network(NetN.sized_for, own.bundle, Part.NET_N)
    with torch.inference_mode():
        _measure(recipe.face_model, networks, subjects)


def _measure(model, networks, subjects):
    """NetN alone, on crops placed by the truth, so that neither detector nor refinement has a say."""
    normalizer = Normalizer(model.arrays)
    mean_face, mean_errors_mm = normalizer(model.mean_mm.T[None])[0].numpy(), []
    errors = defaultdict(lambda: defaultdict(list))
    for subject in subjects:
        person = subject.dressed(subject.rng("truth"))
        mean_errors_mm.append(pen_error_mm(mean_face, person))
        for condition in ("expression", "yaw"):
            shot = subject.sit(KINECT.sensor, KINECT.distance_mm, condition, subject.index)
            anchor = shot.nose_mm + shot.rotation @ CROP.anchor_mm
            centre = anchor * (1 - CROP.anchor_depth_mm / np.linalg.norm(anchor))
            crops = crop_faces(shot.frame, [centre])
            for arm, network in networks.items():
                images = ARMS[arm](*map(torch.from_numpy, (crops.relief_mm, crops.distance_mm)))
                guess = decode(network(images)[0].numpy(), model.shape_modes)[0].in_camera(crops)
                neutral_mm = model.arrays.neutral_mm(guess.coefficients[:, : model.shape_modes])
                pen = normalizer(torch.from_numpy(neutral_mm))[0].numpy()
                errors[f"{condition}, shape RMSE in mm"][arm].append(pen_error_mm(pen, person))
                errors[f"{condition}, pose error in degrees"][arm].append(
                    angle_deg(guess.rotation[0], shot.rotation)
                )
    for title, arms in errors.items():
        compare(title, [subject.name for subject in subjects], arms, decimals=3)
    print(f"  the mean face, shape RMSE in mm: {np.mean(mean_errors_mm):.3f}")
