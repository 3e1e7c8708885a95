"""Files in and out: tables, predictions and models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robustda.io.formulas import equation
    from robustda.io.models import load, save
    from robustda.io.predictions import predict_table
    from robustda.io.reading import read_table
    from robustda.io.training import TrainingSet, read_training
    from robustda.io.writers import write_table

__all__ = [
    "TrainingSet",
    "equation",
    "load",
    "predict_table",
    "read_table",
    "read_training",
    "save",
    "write_table",
]

# Names load on first use, so that a bad path is refused before scikit-learn is imported.
_HOMES = {
    "TrainingSet": "training",
    "equation": "formulas",
    "load": "models",
    "predict_table": "predictions",
    "read_table": "reading",
    "read_training": "training",
    "save": "models",
    "write_table": "writers",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
