"""How inner loops are compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F) -> F:
    """Compile on first call, and keep the machine code on disk where a folder is writable.

    The cache misses changes to a callee in another file, so keep callers and callees together.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(F, numba.njit(**options)(function))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-ordered view: users' arrays then share one compiled signature."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@cache
def _announce() -> None:
    logging.getLogger("robustda").warning("Compiling for first use; this takes a few seconds.")


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("robustda."):
            _announce()

    def on_end(self, compilation: Any) -> None:
        """Nothing to report."""


event.register("numba:compile", _Announcer())
