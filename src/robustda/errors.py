"""The error for input that the user can fix."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

MOST_CLASSES = 1_000


class InputError(ValueError):
    """Bad data, file or argument. The message names the cause and the way out."""


def choose(options: Mapping[str, T], name: object, what: str) -> T:
    """Look up a name that the user gave, or say which names there are."""
    if isinstance(name, str) and name in options:
        return options[name]
    raise InputError(f"Unknown {what} {name!r}. Choose from: {', '.join(options)}.")
