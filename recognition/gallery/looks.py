"""One person's views, measured again so that they can be looked over."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from recognition.face import Cover, Face, Reconstruction
from recognition.fusion.fused_head import FusedHead
from recognition.gallery.gallery import Gallery
from recognition.gallery.view import View, fused
from recognition.morphable.pen import PEN
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex

if TYPE_CHECKING:
    from recognition.morphable.head import WholeHead

# A view is odd if the others of its look would not name it even at this stranger rate.
ODD_RATE = 0.2


@dataclass(frozen=True, eq=False)
class MeasuredView:
    view: View
    face: Face | None
    """None if this method cannot use the view."""
    odd: bool


@dataclass(frozen=True, eq=False)
class Looks:
    name: str
    views: tuple[MeasuredView, ...]
    reconstruction: Reconstruction | None
    """Fused from the views; None if none is usable."""
    heads: dict[Cover | None, FusedHead]
    """Of each look, if the method fits the head's model. Odd views have no part in them."""


def measure_looks(recognizer: Recognizer, gallery: Gallery, name: str, model: "WholeHead") -> Looks:
    return looks_of(recognizer, name, gallery.views(name), model)


def looks_of(recognizer: Recognizer, name: str, views: Sequence[View], model: "WholeHead") -> Looks:
    from recognition.fusion.head_fusion import fuse  # numba would delay the window's first paint

    faces = [view.measure(recognizer) for view in views]
    usable = [face for face in faces if face]
    measured = tuple(
        MeasuredView(view, face, bool(face and _is_odd(recognizer, face, usable)))
        for view, face in zip(views, faces, strict=True)
    )
    shots = defaultdict(list)
    for one in measured:
        if one.face and not one.odd and model.fits(one.face.reconstruction):
            shots[one.face.cover].append((one.view.head, one.face))
    heads = {cover: fuse(model, of_look) for cover, of_look in shots.items()}
    return Looks(name, measured, fused(recognizer, usable)[0] if usable else None, heads)


def remove_view(recognizer: Recognizer, gallery: Gallery, looks: Looks, unwanted: MeasuredView) -> None:
    """The portrait is made anew, since the view had a part in it."""
    others = [one.face for one in looks.views if one.face and one is not unwanted]
    portrait_mm = fused(recognizer, others)[1] if others else np.zeros((PEN.size, PEN.size), np.float32)
    gallery.remove_view(looks.name, unwanted.view, portrait_mm)


def _is_odd(recognizer: Recognizer, face: Face, faces: Sequence[Face]) -> bool:
    others = [other.embedding for other in faces if other is not face and other.cover is face.cover]
    # Of two views that differ, neither is the odd one.
    return len(others) > 1 and not GalleryIndex(recognizer, {"": np.stack(others)}).match([face], ODD_RATE)
