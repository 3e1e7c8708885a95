"""What each column is: a measurement, a category, or something that must not be a feature."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from robustda._types import Array
from robustda.io.tables.layout import unnamed
from robustda.io.tables.table import Table
from robustda.io.text import MISSING_TEXT, as_text, listing, tally
from robustda.preprocessing.encoder import FEW_CATEGORIES, are_few
from robustda.preprocessing.encoding import Encoding
from robustda.preprocessing.numbers import Readings
from robustda.preprocessing.spelling import categories_of

Role = str  # "number", "category", or a key of WHY_LEFT_OUT
WHY_LEFT_OUT = {
    "ID": "an ID or row number",
    "date": "dates or times",
    "code": "codes with leading zeros",
    "text": "text with many values",
    "sparse": "mostly empty",
    "other": "a type that is neither numbers nor text",
    "constant": "only one value",
    "undetected": "no value above the limit of detection",
    "empty": "no values",
    "unlabelled": "values only in rows without a label",
    "weight": "the file's own case weight",
    "stray": "a few cells with no header",
}

_SUBJECT = "subject|subj|participant|patient|respondent|individual"
_THING = "sample|specimen|case|record|row|obs|observation|serial|accession|animal|item|student"
_ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|({_SUBJECT}|{_THING}) ?(id|no|nr|num|number|code|#)"
    r"|row ?names?|seqn|mrn|usubjid"
)
_MAYBE_ID_NAME = re.compile(rf"{_SUBJECT}|{_THING}|no|nr|num|number|#|index|idx|key|code|name")
_MEASURE_NAME = re.compile(
    r"(.* )?(weight|mass|length|height|width|depth|size|area|volume|age|dose|income|price|grams?"
    r"|temp(erature)?)( .*)?|.* ([kmµu]?g|[kcmµun]?m|m?l|lbs?|oz|ppm|years|days)"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|dob|datum|fecha)( .*)?")
_SERIAL_DAYS = 36_526, 51_136  # the years 2000 to 2039, as a spreadsheet numbers their days
_GAP_CODES = (-9999, -999, -99, 999, 9999)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^((\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([ T].*)?|\d\d?:\d\d(:\d\d.*)?"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})$"
)


def _words(name: str) -> str:
    """'PatientID' and 'patient_id' both as 'patient id'."""
    spaced = re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def named_like_id(name: str) -> bool:
    """Whether a column's name alone suggests an ID, so that its text is worth keeping."""
    words = _words(name)
    return bool(_ID_NAME.fullmatch(words) or _MAYBE_ID_NAME.fullmatch(words))


def choose_id(table: Table, names: Sequence[str]) -> str | None:
    """Of the columns that could name the rows, the one that a person would."""

    def merit(name: str) -> tuple[bool, ...]:
        full, sure = not table.cells[name].has_nulls(), bool(_ID_NAME.fullmatch(_words(name)))
        return not unnamed(name) and full, full, sure, named_like_id(name)

    return max(names, key=merit, default=None)


def is_numeric(table: Table, name: str) -> bool:
    """Whether a column is meant to hold numbers, so that a word in it is a fault."""
    cells = table.cells[name]
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    if not cells.str.contains(r"^\P{L}*\d").any():
        return False
    readings = table.readings(cells)
    numbers, words = cells.filter(readings.either.is_not_null()), cells.gather(readings.words)
    if not len(words):
        return len(numbers) > 0 and not readings.are_bands
    units = words.str.extract(r"^[<>≤≥~]? ?[-+]?[0-9]+(?:[.,][0-9]+)?( ?[\p{L}°/²³]{0,8})$")
    if words.n_unique() > 10 and units.n_unique() == 1 and not units.has_nulls():
        return True  # measurements with their unit
    if words.n_unique() > max(20, len(cells) / 10) or readings.are_bands:
        return False
    return len(numbers) >= len(words) or numbers.n_unique() > 4 * words.n_unique()


def has_leading_zeros(cells: pl.Series) -> bool:
    """Whether a column holds codes such as 007, which are not quantities."""
    if cells.dtype != pl.String or not cells.str.contains("^0[0-9]+$").any():
        return False
    return not cells.str.contains("[0-9][.,]").any()


def within_classes(cells: pl.Series, y: np.ndarray | None) -> bool:
    """Whether each value occurs in one class only."""
    pairs = pl.DataFrame({"value": cells, "class": y}).drop_nulls()
    return y is not None and pairs.n_unique() == pairs["value"].n_unique()


def _counts_rows(cells: pl.Series, values: Array, y: np.ndarray | None) -> bool:
    """Whether whole numbers number the rows. A sorted measurement has ties or uneven gaps."""
    steps = np.diff(values)
    if len(steps) < 9:
        return False
    if steps[0] and (steps == steps[0]).all():
        return True
    if max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.8:  # perhaps anew in each class
        return len(np.unique(values[:100])) > 12
    if np.isin(steps, (0, 1)).all() and steps.sum() >= 10 and within_classes(cells, y):
        # One number for each subject's rows.
        return values[0] in (0, 1) or np.ptp(np.diff(np.flatnonzero(steps))) == 0
    if len(np.unique(values[:2000])) < len(values[:2000]):
        return False
    # Close values with no ties are serial numbers: measurements that dense would have had some.
    gaps = np.diff(np.sort(values))
    return bool(gaps.all() and (1 / gaps).sum() >= 18)


