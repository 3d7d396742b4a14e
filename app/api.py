"""All that a Python program needs to enroll and identify, in one import."""

from app.sources import open_source
from recognition.enrollment.guided import GuidedEnrollment
from recognition.enrollment.views import enroll_from_frames
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from sensors.errors import DepthFaceError
from sensors.options import SourceOptions

__all__ = [
    "DepthFaceError",
    "Gallery",
    "GuidedEnrollment",
    "Identifier",
    "SourceOptions",
    "enroll_from_frames",
    "load_recognizer",
    "open_source",
]
