"""Measures how rendered people's embeddings differ, and how one person's err."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from recognition.deep.networks.net_f import NetF
from recognition.deep.networks.weights import load_network
from recognition.deep.normalization import Normalizer
from recognition.models.parts import Part
from recognition.scoring.face_statistics import RenderedFaces
from recognition.training.deep.fits import fitted_people
from recognition.training.recipe import Recipe

# The variance allowed for unseen errors, as a share of the whole variance of a part of the embedding.
FLOOR_SHARE = 1.2e-4


def train_scorer(recipe: Recipe) -> None:
    fits = fitted_people(recipe, "shape", "population")
    parts = [fits["shape"].numpy(), net_f_features(recipe, fits["shape"])]
    with recipe.writing(Part.RENDERED_FACES) as file:
        rendered_faces(parts, fits["population"].numpy()).save(file)


@torch.no_grad()
def net_f_features(recipe: Recipe, shapes: Tensor) -> np.ndarray:
    """(people, views, F) from shapes (people, views, S)."""
    net_f = load_network(NetF.sized_for, recipe.bundle, Part.NET_F)
    normalizer = Normalizer(recipe.face_model)
    return np.stack([net_f(normalizer(recipe.face_model.vertices_mm(views))).numpy() for views in shapes])


def rendered_faces(parts: Sequence[np.ndarray], populations: np.ndarray) -> RenderedFaces:
    """From the parts (people, views, E) of the embeddings, and each person's population."""
    floor = np.concatenate([np.full(p.shape[2], FLOOR_SHARE * p.var(axis=(0, 1)).sum()) for p in parts])
    embeddings = np.concatenate(parts, axis=2).astype(float)
    within = error_covariance(list(embeddings), floor)
    groups = [embeddings[populations == number].mean(axis=1) for number in np.unique(populations)]
    between = np.array([np.cov(people.T, bias=True) - within / embeddings.shape[1] for people in groups])
    return RenderedFaces(np.array([people.mean(axis=0) for people in groups]), between, within, floor)


def error_covariance(people: Sequence[np.ndarray], floor: np.ndarray) -> np.ndarray:
    """(E, E) about each person's own mean, from their embeddings (views, E)."""
    errors = np.concatenate([views - views.mean(axis=0, dtype=float) for views in people])
    # Rare failures of the fit would otherwise decide what counts as a usual error.
    size = np.linalg.norm(errors / np.sqrt(floor), axis=1, keepdims=True)
    errors /= np.maximum(size / np.median(size), 1)
    return errors.T @ errors / (len(errors) - len(people))
