"""Loading libraries takes longer than most commands' work, so load no more than is needed."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

# New objects between two searches for garbage among the young, and such searches between two
# among the older. Python's defaults are 700, 10 and 10.
_COLLECTION_THRESHOLDS = 50_000, 10, 1000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Spare the search for garbage among the libraries' half a million objects, also at exit."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def import_scikit_learn() -> None:
    """Import it without pandas and `scipy.stats`, which are two thirds of its time.

    It loads both only for helpers that no command calls. Either can be imported afterwards.
    """
    stand_ins: dict[str, Any] = {"pandas": None, "scipy.stats": _Deferred("scipy.stats")}
    for name, stand_in in stand_ins.items():
        sys.modules.setdefault(name, stand_in)
    try:
        import_module("sklearn")
    finally:
        for name, stand_in in stand_ins.items():
            _withdraw(name, stand_in)


class _Deferred(ModuleType):
    """Stands in for a module, and imports it only if something is taken from it."""

    def __getattr__(self, attribute: str) -> Any:
        _withdraw(self.__name__, self)
        return getattr(import_module(self.__name__), attribute)


def _withdraw(name: str, stand_in: Any) -> None:
    if name in sys.modules and sys.modules[name] is stand_in:
        del sys.modules[name]
