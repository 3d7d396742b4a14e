"""Any sequence of changes to two galleries, against dictionaries that say what they should hold."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognition.errors import GalleryError
from recognition.gallery.gallery import Gallery, OnConflict
from recognition.gallery.view import View
from tests.sensors.samples import index_of, noise_frames

VIEWS = [View(frame, (0, 0, 700), {}) for frame in noise_frames(4)]
NAMES = ("Ann Lee", "ann lee", "=1+1'; --", "../Zoë")
names = st.sampled_from(NAMES)
additions = st.tuples(st.just("add"), names, st.sets(st.integers(0, len(VIEWS) - 1), min_size=1))
changes = st.one_of(
    additions,
    st.tuples(st.just("rename"), names, names),
    st.tuples(st.just("remove"), names),
    st.tuples(st.just("import"), st.sampled_from(OnConflict)),
)


def refused_if(condition):
    return pytest.raises(GalleryError) if condition else nullcontext()


def apply(change, gallery, people, other_gallery, others):
    match change:
        case "add", name, indices:
            added = gallery.add(name, [VIEWS[index] for index in indices], np.zeros((2, 2)), force=True)
            assert added == len(indices - people.get(name, set()))
            people[name] = people.get(name, set()) | indices
        case "rename", old, new:
            with refused_if(old not in people or (new in people and new != old)):
                gallery.rename(old, new)
                people[new] = people.pop(old)
        case "remove", name:
            with refused_if(name not in people):
                gallery.remove(name)
                del people[name]
                assert name.encode() not in gallery.path.read_bytes()
        case "import", rule:
            with refused_if(not others or (rule is OnConflict.FAIL and people.keys() & others.keys())):
                gallery.import_from(other_gallery.path, rule, force=True)
                for name, indices in others.items():
                    if name not in people or rule is OnConflict.MERGE:
                        people[name] = people.get(name, set()) | indices


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(
    st.lists(st.tuples(st.booleans(), additions), min_size=3, max_size=5),
    st.lists(st.tuples(st.booleans(), changes), min_size=4, max_size=10),
)
def test_galleries_hold_what_was_asked_and_nothing_else(tmp_path_factory, start, history):
    folder = tmp_path_factory.mktemp("history")
    sides = [(Gallery(folder / name), {}) for name in ("first", "second")]
    for side, change in start + history:
        apply(change, *sides[side], *sides[not side])
        for gallery, people in sides:
            held = {one.name: gallery.views(one.name) for one in gallery.people()}
            assert {name: sorted(index_of(view.head) for view in views) for name, views in held.items()} == {
                name: sorted(indices) for name, indices in people.items()
            }
