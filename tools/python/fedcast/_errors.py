class ExportError(ValueError):
    """The program cannot be exported faithfully; the message says why."""


class ReproducibilityWarning(UserWarning):
    """The job will run, but may give other bytes each time."""
