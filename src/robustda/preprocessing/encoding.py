"""From a table's columns to a matrix of numbers: a category column becomes 0/1 features."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from robustda._text import MISSING_TEXT, find_names, listing, quote
from robustda._types import Array, Codes, Mask
from robustda.errors import InputError
from robustda.preprocessing.cells import Cells, read_number
from robustda.preprocessing.spelling import value_key

TRUTH = ({"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"})

#: For each column's name, the categories that new rows had and the training rows did not.
Unseen = dict[str, set[str]]


@dataclass(frozen=True)
class Column:
    """A column of the user's: numeric, or categorical with the first category as its base.

    With fewer than two categories it gives no feature, and so is left out.
    """

    name: str
    categories: tuple[str, ...] | None = None
    # How a file's cells are read, so that a new file is read as the training file was:
    detection_limit: float | None = None  # for a cell such as `b.d.`, which states none
    currency: str | None = None
    value_labels: tuple[tuple[str, str], ...] = ()  # (code, category), from SPSS, Stata or SAS
    largest: float | None = None  # in size. It tells a new 20 that means 20% from a new 0.2
    percent: bool = False

    @property
    def feature_names(self) -> list[str]:
        """The column's name or, for each category but the first, `name=category`."""
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories[1:]]

    def spanning(self, least: float, most: float) -> Column:
        """With the training values' range. The least is the limit of detection, unless negative."""
        limit = least if least >= 0 else None
        return replace(self, detection_limit=limit, largest=max(most, -least))

    def numbers(self, texts: Sequence[str], codes: Codes) -> Array:
        """Each row's value, from a column that is stored as text: read as a file's would be."""
        if not self.percent and None not in (plain := list(map(read_number, texts))):
            return np.array(plain, np.float64)[codes]
        values, _, notes = self.read(texts, codes)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return values

    def read(
        self, texts: Sequence[str], codes: Codes, learn: bool = False
    ) -> tuple[Array, Column, list[str]]:
        """The values of texts such as `12%` and `<0.05`; the column as they show it; and notes."""
        import polars as pl  # slow to import, and rarely needed

        from robustda.preprocessing.numbers import BadCell, NumberStyle, Readings

        labelled = {label: code for code, label in self.value_labels}
        cells = pl.Series(self.name, [labelled.get(x, x) or None for x in texts], pl.String)
        readings = Readings(cells.gather(codes))
        style = NumberStyle(separator=",", at_limits=readings.at_limits())
        try:
            values, column = style.read(readings, self, learn)
        except BadCell as bad:
            row, (fault, _, advice) = bad.args[0], bad.args[1].partition(". ")
            if "{fix}" in advice or "--" in advice:  # That advice is for the command line.
                advice = "Fix the cell, or fit with the column as a category type"
            raise InputError(
                f"Column {quote(self.name)}, row {row} (counting from 0): "
                f"{quote(texts[codes[row]])} {fault}. {advice}."
            ) from None
        return values.to_numpy(), column, style.notes([self.name])

    def indicators(self, texts: Sequence[str], unseen: set[str]) -> Array:
        """Each text's 0/1 features. A new category is added to `unseen`, and counts as missing."""
        categories = self.categories or ()
        exact = {value_key(x, match_case=True): at for at, x in enumerate(categories)}
        coded = {code: categories.index(x) for code, x in self.value_labels if x in categories}
        exact, keys = coded | exact, Counter(map(value_key, categories))
        loose = {value_key(x): at for at, x in enumerate(categories) if keys[value_key(x)] == 1}
        if set(loose) in ({"yes", "no"}, {"true", "false"}):  # programs respell these
            loose = {x: loose[key] for key in keys for same in TRUTH if key in same for x in same}
        indicators = np.full((len(texts), len(categories) - 1), np.nan)
        for row, text in zip(indicators, texts, strict=True):
            code = exact.get(value_key(text, match_case=True), loose.get(value_key(text)))
            if code is not None:
                row[:] = np.arange(1, len(categories)) == code
            elif text not in MISSING_TEXT:
                unseen.add(text)
        return indicators


