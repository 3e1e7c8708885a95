"""Let classifiers that are fitted to the same rows share their work."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

F = TypeVar("F", bound=Callable[..., Any])


def remembered(function: F) -> F:
    """Keep each result for as long as the first argument lives. Callers must not change it."""
    results: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(function)
    def recall(owner: Any, *arguments: Hashable) -> Any:
        known = results.setdefault(owner, {})
        if arguments not in known:
            known[arguments] = function(owner, *arguments)
        return known[arguments]

    return cast(F, recall)
