"""Dask is optional: how to ask for it, and how to reach a cluster."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from robustda.errors import InputError

INSTALL = 'pip install ".[dask]" in your clone of robustda'


def require(module: str = "dask") -> ModuleType:
    """A module that the `dask` extra brings."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This needs Dask. To install it, run {INSTALL}.") from error


def active_client() -> Any:
    """The client that Dask would use by default, or None."""
    if "distributed" in sys.modules:
        with suppress(ValueError):
            return sys.modules["distributed"].default_client()
    return None


def connect(scheduler: Any) -> AbstractContextManager[Any]:
    """A client for an address or a cluster, closed on leaving. A client or None passes through."""
    if scheduler is None:
        return nullcontext()
    distributed = require("distributed")
    if isinstance(scheduler, distributed.Client):
        return nullcontext(scheduler)
    try:
        if isinstance(scheduler, str):
            # A client with a malformed address hangs at exit.
            distributed.comm.resolve_address(scheduler)
        return distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