@dataclass(frozen=True)
class Encoding:
    """The columns that a model was fitted on, and how they become numbers.

    Attributes
    ----------
    columns : tuple of Column
    label, id : str or None
        The names that a file's label and ID columns had.
    missing : tuple of str
        The codes that were declared to mean a missing value, such as -999.
    named : bool
        False if the columns had no names, and are called x0, x1 and so on.
    """

    columns: tuple[Column, ...]
    label: str | None = None
    id: str | None = None
    missing: tuple[str, ...] = ()
    named: bool = True

    @staticmethod
    @lru_cache(maxsize=8)
    def numbered(width: int) -> Encoding:
        """That of a bare array of numbers."""
        return Encoding(tuple(Column(f"x{at}") for at in range(width)), named=False)

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self.columns]

    @property
    def feature_names(self) -> list[str]:
        """One name for each column of the matrix."""
        return [name for column in self.columns for name in column.feature_names]

    @cached_property
    def positions(self) -> Codes:
        """For each column of the matrix, the position in `columns` of the one it comes from."""
        widths = [1 if c.categories is None else len(c.categories[1:]) for c in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def owners(self) -> list[str]:
        """For each column of the matrix, the name of the column that it comes from."""
        return [self.columns[at].name for at in self.positions]

    @cached_property
    def numeric(self) -> Mask:
        """Which columns hold numbers, and not categories."""
        return np.array([column.categories is None for column in self.columns])

    @cached_property
    def _plain(self) -> Mask:
        """Which columns take numbers as they come. One of percentages checks for 20 meaning 20%."""
        return self.numeric & [not column.percent for column in self.columns]

    @property
    def is_numeric(self) -> bool:
        """Whether no column holds categories."""
        return bool(self.numeric.all())

    def check_names(self) -> None:
        """Refuse columns that would give two features one name."""
        if len(set(self.feature_names)) < len(self.positions):
            raise InputError("A column is named like another's category, as in 'sex=F'. Rename it.")

    def only(self, keep: Mask) -> Encoding:
        """Some of the columns."""
        return replace(self, columns=tuple(self.columns[at] for at in np.flatnonzero(keep)))

    def encode(self, frame: Any, unseen: Unseen) -> Array:
        """A data frame's matrix, with NaN for missing cells. Columns are found by name."""
        cells = frame if isinstance(frame, Cells) else Cells(frame)
        present = cells.names or Encoding.numbered(len(cells.dtypes)).names
        if present == self.names:
            return self.read(cells, range(len(present)), unseen)
        place = {name: at for at, name in enumerate(present)}
        if not place.keys() >= {*self.names} and place.keys() >= {*self.feature_names}:
            return Encoding(tuple(map(Column, self.feature_names))).encode(cells, unseen)
        names = find_names(self.names, present)
        refuse_shared(names)
        return self.read(cells, [place[name] for name in names], unseen)

    def read(self, cells: Cells, places: Sequence[int], unseen: Unseen) -> Array:
        """The matrix, given where among the cells each of the columns is."""
        typed = self._plain & cells.numeric[places]
        if typed.all() and not self.missing:
            return cells.numbers(places)
        matrix = np.empty((len(cells), len(self.positions)))
        if typed.any():
            matrix[:, typed[self.positions]] = cells.numbers(np.compress(typed, places).tolist())
        for position in np.flatnonzero(~typed).tolist():
            column, own = self.columns[position], self.positions == position
            if not own.any():
                continue
            texts, codes = cells.texts(places[position])
            texts = ["" if text in self.missing else text for text in texts]
            if column.categories is None:
                matrix[:, own] = column.numbers(texts, codes)[:, None]
            else:
                new = unseen.setdefault(column.name, set())
                matrix[:, own] = column.indicators(texts, new)[codes]
        if blanks := [number for number in map(read_number, self.missing) if number is not None]:
            matrix[np.isin(matrix, blanks) & typed[self.positions]] = np.nan
        return matrix

    def transform(self, X: Any) -> Array:
        """`encode`, with a warning if there are new categories."""
        unseen: Unseen = {}
        matrix = self.encode(X, unseen)
        warn_of(unseen)
        return matrix


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows that are already numbers, with the encoding that says what each column is.

    The classifiers take one in place of X. Indexing picks rows, and other libraries see the matrix.
    """

    values: Array
    encoding: Encoding

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the matrix."""
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Encoded:
        return Encoded(self.values[rows], self.encoding)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)


def refuse_shared(found: Sequence[str]) -> None:
    """Refuse a table in which one column was found for two of the model's."""
    if shared := [name for name, n in Counter(found).items() if n > 1]:
        raise InputError(f"{listing(shared)} matches two of the model's columns. Match the case.")


def unseen_notes(unseen: Unseen) -> list[str]:
    """One line for each column that had categories the model doesn't know."""
    return [
        f"Column {quote(name)} has categories that the model has not seen, which count as missing: "
        f"{listing(sorted(texts), 5)}."
        for name, texts in unseen.items()
        if texts
    ]


def warn_of(unseen: Unseen) -> None:
    """Tell a caller in Python about new categories."""
    for note in unseen_notes(unseen):
        warnings.warn(note, stacklevel=2)