def _numeric_role(cells: pl.Series, values: pl.Series, y: np.ndarray | None) -> Role:
    words = _words(cells.name)
    first = values.head(100).cast(pl.Float64).to_numpy()
    if _DATE_NAME.fullmatch(words) and (first > 10_000).any():
        return "date"
    if (first % 1 > 0).any():
        return "number"
    known = values.cast(pl.Float64).drop_nulls().drop_nans().to_numpy()
    if not len(known):
        return "number" if cells.dtype == pl.String else "empty"
    if (known != np.floor(known)).any() or np.isinf(known).any():
        return "number"
    maybe_id = _MAYBE_ID_NAME.fullmatch(words) and cells.name != "NO"  # nitric oxide
    if (
        _ID_NAME.fullmatch(words)
        or (re.fullmatch(_SUBJECT, words) and len(np.unique(known)) > 2)
        or (maybe_id and len(np.unique(known)) > 0.95 * len(known))
        or (unnamed(cells.name) and not cells.name.startswith("column"))
        or (not _MEASURE_NAME.fullmatch(words) and _counts_rows(cells, known, y))
    ):
        return "ID"
    return "number"


def _text_role(cells: pl.Series, y: np.ndarray | None) -> Role:
    texts = as_text(cells).drop_nulls()
    texts = texts.filter(~texts.is_in(list(MISSING_TEXT)))
    if not len(texts):
        return "empty"
    first, words = texts.head(1000), _words(cells.name)
    if 2 * first.str.contains(_DATE).sum() > len(first):
        return "date"
    distinct = texts.n_unique()
    if _ID_NAME.fullmatch(words) or (unnamed(cells.name) and distinct == len(cells)):
        return "ID"
    if re.fullmatch(_SUBJECT, words) and distinct > 5:
        return "ID"
    short = (first.str.count_matches(" ") <= 2).all()
    # Codes such as S07, each with a few rows of one class, are specimens measured repeatedly.
    coded = short and max(10, len(texts) / 20) < distinct and first.str.contains(r"\d").all()
    if coded and 2 * len(texts) > len(cells) and within_classes(cells, y):
        return "ID"
    if distinct <= 4 * FEW_CATEGORIES:
        categories = len(categories_of(tally(cells)))
        if categories == 1:
            return "constant"
        if are_few(categories, len(texts)) and categories < len(texts):
            return "category"
    if 2 * len(texts) < len(cells):
        return "sparse"
    return "ID" if short and distinct == len(cells) else "text"


def _is_catalogue(cells: pl.Series, readings: Readings) -> bool:
    """Whether a column with an ID's name mixes whole numbers with codes such as AB-42 or 1.2.3."""
    words = cells.gather(readings.words)
    return (
        len(words) > 0
        and named_like_id(cells.name)
        and words.str.contains(r"\d").all()
        and 2 * (readings.either % 1 > 0).sum() < len(cells)
        and cells.n_unique() > 0.9 * cells.count()
    )


def role_of(table: Table, name: str, y: np.ndarray | None = None) -> Role:
    """Judge a column by its name, its cells and, if they are known, the rows' classes."""
    cells = table.cells[name]
    if name in table.declared and not _ID_NAME.fullmatch(_words(name)):
        return table.declared[name]
    if unnamed(name) and len(cells) / 2 < cells.null_count() < len(cells):
        return "stray"
    if name == "column1" and not unnamed(table.cells.columns[:2][-1]) and cells.is_unique().all():
        return "ID"  # R's row names, or pandas' index
    if cells.dtype.is_temporal():
        return "date"
    if cells.dtype.is_numeric():
        return _numeric_role(cells, cells, y)
    if not is_numeric(table, name):
        return _text_role(cells, y)
    readings = table.readings(cells)
    if _is_catalogue(cells, readings):
        return "ID"
    if 0 < len(readings.below) == readings.either.count() + len(readings.undetected):
        return "undetected"
    role = _numeric_role(cells, readings.either, y)
    if role == "number" and has_leading_zeros(cells):
        role = _text_role(cells, y)
        return role if role in ("category", "ID") and cells.is_duplicated().any() else "code"
    return role


def doubts(encoding: Encoding, X: Array, y: np.ndarray) -> list[str]:
    """Notes on features that may not be what they seem, judged on about a thousand rows."""
    step, owners = 1 + len(y) // 1000, np.array(encoding.owners)
    X, (_, first, codes) = X[::step], np.unique(y[::step], return_index=True, return_inverse=True)
    fixed = (X[first[codes]] == X).all(axis=0) & (X[0] != X).any(axis=0)
    steps, whole = np.diff(X, axis=0), (X.round() == X).all(axis=0)
    ordered = whole & ((steps > 0).all(axis=0) | (steps < 0).all(axis=0))
    days = whole & (_SERIAL_DAYS[0] <= X).all(axis=0) & (_SERIAL_DAYS[1] > X).all(axis=0)
    notes = []
    if len(X) >= 5 * len(first) and (copies := sorted({*owners[fixed]} - {*owners[~fixed]})):
        notes.append(
            f"{listing(copies)} never varies within a class. If that is the label in another form, "
            "leave it out with --drop."
        )
    if len(X) >= 10 and ordered.any():
        notes.append(
            f"The rows are in order of {listing(owners[ordered])}, which is used as a measurement. "
            "If it is an ID, give --id."
        )
    if days.any():
        notes.append(f"If {listing(owners[days])} holds a spreadsheet's dates, give --drop.")
    for code in _GAP_CODES:
        # A code recurs, and is at least twice as far from zero as any other value.
        recurs = np.equal(X, code).sum(axis=0) > 1
        apart = ~((abs(X[:, recurs]) > abs(code) / 2) & (X[:, recurs] != code)).any(axis=0)
        if names := owners[recurs][apart].tolist():
            notes.append(f"If {code} marks a gap in {listing(names)}, give --missing {code}.")
    return notes
