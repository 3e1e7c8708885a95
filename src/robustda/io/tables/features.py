"""From a table's columns to a classifier's features: chosen once, then always read the same way."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from robustda.errors import InputError
from robustda.io.tables.layout import unnamed
from robustda.io.tables.roles import WHY_LEFT_OUT, Role
from robustda.io.tables.table import Table
from robustda.io.text import as_text, listing, tidy
from robustda.preprocessing.encoder import check_categories
from robustda.preprocessing.encoding import Column, Encoded, Encoding, Unseen, refuse_shared
from robustda.preprocessing.spelling import categories_of

WAY_OUT = ", leave the column out with --drop {0} or --id {0}, or give --categorical {0}"


def choose_columns(table: Table, roles: dict[str, Role], match_case: bool | None) -> list[Column]:
    """The features, with a note on the columns that are not."""
    columns = []
    for name, role in roles.items():
        labels = tuple(table.value_labels.get(name, {}).items())
        if role == "number":
            columns.append(Column(name, value_labels=labels))
        elif role == "category":
            check_categories(name, as_text(table.cells[name]).drop_nulls().n_unique())
            if len(categories := categories_of(table.tally(name), match_case)) > 1:
                columns.append(Column(name, tuple(categories), value_labels=labels))
            else:
                roles[name] = "constant"
    for role, why in WHY_LEFT_OUT.items():
        if names := [x for x in roles if roles[x] == role and not (role == "empty" and unnamed(x))]:
            hint = " To use a column, list it in --features." * (role not in ("empty", "constant"))
            table.notes.append(f"Left out {listing(names)}: {why}.{hint}")
    if not columns:
        raise InputError(" ".join(["No column is left to classify by.", *table.notes]))
    return columns


def _as_trained(cells: pl.Series, column: Column, own_labels: dict[str, str]) -> pl.Series:
    """A column's cells in the model's terms, whether they are codes or labels, `0,5` or `0.50`."""
    if column.categories is None:
        codes = {label: code for code, label in column.value_labels}
        return cells.replace(codes) if codes and cells.dtype == pl.String else cells
    labels, texts = {**dict(column.value_labels), **own_labels}, as_text(cells)
    by_value = dict(zip(_values(column.categories), column.categories, strict=True))
    by_value.pop(None, None)
    if not (labels or by_value):
        return texts
    spellings, found = {}, texts.drop_nulls().unique().to_list()
    for text, value in zip(found, _values(found), strict=True):
        label = tidy(labels.get(text, text))
        known = [x for x in (label, text, by_value.get(value)) if x in column.categories]
        spellings[text] = known[0] if known else label
    return texts.replace(spellings)


def _values(texts: Sequence[str]) -> list[float | None]:
    """The numbers that texts stand for, except for codes such as 01."""
    plain = pl.Series(texts, dtype=pl.String).str.replace(",", ".").str.replace("^0[0-9]", "x")
    return plain.cast(pl.Float64, strict=False).to_list()


def encode_table(
    table: Table, encoding: Encoding, unseen: Unseen, way_out: str = "", learn: bool = False
) -> Encoded:
    """A table's features. With `learn`, the encoding gains what new rows will be read by."""
    names = table.find(encoding.names)
    refuse_shared(names)
    columns = dict(zip(names, encoding.columns, strict=True))
    cells = {
        name: _as_trained(table.cells[name], column, table.value_labels.get(name, {}))
        for name, column in columns.items()
    }
    numeric = [(cells[name], x) for name, x in columns.items() if x.categories is None]
    for values, column in table.numbers(numeric, way_out, learn):
        cells[values.name], columns[values.name] = values, column
    if learn:
        encoding = replace(encoding, columns=tuple(columns.values()))
    features: list[pl.Series] = []
    for name, column in columns.items():
        if column.categories is None:
            features.append(cells[name])
        else:
            texts = cells[name].drop_nulls().unique()
            indicators = column.indicators(texts.to_list(), unseen.setdefault(name, set()))
            codes = cells[name].cast(pl.Enum(texts)).to_physical()
            features += [pl.Series(indicator).gather(codes) for indicator in indicators.T]
    frame = pl.DataFrame([values.alias(str(at)) for at, values in enumerate(features)])
    return Encoded(frame.to_numpy(order="c", writable=True), encoding)
