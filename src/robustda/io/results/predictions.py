"""Apply a model to a table, a run of rows at a time."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from robustda._types import Array, Mask
from robustda.diagnostics.explanation import Explanation
from robustda.diagnostics.rows import Assessment
from robustda.errors import InputError
from robustda.io.tables.features import encode_table
from robustda.io.tables.options import ReadOptions, as_names
from robustda.io.tables.reading import make_request, resolve_names
from robustda.io.tables.roles import choose_id, named_like_id, role_of
from robustda.io.tables.sources import Source, scan
from robustda.io.tables.subjects import row_names
from robustda.io.tables.table import Table
from robustda.io.text import count, find_names, fold, listing, quote
from robustda.preprocessing.encoding import Encoded, Encoding, Unseen, unseen_notes

NONE_OF_THESE = "none of these"
_CELLS = 2_000_000  # features and probabilities that are worked on at once
_MOST_NAMED = 5  # wild cells, in a row's entry and in the note


def _by_position(table: Table, model: Any, features: Sequence[str], id: str | None) -> Encoding:
    """The columns for a model that has no names: those given, or all that are features."""
    columns, names = model.features_.encoding.columns, resolve_names(features, table)
    if not names:
        kinds = {"number"} if model.features_.encoding.is_numeric else {"number", "category"}
        names = [x for x in table.cells.columns if x != id and role_of(table, x) in kinds]
        table.notes.append(f"The model has no column names, so it takes {listing(names)} in order.")
    if len(names) != len(columns):
        raise InputError(
            f"The model was fitted on {count(len(columns), 'column')} without names, but got "
            f"{len(names)}: {listing(names)}. List them in the model's order with --features."
        )
    used = np.unique(model.features_.positions)
    return Encoding(tuple(replace(columns[at], name=names[at]) for at in used))


def _find_id(table: Table, encoding: Encoding, trained_on: Encoding) -> str | None:
    taken = {*map(fold, [*table.find(encoding.names), encoding.label or ""])}
    spare = [name for name in table.cells.columns if fold(name) not in taken]
    if same := [name for name in spare if fold(name) == fold(encoding.id or "")]:
        return choose_id(table, same)
    features = {fold(x.name) for x in trained_on.columns if x.feature_names}
    roles = {name: role_of(table, name) for name in spare if fold(name) not in features}
    # One row can't show that its code is an ID, so the column's name has to.
    alone = [x for x in roles if len(table.cells) == 1 and named_like_id(x)]
    ids = [x for x in roles if roles[x] == "ID" or (x in alone and roles[x] == "constant")]
    return choose_id(table, ids)


def _ids(table: Table, id: str | None) -> pl.Series:
    """Whole numbers stay so if the file, and not its reader, gave them that type."""
    if id and table.cells[id].dtype.is_integer() and table.style.separator is None:
        return table.cells[id]
    return row_names(table, id)


def _wild_names(wild: Mask, owners: pl.Series) -> pl.Series:
    """The names of each row's first wild cells, or null where it has none."""
    rows, cells = np.nonzero(wild)
    by_row = pl.DataFrame({"row": rows, "name": owners.gather(cells)}).group_by("row")
    found = by_row.agg(pl.col("name").head(_MOST_NAMED).str.join("; "))
    names = pl.repeat(None, len(wild), dtype=pl.String, eager=True).alias("wild_cells")
    return names.scatter(found["row"], found["name"])


@dataclass
class _Remarks:
    """What the rows so far have held that a user should hear of."""

    encoding: Encoding
    unseen: Unseen
    observed: Mask
    wild: list[str]
    rows: int = 0
    blank_rows: int = 0
    wild_cells: int = 0

    def add(self, X: Array, wild: Mask, rows: pl.Series) -> None:
        present = ~np.isnan(X)
        self.observed |= present.any(axis=0)
        self.rows += len(X)
        self.blank_rows += int(np.sum(~present.any(axis=1)))
        self.wild_cells += int(wild.sum())
        for row, at in np.argwhere(wild)[: _MOST_NAMED - len(self.wild)].tolist():
            self.wild.append(f"row {rows[row]}, {quote(self.encoding.owners[at])} = {X[row, at]:g}")

    def notes(self, ignores_wild: bool) -> list[str]:
        notes, seen = (
            unseen_notes(self.unseen),
            dict(zip(self.encoding.owners, self.observed, strict=True)),
        )
        if empty := [name for name in seen if not seen[name]]:
            notes.append(f"No row has a value for {listing(empty)}; the other columns decide.")
        if self.blank_rows:
            notes.append(
                f"{count(self.blank_rows, 'row')} had no values, so only the priors decided."
            )
        if self.wild:
            fate = "counted as missing" if ignores_wild else "used as given by this method"
            more = "; and more, in the column wild_cells" * (self.wild_cells > len(self.wild))
            cells = count(self.wild_cells, "wild cell")
            notes.append(
                f"{cells}, unlike any class's values, {fate}: {'; '.join(self.wild)}{more}."
            )
        return notes


