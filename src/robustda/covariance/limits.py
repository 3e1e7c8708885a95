"""What the named estimators need of their data and parameters."""

from numbers import Real

from robustda._types import Array
from robustda.covariance.rows import Rows
from robustda.covariance.sample import Sample
from robustda.errors import InputError

_LARGEST_CELL = 1e6


def require_rows(rows: Rows, method: str) -> None:
    """Refuse data with too few rows to fill the columns and leave one out."""
    n, needed = int(rows.counts.sum()), rows.n_features + len(rows.counts) + 1
    if n < needed:
        raise InputError(
            f'Method "{method}" needs at least {needed} rows for {rows.n_features} columns, but '
            f'there are {n} (n_samples = {n}). Use method="auto" or "mrcd".'
        )


def checked(value: object, name: str, low: float, high: float) -> float:
    """A parameter that must be a number from `low` to `high`."""
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def capped(sample: Sample) -> tuple[Array, Array]:
    """`Sample.completed`, with cells capped so that one's rounding can't swamp the others."""
    Z, ridge = sample.completed
    return Z.clip(-_LARGEST_CELL, _LARGEST_CELL), ridge
