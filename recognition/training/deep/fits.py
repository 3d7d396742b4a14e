"""What steps 1 to 4 make of noisy renders: several fits of each of many people."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from recognition.deep.crop import Crops
from recognition.deep.fitting import Refiner
from recognition.deep.hha import hha
from recognition.deep.networks.net_n import NetN, decode
from recognition.deep.networks.weights import load_network
from recognition.models.parts import Part
from recognition.training.data.populations import Population
from recognition.training.data.samples import sight
from recognition.training.data.scenes import (
    Scene,
    face_scene,
    random_coefficients,
    random_expression,
    random_place,
)
from recognition.training.data.shards import Sample, cached_samples
from recognition.training.recipe import Recipe
from sensors.simulated.bodies.people import Person
from sensors.simulated.noise import NOISE_DISTANCES_MM

PEOPLE, VIEWS, SHARD_SIZE = 3000, 6, 100
# Noisier frames are not judged, so NetF need not learn them.
MAX_NOISE_MM = 2.5


def fitted_people(recipe: Recipe, *keys: str) -> dict[str, Tensor]:
    """Any of: `shape` (people, VIEWS, S), NetN's `guess` at it, and each person's `population`."""
    net_n = load_network(NetN.sized_for, recipe.bundle, Part.NET_N)
    draw = partial(_fit_person, recipe.populations, net_n, Refiner(recipe.face_model))
    people = recipe.scaled(PEOPLE)
    return cached_samples(recipe.work / "fits", draw, people, SHARD_SIZE, recipe.seed, keys)


def scenes_of_one_person(
    populations: list[Population], number: int, rng: np.random.Generator
) -> Iterator[Scene]:
    """Without end, on cameras and at distances at which a face is judged."""
    population = populations[number]
    coefficients, wears_glasses = random_coefficients(population, rng), rng.random() < 0.1
    while True:
        person = Person.dressed(population.heads, coefficients, rng, wears_glasses and rng.random() < 0.5)
        place, (yaw, pitch, roll) = random_place(rng.uniform(400, 1100), rng), rng.normal(0, (22, 12, 8))
        expression = random_expression([*populations[0].heads.expression_names], rng)
        scene = face_scene(person, place, (yaw, pitch, roll), expression, rng, hand_chance=0.05)
        if np.interp(place[2], NOISE_DISTANCES_MM, scene.sensor.noise_mm) < MAX_NOISE_MM:
            yield scene


@torch.no_grad()
def _fit_person(
    populations: list[Population], net_n: NetN, refiner: Refiner, rng: np.random.Generator
) -> Sample:
    number = int(rng.integers(len(populations)))
    sightings = filter(None, (sight(scene, rng) for scene in scenes_of_one_person(populations, number, rng)))
    crops = Crops.concatenate([seen.crop for seen in islice(sightings, VIEWS)])
    start, _ = decode(net_n(hha(crops.relief_mm, crops.distance_mm)), refiner.model.shape_modes)
    fitted, _ = refiner(crops, start, refiner.settings.cold_steps)
    shape, guess = (fit.coefficients[:, : refiner.model.shape_modes].numpy() for fit in (fitted, start))
    return {"shape": shape, "guess": guess, "population": np.array(number)}
