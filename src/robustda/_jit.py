"""How inner loops are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F, **options: Any) -> F:
    """Compile on first call, and keep the machine code on disk where a folder is writable.

    The cache misses changes to a callee in another file, so keep callers and callees together.
    """
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def jit_sums(function: F) -> F:
    """As `jit`, but sums may be taken in another fixed order, so that they run on vectors."""
    return jit(function, fastmath={"reassoc", "contract"})


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-ordered view: users' arrays then share one compiled signature."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


@cache
def _announce() -> None:
    logging.getLogger("robustda").warning("Compiling for first use; this takes a few seconds.")


class _Cache(FunctionCache):
    """What `cache=True` gives, except that a damaged file or a full disk only costs time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = None
        try:
            # numba's own method first imports all of its compiler, which loading does not need.
            rtsys.initialize(context)
            found = self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
        if found is None:
            _announce()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)
