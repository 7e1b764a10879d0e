"""The python engine's child process. It needs only NumPy, and nothing else of this package."""