def _answers(rows: Assessment, none_of_these: bool) -> list[pl.Series]:
    model, predicted = rows.model, rows.model.classes_[rows.predicted]
    labels = predicted.tolist() if predicted.dtype == object else predicted
    answers, outlier = (
        pl.Series("predicted", labels, strict=False),
        pl.Series("outlier", rows.outlier),
    )

    def by_class(prefix: str, values: Array) -> list[pl.Series]:
        pairs = zip(model.classes_, values.T, strict=True)
        return [pl.Series(f"{prefix}_{label}", x, nan_to_null=True) for label, x in pairs]

    return [
        answers.cast(pl.String).set(outlier, NONE_OF_THESE) if none_of_these else answers,
        *by_class("probability", rows.posteriors),
        outlier,
        *by_class("typicality", rows.typicality),
    ]


def stream_predictions(
    model: Any,
    source: Source,
    notes: list[str],
    *,
    id: str | None = None,
    features: Sequence[str] = (),
    none_of_these: bool = False,
    reasons: bool = False,
    **options: Any,
) -> Iterator[pl.DataFrame]:
    """`predict_table` in bounded memory. `notes` is filled once the last rows are out."""
    check_is_fitted(model)
    encoding = used = model.features_.used
    if used.named and (features := as_names(features)):
        raise InputError("--features is for a model without column names, and this one has them.")
    wanted = (
        used.names if used.named else [x for entry in as_names(features) for x in entry.split(",")]
    )
    text = [id, used.id, *(x.name for x in used.columns if x.categories)]
    request = make_request(ReadOptions(**options), wanted, text)
    missing = request.options.missing = [*request.options.missing, *used.missing]
    tables = scan(source, replace(request, keep_codes=True))
    first = next(tables)
    id = id and find_names([id], first.cells.columns)[0]
    if not used.named:
        encoding = _by_position(first.without_codes(missing), model, as_names(features), id)
    id = id or _find_id(first, encoding, model.features_.encoding)

    owners = pl.Series(encoding.owners)
    remarks = _Remarks(encoding, {}, np.zeros(len(owners), bool), [])
    step = max(1, _CELLS // (len(owners) + 2 * len(model.classes_)))
    for table in chain([first], tables):
        X, ids = (
            encode_table(table.without_codes(missing), encoding, remarks.unseen).values,
            _ids(table, id),
        )
        for part in (slice(at, at + step) for at in range(0, len(X), step)):
            data = Encoded(X[part], used)
            rows, wild = Assessment.of(model, data), model.wild_cells(data)
            remarks.add(data.values, wild, table.rows[part])
            columns = [*_answers(rows, none_of_these), _wild_names(wild, owners)]
            if reasons:
                columns.append(
                    pl.Series("reasons", Explanation.from_rows(rows).reasons(), pl.String)
                )
            clash = ids.name in (cells.name for cells in columns)
            yield pl.DataFrame([ids[part].alias("id" if clash else ids.name), *columns])
    if not remarks.rows:
        raise InputError("The table has a header but no rows.")
    notes += [
        *table.notes,
        *table.style.notes(table.cells.columns),
        *remarks.notes(bool(model.fences_)),
    ]


def predict_table(model: Any, source: Source, **options: Any) -> pl.DataFrame:
    """Classify each row of a file or data frame, as `robustda predict` does.

    Parameters
    ----------
    model : fitted classifier
    source : path, "-", "example:diabetes" or data frame
        Columns are matched by name; their order and any others don't matter.
    **options
        `id`, the column that names the rows; `features`, the columns in order, for a model fitted
        on a bare array; `none_of_these=True`, to give that answer for a row unlike every class;
        `reasons=True`, to name the variables that decided; and those of `read_table`.

    Returns
    -------
    polars.DataFrame
        The ID (or `row`), `predicted`, `probability_CLASS` for each class, `outlier`,
        `typicality_CLASS` (the share of that class's rows that are less typical of it),
        `wild_cells` (the columns with a value that no class could have), and any `reasons`.

    Examples
    --------
    >>> from robustda import RobustLDA
    >>> from robustda.io import read_training
    >>> model = read_training("example:diabetes", "label").fit(RobustLDA("mq"))
    >>> predict_table(model, "example:diabetes").row(0)[:2]
    (2, 'normal')
    """
    notes: list[str] = []
    frame = pl.concat(stream_predictions(model, source, notes, **options))
    for note in notes:
        logging.getLogger("robustda").warning(note)
    return frame
