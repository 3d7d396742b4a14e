"""How often views of real people are refused under one name, by each way of adding them.

python -m tests.benchmarks.one_name
"""

from collections import defaultdict
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from recognition.enrollment.views import enroll_from_frames
from recognition.errors import EnrollmentError, MixedPeopleError
from recognition.gallery.gallery import Gallery, OnConflict
from recognition.methods import METHODS, load_recognizer
from tests.benchmarks.real_faces import ONE_SHOT, frames_of, people, share

# A smile, a frown, shut eyes and a half-open mouth, each in another pose.
EXPRESSIVE = (3, 16, 41, 49)


def refusals(recognizer, first, second, folder):
    """Of two stills: enrolled together, one after the other, and merged by an import."""

    def enrolled(gallery, *frames):
        enroll_from_frames(recognizer, gallery, "one", frames).save(gallery)
        return gallery

    def is_refused(add):
        try:
            add()
        except MixedPeopleError:
            return True
        return False

    here, there = enrolled(Gallery(folder / "here"), first), enrolled(Gallery(folder / "there"), second)
    again = enrolled(Gallery(folder / "again"), first)
    return {
        "together": is_refused(lambda: enrolled(Gallery(folder / "together"), first, second)),
        "in turn": is_refused(lambda: enrolled(again, second)),
        "merged": is_refused(lambda: here.import_from(there.path, OnConflict.MERGE, recognizer=recognizer)),
    }


def main():
    everyone, (frontal,) = [frames_of(person) for person in people()], ONE_SHOT
    pairs = {
        "two people": list(combinations([frames[frontal] for frames in everyone], 2)),
        "one person": [(frames[frontal], frames[n]) for frames in everyone for n in EXPRESSIVE],
    }
    for method in METHODS:
        recognizer, tally = load_recognizer(method, "cpu"), defaultdict(list)
        for kind, stills in pairs.items():
            for pair in stills:
                # A pair is left out if the method cannot enroll one of its stills.
                with TemporaryDirectory() as folder, suppress(EnrollmentError):
                    for way, refused in refusals(recognizer, *pair, Path(folder)).items():
                        tally[kind, way].append(refused)
        for (kind, way), refused in tally.items():
            print(f"{method}, {kind}, {way}: refused {share(sum(refused), len(refused))}", flush=True)


if __name__ == "__main__":
    main()
