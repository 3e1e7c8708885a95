"""Results as data frames: pandas for those who passed pandas, and polars for everyone else."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas, is_pandas_dataframe


def as_frame(columns: Mapping[str, Any], like: Any, keep_index: bool = False) -> Any:
    """A frame of the same library as `like`. NaN becomes null in polars."""
    if is_pandas_dataframe(like):
        return get_pandas().DataFrame(dict(columns), index=like.index if keep_index else None)
    import polars as pl

    def series(name: str, values: Any) -> pl.Series:
        values = np.asarray(values)
        if values.dtype != object:
            return pl.Series(name, values, nan_to_null=True)
        column = pl.Series(name, values.tolist())
        return column.cast(pl.String) if column.dtype == pl.Null else column

    return pl.DataFrame([series(name, values) for name, values in columns.items()])


def as_table(corner: str, down: Any, across: Iterable[object], cells: Any, like: Any) -> Any:
    """A matrix as a frame, with its rows' names in a first column called `corner`."""
    columns = dict(zip(map(str, across), np.transpose(cells), strict=True))
    while corner in columns:
        corner += "_"
    return as_frame({corner: down, **columns}, like)
