"""Loading libraries takes longer than most commands' work, so load no more than is needed."""

import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# glibc hands freed memory back to the system in blocks larger than any it has freed so far, up to
# 32 MB. Freeing one this large lets the fits' temporary arrays reuse their pages.
_LARGE_BLOCK = 31 * 2**20


def load(package: str) -> None:
    """Import a package, and leave its libraries' many objects out of all searches for garbage."""
    if package in sys.modules:
        return
    bytes(_LARGE_BLOCK)
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        _import_scikit_learn()
        import_module(package)
    finally:
        gc.freeze()
        atexit.register(gc.freeze)
        if was_enabled:
            gc.enable()


def _import_scikit_learn() -> None:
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
