"""Errors that are the user's to mend, as opposed to bugs."""


class DepthFaceError(Exception):
    """Its text is one line that names the cause and the remedy, fit to show as it is."""


class SourceError(DepthFaceError):
    """A camera or file cannot give depth frames."""
