"""What a flexible fit did, in words."""

from collections.abc import Iterable

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.rows import Rows
from robustda.discriminant.auto.notes import FILLED_IN, amount
from robustda.outliers.cells import Fences

# Members whose calibrated weights add up to less than this have found nothing.
_LEAST_WEIGHT = 1e-3


def describe(
    rows: Rows, far: Mask, fences: Fences, gaps: Codes, groups: Iterable[Codes], weights: Array
) -> list[str]:
    """`weights` are those of the curves, of any kernels, and of the linear rule."""
    X, copies = rows.sample.distinct.X, rows.sample.distinct.copies
    notes = [FILLED_IN] if rows.has_missing else []
    if len(gaps):
        where = "1 column" if len(gaps) == 1 else f"{len(gaps)} columns"
        notes.append(f"Used whether a cell is missing in {where}, as that tells the class.")
    if cells := float((copies * fences.counts(X)) @ ~far):
        notes.append(f"Treated {amount(rows, cells, 'cells')} as missing: far from every class.")
    if count := float(copies @ far):
        notes.append(f"Gave little weight to {amount(rows, count, 'rows')}: far from their class.")
    for group in groups:
        size = amount(rows, float(copies[group].sum()), "rows")
        notes.append(f"Fitted a separate rule to a far group of {size}, for new rows like them.")
    if weights.sum() < _LEAST_WEIGHT:
        return [*notes, "Found nothing in the columns that tells the class of left-out rows."]
    named = {
        "the linear rule": weights[-1],
        "curves alone": weights[0],
        "curves that interact": np.sum(weights[1:-1]),
    }
    shares = [
        f"{name} {weight / weights.sum():.0%}" for name, weight in named.items() if weight > 0
    ]
    return [*notes, f"Shared the weight as left-out rows bear out: {', '.join(shares)}."]
