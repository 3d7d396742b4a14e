"""What NetF reads in the frames of the fitted people."""

from dataclasses import dataclass, replace

import numpy as np

from recognition.deep.embedding import normalize
from recognition.deep.normalization import Normalization
from recognition.models.parts import EMBEDDING_PARTS
from recognition.scoring.files import load_error_model
from recognition.training.deep.fits import ENROLLMENT, People, fitted_people
from recognition.training.deep.references import reference_heights_mm
from recognition.training.recipe import Recipe
from sensors.private_file import private_file


@dataclass(frozen=True, eq=False)
class ReadPeople:
    people: People
    true_mm: np.ndarray
    """(people, P)"""
    embeddings: np.ndarray
    """(frames, D), which `people.rows` point into."""

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, rows: slice | np.ndarray) -> "ReadPeople":
        return replace(self, people=self.people[rows], true_mm=self.true_mm[rows])

    def occasion(self, person: int, frames: slice) -> np.ndarray:
        """The usable embeddings (N, D), which may be none."""
        return self.embeddings[self.people.occasion(person, frames)]


def read_people(recipe: Recipe) -> ReadPeople:
    """Those who could be enrolled."""
    (people, surfaces), bundle, reconstructor = fitted_people(recipe), recipe.bundle, recipe.reconstructor()
    normalization = Normalization(reconstructor.model, load_error_model(bundle)[0])
    count = len(surfaces.shape)
    path = recipe.work / f"{bundle.fingerprint(*EMBEDDING_PARTS)}-{recipe.seed}-{count}.npy"
    if not path.exists():
        batches = (surfaces[rows].widened() for rows in np.array_split(np.arange(count), count // 16 + 1))
        embeddings = [normalize(reconstructor.runtime, normalization, batch).embedding for batch in batches]
        with private_file(path) as draft, draft.open("wb") as file:
            np.save(file, np.concatenate(embeddings))
    people = people[people.rows[:, ENROLLMENT].max(axis=1) >= 0]
    return ReadPeople(people, reference_heights_mm(people, surfaces, normalization)[0], np.load(path))
