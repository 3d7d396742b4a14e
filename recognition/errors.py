"""What can go wrong with people and their gallery that is the user's to mend."""

from sensors.errors import DepthFaceError


class GalleryError(DepthFaceError):
    """The gallery cannot be read or changed as asked. It has been left as it was."""


class NameConflictError(GalleryError):
    """Going on would have merged people who share a name."""


class EnrollmentError(DepthFaceError):
    """There is nothing fit to enroll."""
