"""Read a table as a training set."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from robustda._types import Array
from robustda.errors import InputError
from robustda.io.tables.features import WAY_OUT, choose_columns, encode_table
from robustda.io.tables.labels import read_labels
from robustda.io.tables.options import ReadOptions, as_names
from robustda.io.tables.reading import make_request, resolve_names
from robustda.io.tables.roles import choose_id, doubts, is_numeric, role_of
from robustda.io.tables.sources import Source, load_table
from robustda.io.tables.subjects import read_groups, read_weights, repeating_id, row_names
from robustda.io.text import find_names, quote
from robustda.preprocessing.encoding import Encoded, Encoding


@dataclass(frozen=True)
class TrainingSet:
    """The labelled rows of a table, ready for a classifier.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        NaN marks a missing value. Categories are 0/1 columns.
    y : ndarray of shape (n_rows,)
    ids, id_name
        The ID column and its name or, without one, the rows' numbers and "row".
    rows : ndarray of shape (n_rows,)
        Each row's number in the file, as a spreadsheet shows it.
    encoding : Encoding
        Turns another table into the same features.
    notes : list of str
        What was skipped, merged or left out.
    name : str
        The file's name.
    groups : ndarray of shape (n_rows,) or None
        A whole number for each subject, whose rows validation keeps together.
    weights : ndarray of shape (n_rows,) or None
        How many rows each row counts as.
    group_name, weight_name : str or None
        The columns that those came from.
    n_unlabelled, n_weightless : int
        How many rows were left out for want of a label, and for a weight of zero.
    """

    X: Array
    y: np.ndarray
    ids: np.ndarray
    id_name: str
    rows: np.ndarray
    encoding: Encoding
    notes: list[str]
    name: str
    _: KW_ONLY
    groups: np.ndarray | None = None
    weights: Array | None = None
    group_name: str | None = None
    weight_name: str | None = None
    n_unlabelled: int = 0
    n_weightless: int = 0
    texts: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)  # for `typed`

    @property
    def label(self) -> str:
        """The label column's name."""
        return str(self.encoding.label)

    @property
    def feature_names(self) -> list[str]:
        """One name for each column of `X`."""
        return self.encoding.feature_names

    @property
    def frame(self) -> pl.DataFrame:
        """`X` with its names."""
        return pl.from_numpy(self.X, self.feature_names, orient="row")

    @property
    def encoded(self) -> Encoded:
        """`X` with its encoding, as the classifiers take it."""
        return Encoded(self.X, self.encoding)

    def typed(self, row: int, feature: int) -> str | None:
        """A cell of `X` as it was typed, such as `29%`; None if it was a plain number."""
        name = self.encoding.columns[self.encoding.positions[feature]].name
        return self.texts[name][int(row)] if name in self.texts else None

    def fit(self, model: Any) -> Any:
        """Fit a classifier, which from then on also takes raw tables."""
        given = {"sample_weight": self.weights, "groups": self.groups}
        return model.fit(self.encoded, self.y, **{k: x for k, x in given.items() if x is not None})

    def in_sample(self, values: np.ndarray) -> np.ndarray:
        """Of one value for each training row, those for the rows of `X`: here, all."""
        return values

    def identify(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The IDs and labels of some training rows."""
        return self.ids[positions], self.y[positions]


def read_training(
    source: Source,
    label: str,
    *,
    id: str | None = None,
    features: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    na_is_class: bool | None = None,
    match_case: bool | None = None,
    group: str | None = None,
    weight: str | None = None,
    singles_are_classes: bool | None = None,
    **options: Any,
) -> TrainingSet:
    """Read a table, and choose and encode its features, as `robustda fit` does.

    Parameters
    ----------
    source : path, "-", "example:diabetes" or data frame
    label : str
        The column of classes. Rows without a label are left out.
    id : str, optional
        The column that names the rows. By default, the first that looks like an ID.
    features, drop : sequence of str
        The only columns to use, whatever they look like; and columns to leave out.
    categorical : sequence of str
        Columns to read as categories, even if they hold numbers.
    na_is_class, match_case : bool, optional
        Whether the label `NA` is a class, and whether letter case tells classes apart.
    group : str, optional
        The column that says which rows are of one subject. By default, an ID that repeats.
    weight : str, optional
        The column that says how many rows each row counts as. By default, an SPSS file's own.
    singles_are_classes : bool, optional
        Whether a label that only one row has is a class, or the name of an unknown specimen.
    **options
        As for `read_table`.

    Examples
    --------
    >>> training = read_training("example:diabetes", "label", drop=["rw"])
    >>> training.X.shape, training.feature_names
    ((145, 4), ['fpg', 'glucose', 'insulin', 'sspg'])
    """
    reading, categorical = ReadOptions(**options), as_names(categorical)
    raw = load_table(source, make_request(reading, [label], [label, id, group, *categorical]))
    whole = raw.without_codes(reading.missing)
    (label,) = whole.find([label])
    id, group, weight = (x and find_names([x], raw.cells.columns)[0] for x in (id, group, weight))
    features, drop, categorical = (
        resolve_names(as_names(x), raw) for x in (features, drop, categorical)
    )
    chosen = {*features, *categorical}
    for option, column in {"--label": label, "--id": id, "--weight": weight}.items():
        if column in chosen:
            raise InputError(f"{quote(column)} is the {option} column, so it can't be a feature.")
    if label in (group, weight):
        raise InputError(f"{quote(label)} is the label, so it can't group or weight the rows.")
    own = [x for x, role in raw.declared.items() if role == "weight" and x != label]
    if not weight and own and own[0] not in {*chosen, *drop}:
        weight = own[0]
        raw.notes.append(f"The file weights its rows by {quote(weight)}; --drop ignores that.")

    weights, n_rows = read_weights(whole, weight) if weight else None, len(whole.rows)
    if weights is not None:
        kept = weights > 0
        raw, whole, weights = raw.filter(kept), whole.filter(kept), weights.filter(kept)
    y, known = read_labels(whole, label, na_is_class, match_case, singles_are_classes)
    raw, table = raw.filter(known), whole.filter(known)
    skipped = {label, id, weight, *drop, *({group} - chosen)}
    offered = dict.fromkeys([*features, *categorical] if features else table.cells.columns)
    roles = {name: role_of(table, name, y) for name in offered if name not in skipped}
    for name, role in roles.items():
        if role == "empty" and (elsewhere := role_of(whole, name)) != "empty":
            roles[name] = "date" if elsewhere == "date" else "unlabelled"
        elif role not in ("empty", "constant") and name in chosen:
            numeric = name not in categorical and is_numeric(table, name)
            roles[name] = "number" if numeric else "category"
    columns = choose_columns(table, roles, match_case)
    found = [name for name, role in roles.items() if role == "ID"]
    if not (group or table.stands_for) and (group := repeating_id(raw, id, found, y)):
        table.notes.append(
            f"{quote(group)} repeats, so rows that share a value stay together in validation. "
            "--group chooses another column."
        )
    id = id or choose_id(raw, found) or (group if group not in roles else None)
    encoding = Encoding(tuple(columns), label, id, tuple(reading.missing))
    encoding.check_names()
    data = encode_table(table, encoding, {}, WAY_OUT, learn=True)
    name = Path(source).name if isinstance(source, str | os.PathLike) else "data frame"
    return TrainingSet(
        data.values,
        y,
        row_names(raw, id).to_numpy(),
        id or "row",
        table.rows.to_numpy(),
        data.encoding,
        [*table.notes, *doubts(encoding, data.values, y), *table.style.notes(encoding.names)],
        "standard input" if name == "-" else name,
        groups=read_groups(raw.cells[group]) if group else None,
        weights=None if weights is None else weights.filter(known).to_numpy(),
        group_name=group,
        weight_name=weight,
        n_unlabelled=len(known) - len(y),
        n_weightless=n_rows - len(known),
        texts=table.cells[encoding.names].select(pl.col(pl.String)),
    )
