"""Enrolling one person from files in the background, with progress and a way to stop."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.live.session import Session
from app.sources import open_source
from recognition.enrollment.person_folders import sources_in
from recognition.enrollment.views import Enrollment, enroll_from_frames
from recognition.errors import EnrollmentError
from recognition.gallery.names import clean_name
from recognition.recognizer import Recognizer
from sensors.errors import SourceError
from sensors.frame import DepthFrame
from sensors.options import SourceOptions


class FileEnrollment:
    """It stores nothing: `outcome` is for the caller to save."""

    def __init__(
        self, session: Session, name: str, paths: Sequence[str], options: SourceOptions | None
    ) -> None:
        self._options = options
        self._session, self._name, self._paths = session, clean_name(name), paths
        self._unread: list[SourceError] = []
        self._cancelled = False
        self.frames_read = 0
        self.outcome = session.with_recognizer(self._enroll)

    def cancel(self) -> None:
        self._cancelled = True

    def _enroll(self, recognizer: Recognizer) -> Enrollment:
        gallery, rate = self._session.gallery, self._session.stranger_rate
        enrollment = enroll_from_frames(recognizer, gallery, self._name, self._frames(), rate)
        if not self._unread:
            return enrollment
        warning = f"{len(self._unread)} of the files could not be read. The first: {self._unread[0]}."
        return replace(enrollment, warnings=(*enrollment.warnings, warning))

    def _sources(self) -> Iterator[str]:
        for path in self._paths:
            try:
                yield from sources_in(path)
            except SourceError as error:
                self._unread.append(error)

    def _frames(self) -> Iterator[DepthFrame]:
        for path in self._sources():
            try:
                with open_source(path, self._options, self._unread.append) as source:
                    for frame in source:
                        if self._cancelled:
                            raise EnrollmentError("Cancelled.")
                        self.frames_read += 1
                        yield frame
            except SourceError as error:
                self._unread.append(error)
        if self._unread and not self.frames_read:
            raise self._unread[0]
