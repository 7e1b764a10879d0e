"""As little as a Python function can do."""


def add(context: int, number: int) -> int:
    return context + number
