class ExportError(ValueError):
    """The program cannot be exported faithfully; the message says why."""


class ReproducibilityWarning(UserWarning):
    """No longer given: what cannot be repeated is an ExportError. Programs may still filter it."""
