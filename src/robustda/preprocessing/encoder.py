"""Learn an encoding from training rows: which columns are numbers, and which are categories."""

import math
import re
import warnings
from typing import Any

import narwhals as nw
import numpy as np

from robustda._text import MISSING_TEXT, listing, quote
from robustda._types import Array
from robustda.errors import InputError
from robustda.preprocessing.cells import Cells, as_floats, is_frame, read_number
from robustda.preprocessing.encoding import Column, Encoded, Encoding
from robustda.preprocessing.spelling import categories_of

MOST_CATEGORIES = 1_000
#: Text with more values than this is taken for IDs or remarks, unless it is declared a category.
FEW_CATEGORIES = 50
_STARTS_AS_NUMBER = re.compile(r"\W*\d").match


def encode(X: Any, sample_weight: Any = None) -> Encoded:
    """Any array or data frame as numbers, with the encoding that was used.

    Text and category columns become 0/1 features, with the commonest category as the base.
    Dates, and text that looks like IDs or remarks, are left out with a warning.

    Examples
    --------
    >>> import polars as pl
    >>> data = encode(pl.DataFrame({"length": [4.1, 5.2, 4.8], "site": ["bay", "reef", "bay"]}))
    >>> data.encoding.feature_names, data.values[1].tolist()
    (['length', 'site=reef'], [5.2, 1.0])
    """
    if isinstance(X, Encoded):
        return X
    if not (is_frame(X) or holds_text(X)):
        values = as_floats(X)
        return Encoded(values, Encoding.numbered(values.shape[1]))
    from robustda._validation import as_weights  # loads scikit-learn, as reading a file must not

    cells = Cells(X)
    if not (len(cells) and cells.dtypes):
        raise InputError("X has no rows or no columns.")
    weights = as_weights(sample_weight, len(cells))
    names = cells.names or Encoding.numbered(len(cells.dtypes)).names
    columns = tuple(_column(cells, at, name, weights) for at, name in enumerate(names))
    encoding = Encoding(columns, named=cells.names is not None)
    if left_out := [column.name for column in columns if column.categories == ()]:
        warnings.warn(
            f"Left out {listing(left_out)}: dates, or text with many values. To use such a "
            "column, convert it to numbers or to a category type.",
            stacklevel=3,
        )
    if not len(encoding.positions):
        raise InputError("No column is left to classify by: none holds numbers or categories.")
    encoding.check_names()
    return Encoded(encoding.read(cells, range(len(columns)), {}), encoding)


def holds_text(X: Any) -> bool:
    """Whether an array, a series or a list of rows has a cell that is text."""
    if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
        X = np.asarray(X, object)
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "OU":
        return False
    return any(isinstance(cell, str) for cell in X.flat)


def _column(cells: Cells, at: int, name: str, weights: Array | None) -> Column:
    if cells.numeric[at]:
        return Column(name)
    dtype = cells.dtypes[at]
    if dtype.is_temporal():
        return Column(name, ())
    if dtype.is_nested():
        raise InputError(f"Column {quote(name)} holds neither numbers nor text. Leave it out.")
    texts, codes = cells.texts(at)
    counts: dict[str, float] = {}
    for text, rows in zip(texts, np.bincount(codes, weights, len(texts)).tolist(), strict=True):
        if rows:
            counts[text] = counts.get(text, 0) + rows
    present = {text: rows for text, rows in counts.items() if text not in MISSING_TEXT}
    declared = dtype in (nw.Categorical, nw.Enum)
    if not declared and _meant_as_numbers(present):
        numbers = [x for x in map(read_number, present) if x is not None]
        if len(numbers) < len(present):
            cleared = [text if text in present else "" for text in texts]
            return Column(name).read(cleared, codes, learn=True)[1]
        finite = [x for x in numbers if math.isfinite(x)]
        return Column(name).spanning(min(finite), max(finite)) if finite else Column(name)
    if declared:
        check_categories(name, len(present))
    if len(present) > MOST_CATEGORIES:
        return Column(name, ())
    categories = categories_of(counts)
    # Weights that are fractions may add up to less than the rows.
    rows_present = int(np.array([text in present for text in texts])[codes].sum())
    usable = declared or are_few(len(categories), max(sum(present.values()), rows_present))
    return Column(name, tuple(categories) if usable else ())


def check_categories(name: str, categories: int) -> None:
    """Refuse a column with more categories than a model can hold."""
    if categories > MOST_CATEGORIES:
        raise InputError(
            f"Column {quote(name)} has {categories:,} categories; the limit is "
            f"{MOST_CATEGORIES:,}. Leave it out."
        )


def are_few(categories: int, rows: float) -> bool:
    """Whether text is a category rather than an ID or remarks: three rows a value, on average."""
    return categories <= min(FEW_CATEGORIES, max(2, rows / 3))


def _meant_as_numbers(counts: dict[str, float]) -> bool:
    """Whether text is a measurement, so that a word in it is a fault. 007 is a code."""
    numbers = [text for text in counts if read_number(text) is not None]
    if any(re.fullmatch("0[0-9]+", x) for x in numbers) and not any("." in x for x in numbers):
        return False
    # Grades such as 0, 1, 2 and 3+ are categories; a measurement has far more numbers than words.
    words = len(counts) - len(numbers)
    if len(numbers) > 4 * words or not counts:
        return True
    if not any(map(_STARTS_AS_NUMBER, counts)):
        return False
    import polars as pl  # slow to import, and rarely needed

    from robustda.preprocessing.numbers import Readings

    readings = Readings(pl.Series(list(counts)))
    return readings.either.count() > 4 * len(readings.words) and not readings.are_bands
