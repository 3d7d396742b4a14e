"""All that a Python program needs to enroll, identify and compare, in one import."""

from app.comparing import compare
from app.live.watching import watch
from app.sources import open_source
from recognition.comparison import Comparison
from recognition.enrollment.guided import Guidance, GuidedEnrollment, Hint, Stage, Step
from recognition.enrollment.views import Enrollment, enroll_from_frames
from recognition.errors import (
    EnrollmentError,
    GalleryError,
    MixedPeopleError,
    NameConflictError,
    PassphraseError,
)
from recognition.face import Cover, CurvatureMap, Face, HeadPose, Reconstruction, Status
from recognition.gallery.gallery import Gallery, ImportReport, OnConflict
from recognition.gallery.rows import Person
from recognition.gallery.view import View
from recognition.methods import load_recognizer
from recognition.models.bundle import BundleError
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import Candidate
from recognition.tracking.identifier import FaceResult, FrameResult, Identifier
from recognition.tracking.visits import Event, EventKind
from sensors.errors import CameraError, CameraProblem, DepthFaceError, FrameError, SourceError
from sensors.frame import DepthFrame
from sensors.lens import Intrinsics
from sensors.options import SourceOptions
from sensors.source import DepthSource

__all__ = [
    "BundleError",
    "CameraError",
    "CameraProblem",
    "Candidate",
    "Comparison",
    "Cover",
    "CurvatureMap",
    "DepthFaceError",
    "DepthFrame",
    "DepthSource",
    "Enrollment",
    "EnrollmentError",
    "Event",
    "EventKind",
    "Face",
    "FaceResult",
    "FrameError",
    "FrameResult",
    "Gallery",
    "GalleryError",
    "Guidance",
    "GuidedEnrollment",
    "HeadPose",
    "Hint",
    "Identifier",
    "ImportReport",
    "Intrinsics",
    "MixedPeopleError",
    "NameConflictError",
    "OnConflict",
    "PassphraseError",
    "Person",
    "Recognizer",
    "Reconstruction",
    "SourceError",
    "SourceOptions",
    "Stage",
    "Status",
    "Step",
    "View",
    "compare",
    "enroll_from_frames",
    "load_recognizer",
    "open_source",
    "watch",
]
