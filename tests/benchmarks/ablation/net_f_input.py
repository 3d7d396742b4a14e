"""Normalized against raw depth as NetF's input. Both arms have the same renders, start, loss and steps."""

from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np
import torch
from torch.nn import functional

from recognition.deep.crop import CROP, PIXEL_PLACES_MM, crop_faces
from recognition.deep.networks.net_f import NetF
from recognition.methods import load_recognizer
from recognition.morphable.pen import PEN
from recognition.training.data.shards import cached_samples
from recognition.training.data.sittings import Sitter
from recognition.training.deep.loop import train
from recognition.training.deep.net_f import NetFTraining, contrastive_loss
from sensors.opening import SourceOptions, open_source
from tests.benchmarks.ablation.comparison import compare, timed
from tests.benchmarks.rendered.conditions import KINECT
from tests.conftest import SHARED_DATA

PEOPLE, VIEWS, SHARD_SIZE = 1200, 4, 100
STEPS, PEOPLE_PER_BATCH = 400, 64
ARMS = ("normalized", "raw")
# The usual ball around the nose tip. It keeps out most of the hair and clothes, which give real people away.
FACE_RADIUS_MM = 90


def net_f_input(recipe, subjects):
    recognizer = load_recognizer("deep", "cpu")
    with timed("rendering and normalizing"):
        draw, people = partial(_draw_person, recipe.populations, recognizer), recipe.scaled(PEOPLE)
        images = cached_samples(recipe.work / "net-f images", draw, people, SHARD_SIZE, recipe.seed, ARMS)
    networks = {}
    for arm in ARMS:
        with timed(f"training on {arm} depth"):
            networks[arm] = _trained(
                replace(recipe, models=recipe.work), f"net_f_{arm}.safetensors", images[arm]
            )

    def shots(condition, takes):
        return [
            (s.name, s.sit(KINECT.sensor, KINECT.distance_mm, condition, t).frame)
            for s in subjects
            for t in takes
        ]

    real = [(path.parent.name, path) for path in sorted((SHARED_DATA / "kinect2-faces").glob("*/*.png"))]
    real_gallery, real_probes = (
        [(name, _read(path)) for name, path in real if (path.stem == "26") == enrolls]
        for enrolls in (True, False)
    )
    embed = partial(_embedded, recognizer, networks)
    gallery = embed(shots("enroll", [0]))
    _rank_1("rendered, expression", gallery, embed(shots("expression", range(4))))
    _rank_1("rendered, yaw", gallery, embed(shots("yaw", range(2))))
    _rank_1("real", embed(real_gallery), embed(real_probes))


def _read(path):
    with open_source(path, SourceOptions("365")) as source:
        return next(iter(source))


def _images(recognizer, frame):
    """Each arm's image of the nearest face, or None. Raw depth is centred and scaled like a PEN image."""
    faces = recognizer.analyze(frame)
    if not faces:
        return None
    relief = torch.from_numpy(crop_faces(frame, [np.array(faces[0].nose_mm)]).relief_mm)
    on_face = torch.from_numpy(PIXEL_PLACES_MM).square().sum(0) + relief.square() < FACE_RADIUS_MM**2
    rim = round((CROP.size - PEN.width_mm / CROP.pixel_mm) / 2)
    layers = torch.stack([(PEN.floor_mm - relief) * on_face, on_face.float()], dim=1)[..., rim:-rim, rim:-rim]
    height, weight = functional.interpolate(layers, PEN.size, mode="bilinear")[0]
    return {
        "normalized": faces[0].normalized_mm,
        "raw": (height / weight.clamp_min(0.5) * (weight > 0.5)).numpy(),
    }


def _draw_person(populations, recognizer, rng):
    heads = populations[rng.integers(len(populations))].heads
    coefficients = rng.standard_normal(len(heads.identity_basis))
    sitter = Sitter(heads, coefficients, populations[0].heads.expression_names, rng)
    images = (_images(recognizer, sitter.still()[0]) for _ in count())
    views = list(islice(filter(None, images), VIEWS))
    return {arm: np.stack([view[arm] for view in views]) for arm in ARMS}


def _trained(recipe, file_name, images):
    """On pairs of images (people, views, 128, 128), with the softmax loss alone: the guide needs a fit."""
    torch.manual_seed(recipe.seed)
    settings = NetFTraining(steps=STEPS)
    network, present = NetF(), (images > 0).float().mean((0, 1))
    network.mean_mm.copy_((images.mean((0, 1)) / present.clamp_min(0.5) * (present > 0.5)).flatten())

    def losses():
        people = torch.randperm(len(images))[:PEOPLE_PER_BATCH]
        views = torch.rand(len(people), VIEWS).argsort()[:, :2].T
        pairs = images[people, views]
        # A mirrored person is one more person.
        pairs[:, ::2] = pairs[:, ::2].flip(-1)
        parts = pairs.flatten(0, 1).to(recipe.device).split(32)
        return {
            "softmax": contrastive_loss(
                torch.cat([network(part) for part in parts]).float(), settings.softmax_scale
            )
        }

    train(network, losses, file_name, recipe, settings)
    return network.cpu().eval()


@torch.inference_mode()
def _embedded(recognizer, networks, named_frames):
    """The names, and each arm's embeddings; None for a frame without a face."""
    embeddings = []
    for name, frame in named_frames:
        images = _images(recognizer, frame)
        embeddings.append(
            (
                name,
                images
                and {
                    arm: functional.normalize(networks[arm](torch.tensor(images[arm])[None]))[0]
                    for arm in ARMS
                },
            )
        )
    return embeddings


def _rank_1(title, gallery, probes):
    gallery, hits = [(name, seen) for name, seen in gallery if seen], {}
    for arm in ARMS:
        templates = torch.stack([seen[arm] for _, seen in gallery])
        hits[arm] = [
            100 * bool(seen and gallery[(templates @ seen[arm]).argmax()][0] == name) for name, seen in probes
        ]
    compare(f"{title}, one-shot rank-1 in %", [name for name, _ in probes], hits, decimals=1)
