"""Seeded data sets, cached on disk in shards so that making them can be stopped and taken up again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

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
            with atomically(paths[index]) as file:
                np.savez(
                    file,
                    allow_pickle=False,
                    **{key: np.stack([s[key] for s in samples]) for key in samples[0]},
                )
    return {key: torch.from_numpy(np.concatenate([_read(path, key) for path in paths])) for key in keys}


@contextmanager
def atomically(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes its name only once it is whole."""
    with NamedTemporaryFile(dir=path.parent, suffix=".part", delete=False) as file:
        yield file
    Path(file.name).chmod(0o644)
    Path(file.name).replace(path)


def _read(path: Path, key: str) -> np.ndarray:
    with np.load(path) as shard:
        return shard[key]
