"""The files of a model bundle. A new file needs a name here, and a training stage that writes it."""

from enum import StrEnum


class Part(StrEnum):
    FACE_MODEL = "face_model.npz"
    DETECTOR = "detector.safetensors"
    NET_N = "net_n.safetensors"
    NET_F = "net_f.safetensors"
    DETECT = "detect.onnx"
    REGRESS = "regress.onnx"
    NORMAL_EQUATIONS = "normal_equations.onnx"
    GRADIENT = "gradient.onnx"
    COMPARE = "compare.onnx"
    NORMALIZE = "normalize.onnx"
    ERROR_MODEL = "error_model.npz"
    PLDA = "plda.npz"
    CLASSICAL = "classical.npz"
    CLASSICAL_CLASSIFIER = "classical_classifier.npz"
    CLASSICAL_COMPENSATION = "classical_compensation.npz"
    CLASSICAL_THRESHOLDS = "classical_thresholds.json"


EMBEDDING_PARTS = (Part.FACE_MODEL, Part.NET_N, Part.NET_F, Part.ERROR_MODEL)
"""These decide the deep method's embedding of a face."""

STAGES = tuple(part for part in Part if part.endswith(".onnx"))
"""The deep method's stages, as exported for the CPU."""

FITTED_TO: dict[str, tuple[Part, ...]] = {
    Part.NET_N: (Part.FACE_MODEL,),
    Part.NET_F: (Part.FACE_MODEL,),
    Part.DETECT: (Part.DETECTOR,),
    Part.REGRESS: (Part.NET_N,),
    Part.NORMAL_EQUATIONS: (Part.FACE_MODEL,),
    Part.GRADIENT: (Part.FACE_MODEL,),
    Part.COMPARE: (Part.FACE_MODEL,),
    Part.NORMALIZE: (Part.FACE_MODEL, Part.NET_F),
    Part.ERROR_MODEL: (Part.FACE_MODEL, Part.NET_N, Part.NET_F),
    Part.PLDA: (Part.ERROR_MODEL,),
    Part.CLASSICAL_CLASSIFIER: (Part.CLASSICAL,),
    Part.CLASSICAL_COMPENSATION: (Part.CLASSICAL,),
    Part.CLASSICAL_THRESHOLDS: (Part.CLASSICAL, Part.CLASSICAL_COMPENSATION),
}
"""A part is valid only beside the very files that it was fitted to, even if others have the same shapes."""
