"""Errors of recognition that the user can correct."""

from sensors.errors import DepthFaceError


class ArgumentError(DepthFaceError, ValueError):
    """A caller passed a value of the wrong type or out of range."""


class GalleryError(DepthFaceError):
    """The gallery cannot be read or changed as asked. It has been left as it was."""


class GalleryLockedError(GalleryError):
    """Another program is changing the gallery."""


class PassphraseError(GalleryError):
    """The gallery is encrypted, and its passphrase is missing or wrong."""


class NotEnrolledError(GalleryError):
    """Nobody in the gallery has this name."""


class NameConflictError(GalleryError):
    """Going on would have merged people who share a name."""


class EnrollmentError(DepthFaceError):
    """There is nothing fit to enroll."""


class MixedPeopleError(EnrollmentError):
    """Going on would have put two different people under one name."""
