"""Seeded data sets, cached on disk in shards so that making them can be stopped and taken up again."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from sensors.private_file import private_file

Sample = dict[str, np.ndarray]


def cached_samples(
    folder: Path,
    draw: Callable[[np.random.Generator], Sample],
    count: int,
    size: int,
    seed: int,
    keys: Iterable[str],
) -> dict[str, Tensor]:
    """The named arrays of about `count` samples. Runs that share a folder share the work."""
    size = min(size, count)
    shards = count // size
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed}-{size}-{index:04d}.npz" for index in range(shards)]
    for index in tqdm(np.random.default_rng().permutation(shards), folder.name, disable=None):
        if not paths[index].exists():
            rng = np.random.default_rng([seed, index, *folder.name.encode()])
            samples = [draw(rng) for _ in range(size)]
            arrays = {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}
            with private_file(paths[index]) as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
    return {key: torch.from_numpy(np.concatenate([_read(path, key) for path in paths])) for key in keys}


def _read(path: Path, key: str) -> np.ndarray:
    with np.load(path) as shard:
        return shard[key]
