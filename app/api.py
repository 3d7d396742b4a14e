"""All that a Python program needs to enroll and identify, in one import."""

from app.sources import open_source
from recognition.enrollment import enroll_from_frames
from recognition.gallery import Gallery
from recognition.guided_enrollment import GuidedEnrollment
from recognition.identifier import Identifier
from recognition.methods import load_recognizer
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
