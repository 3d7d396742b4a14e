"""The files of a model bundle. A new file needs a name here, and a training stage that writes it."""

from enum import StrEnum


class Part(StrEnum):
    FACE_MODEL = "face_model.npz"
    DETECTOR = "detector.safetensors"
    NET_N = "net_n.safetensors"
    NET_F = "net_f.safetensors"
    RENDERED_FACES = "rendered_faces.npz"
    REAL_FACES = "real_faces.npz"
    CLASSICAL = "classical.npz"
    CLASSICAL_THRESHOLDS = "classical_thresholds.json"


EMBEDDING_PARTS = (Part.FACE_MODEL, Part.NET_N, Part.NET_F)
"""These decide the deep method's embedding of a face."""

FITTED_TO: dict[str, tuple[Part, ...]] = {
    Part.NET_N: (Part.FACE_MODEL,),
    Part.NET_F: (Part.FACE_MODEL,),
    Part.RENDERED_FACES: EMBEDDING_PARTS,
    Part.REAL_FACES: EMBEDDING_PARTS,
    Part.CLASSICAL_THRESHOLDS: (Part.CLASSICAL,),
}
"""A part is valid only beside the very files that it was fitted to, even if others have the same shapes."""
