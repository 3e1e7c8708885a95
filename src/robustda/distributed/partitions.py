"""From Dask arrays and data frames to a recipe for each block of labelled rows."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from robustda._dask import require
from robustda.distributed.blocks import Block
from robustda.distributed.tasks import Recipe, Workers, task
from robustda.errors import InputError


class Partitions:
    """X and y as the user gave them, checked as far as can be without reading them.

    `example` is a row of zeros with X's columns, for scikit-learn's record of them.
    """

    def __init__(self, X: Any, y: Any) -> None:
        if not _is_lazy(X) or getattr(X, "ndim", None) != 2:
            raise InputError(
                "X must be a Dask data frame or a Dask array with two dimensions. For data in "
                "memory, call model.fit(X, y)."
            )
        self.is_named = isinstance(y, Hashable) and not hasattr(y, "shape")
        if self.is_named and y not in list(getattr(X, "columns", ())):
            raise InputError(f"X has no column {y!r}. Give y as labels, or as a column's name.")
        self.X, self.y = X, y if self.is_named else _one_dimensional(y)
        if hasattr(X, "columns"):
            self.example: Any = _example(X.dtypes.drop(y) if self.is_named else X.dtypes)
        elif np.isnan(X.shape[1]):
            raise InputError("X's number of columns is unknown. Call X.compute_chunk_sizes().")
        else:
            self.example = np.zeros((1, X.shape[1]))

    def paired(self) -> list[Recipe] | None:
        """Partition by partition, if that may be right. If it isn't, a task says `Misaligned`."""
        if self.is_named:
            return [Recipe(partial(Block.of_frame, label=self.y), x) for x in self.X.to_delayed()]
        rows, labels = _grid(self.X), _grid(self.y)
        if len(rows) != len(labels):
            return None
        return [Recipe(Block.of, parts, y) for parts, (y,) in zip(rows, labels, strict=True)]

    def aligned(self, workers: Workers) -> list[Recipe]:
        """With y cut anew at the ends of X's partitions. Unknown lengths take a pass."""
        rows, labels = _grid(self.X), _grid(self.y)
        lengths = workers.gather([*_lengths(self.X, rows), *_lengths(self.y, labels)])
        ends, label_ends = np.cumsum(lengths[: len(rows)]), np.cumsum(lengths[len(rows) :])
        if ends[-1] != label_ends[-1]:
            raise InputError(f"X has {ends[-1]:,} rows but y has {label_ends[-1]:,}.")
        starts, label_starts = np.r_[0, ends[:-1]], np.r_[0, label_ends[:-1]]
        blocks = []
        for parts, start, end in zip(rows, starts, ends, strict=True):
            cuts = [
                _cut(labels[at][0], slice(max(start - label_starts[at], 0), end - label_starts[at]))
                for at in np.flatnonzero((label_starts < end) & (label_ends > start))
            ]
            blocks.append(Recipe(Block.of, parts, task(_joined, cuts if start < end else [])))
        return blocks


def _is_lazy(data: Any) -> bool:
    return require().is_dask_collection(data) and hasattr(data, "to_delayed")


def _one_dimensional(y: Any) -> Any:
    y = y if _is_lazy(y) or hasattr(y, "iloc") else np.asarray(y)
    if y.ndim == 2 and y.shape[1] == 1:
        return y[y.columns[0]] if hasattr(y, "columns") else y[:, 0]
    if y.ndim != 1:
        raise InputError("y must have one label for each row, in one column.")
    return y


def _example(dtypes: Any) -> Any:
    for name, dtype in dtypes.items():
        if dtype.kind not in "fiub":
            raise InputError(
                f"Column {name!r} has the type {dtype}, but features must be numbers. Leave it "
                "out, or convert it, as with astype or get_dummies."
            )
    return require("pandas").DataFrame(np.zeros((1, len(dtypes))), columns=dtypes.index)


def _grid(data: Any) -> list[list[Any]]:
    """For each run of rows, its chunks from left to right."""
    if not _is_lazy(data):
        return [[data]]
    # Optimised apart, X and y would each read their common source, and be partitioned differently.
    parts = data.to_delayed(optimize_graph=False)
    return (
        [[x] for x in parts] if isinstance(parts, list) else parts.reshape(len(parts), -1).tolist()
    )


def _lengths(data: Any, grid: list[list[Any]]) -> list[Any]:
    if not _is_lazy(data):
        return [len(data)]
    if hasattr(data, "numblocks") and not np.isnan(data.shape[0]):
        return list(data.chunks[0])
    return [task(len, parts[0]) for parts in grid]


def _cut(labels: Any, rows: slice) -> Any:
    if require().is_dask_collection(labels):
        return task(partial(_cut, rows=rows), labels)
    return getattr(labels, "iloc", labels)[rows]


def _joined(parts: list[Any]) -> Any:
    if parts and hasattr(parts[0], "iloc"):
        return require("pandas").concat(parts)
    return np.concatenate(parts or [[]])
