"""A digest of a method's parameters and code, which is the same in every process."""

import dis
import hashlib
import importlib
import re
import sys
from functools import cache, cached_property
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

# Attributes that Python adds to classes and modules, and that say nothing about behaviour.
_BOOKKEEPING = re.compile(
    r"_abc_\w+|__(dict|weakref|slotnames|firstlineno|builtins|loader|spec|warningregistry)__"
)
_IMMUTABLE = 1 << 8  # The flag of classes written in C.


def fingerprint(value: object) -> str | None:
    """A digest that changes with the value or any code it refers to; None if it can't be read.

    Installed packages count as a whole. The user's own classes and functions are followed through
    their bases, closures, globals and imports.
    """
    try:
        return hashlib.sha256(repr(_Describer()(value)).encode()).hexdigest()
    except Exception:  # Reducing a user's object runs the user's code.
        return None


@cache
def _package_digest(name: str) -> str | None:
    """Of an installed package, whose code is the code loaded; None for the user's own module."""
    if name in sys.stdlib_module_names:
        return sys.version
    module = sys.modules.get(name)
    path = Path(
        getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), "")
    )
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    if name == "__main__" or not (installed or name == "robustda"):
        return None
    digest = hashlib.sha256(str(getattr(module, "__version__", "")).encode())
    folders = getattr(module, "__path__", [])
    for file in sorted(f for folder in folders for f in Path(folder).rglob("*.py")) or [path]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _library(module: str | None) -> str | None:
    return _package_digest((module or "builtins").partition(".")[0])


def _class_library(kind: type) -> str | None:
    """A class made at run time can name a library, such as `abc`, as its module."""
    listed = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
    return _library(kind.__module__) if listed or kind.__flags__ & _IMMUTABLE else None


class _Describer:
    """Turns an object into nested plain data."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}

    def __call__(self, value: Any) -> Any:
        if value is None or value is ... or type(value) in (bool, int, float, complex, str):
            return value
        if type(value) is bytes:
            return hashlib.sha256(value).digest()
        if type(value) is tuple:
            return tuple(map(self, value))
        if id(value) in self._seen:
            return "seen", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value  # Held, so that its id is not reused.
        return type(value).__name__, self(self._parts(value))

    def _parts(self, value: Any) -> tuple[Any, ...]:
        if type(value) is list:
            return tuple(value)
        if type(value) in (dict, MappingProxyType):
            return tuple(value.items())
        if type(value) in (set, frozenset):
            return tuple(sorted(value, key=repr))
        if isinstance(value, ModuleType):
            return value.__name__, _library(value.__name__) or _members(value)
        if isinstance(value, type):
            body = _class_library(value) or (value.__bases__, _members(value))
            return value.__module__, value.__qualname__, body
        if isinstance(value, FunctionType):
            closure = tuple(cell.cell_contents for cell in value.__closure__ or ())
            code = _library(value.__globals__.get("__name__", "__main__")) or (
                value.__code__,
                _references(value.__code__, value.__globals__),
                value.__defaults__,
                value.__kwdefaults__,
            )
            return value.__module__, value.__qualname__, code, closure
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property):
            return (value.func,)
        if isinstance(value, BuiltinFunctionType):
            return value.__qualname__, value.__self__
        if hasattr(type(value), "__objclass__"):  # A slot, or a method written in C.
            return value.__objclass__, value.__name__
        if hasattr(value, "__wrapped__") and _library(type(value).__module__):
            return type(value), value.__wrapped__  # A cached, compiled or static function.
        reduced = value.__reduce_ex__(4) if type(value).__name__ != "ufunc" else value.__name__
        if isinstance(reduced, str):
            return type(value), reduced
        return (*reduced[:3], *(tuple(items or ()) for items in reduced[3:5]))


def _members(owner: Any) -> tuple[Any, ...]:
    return tuple(item for item in vars(owner).items() if not _BOOKKEEPING.fullmatch(item[0]))


def _references(code: CodeType, namespace: dict[str, Any]) -> tuple[Any, ...]:
    """The globals that the code reads and the modules that it imports."""
    found: list[Any] = []
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            found.append(namespace.get(step.argval))
        elif step.opname == "IMPORT_NAME":
            found.append(module := importlib.import_module(step.argval))
        elif step.opname == "IMPORT_FROM":
            __import__(module.__name__, fromlist=[step.argval])  # The name may be a submodule.
        elif isinstance(step.argval, CodeType):
            found.append(_references(step.argval, namespace))
    return tuple(found)
