"""Numbers as people write them: either decimal mark, grouped digits, signs of units, and limits."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import polars as pl

from robustda._text import count, listing
from robustda.preprocessing.encoding import Column

MARKS = {".": ",", ",": "."}  # each decimal mark, and the thousands separator that goes with it
AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
MISSING_NUMBER = (  # programs write None; a person who types "none" may mean zero
    r"(?i)^(|[.?]|[-–—]+|<?n[/.]?a\.?>?|[-+]?nan|null|(?-i:None|NONE)|missing|\\N|\.[a-z]"
    r"|#(n/a|nv|div/0!|value!|ref!|name\?|num!|null!))$"
)
UNDETECTED = (  # below a limit that the cell doesn't state
    r"(?i)^([<≤] ?[a-z.]*[ldqg]\.?|<|b\.? ?d\.?(l\.?)?|n\.? ?d\.?|b?lo[dq]|blq|bql"
    r"|(not |non-?|un)detect(ed|able)?|below (lo[dq]|(the )?(limit of )?detection( limit)?))$"
)
_OR_MISSING = "{fix}. If it marks a missing value, give --missing {cell}"
_LIMIT_RULES = {
    "<": "below a limit of detection as half the limit, or half the least training value where "
    "none is stated. If a code means 'not determined', list it in --missing",
    ">": "above a limit as that limit",
}
# Shares seldom reach twice the whole, or twice the largest that was seen.
_LARGEST_SHARE = 2
_CURRENCY = "[$€£¥]"
_ODD_FORMS = "０１２３４５６７８９．，＋－−–＜≤＞≥\xa0\u202f\u2009'’"
_PLAIN_FORMS = dict(zip(_ODD_FORMS, "0123456789.,+---<<>>     ", strict=True))
_ROUGHLY = rf"([<≤>≥]=? ?)?[-+−–(]?{_CURRENCY}? ?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[-)]?\s?[%$€£¥]?"
# A quick test for finding the header; `Readings` decides what a cell is worth.
looks_numeric = re.compile(_ROUGHLY).fullmatch


def _finite(text: pl.Expr) -> pl.Expr:
    value = text.cast(pl.Float64, strict=False)
    return pl.when(value.is_finite()).then(value)


def _plain_value(cell: pl.Expr, mark: str) -> pl.Expr:
    """The value of a cell that has only digits and one mark, as nearly all do."""
    other = MARKS[mark]
    return _finite(
        pl.when(~cell.str.contains(other, literal=True))
        .then(cell.str.replace(mark, ".", literal=True))
        .when(cell.str.contains(AMBIGUOUS))
        .then(cell.str.replace(other, "", literal=True))
    )


def _dressed_value(cell: pl.Expr, mark: str) -> pl.Expr:
    """The value of a cell with grouped digits (Indian too) or signs. `<5` gives its limit, 5."""
    bare = (
        cell.str.replace_many(_PLAIN_FORMS)
        .str.replace(r"^<=? ?([0-9.,$€£¥])|^>=? ?", "${1}")
        .str.replace(rf" ?%$|{_CURRENCY} ?| {_CURRENCY}$", "")
        .str.replace(r"^\((.*)\)$|^([^-]+)-$", "-${1}${2}")
    )
    lakhs = "(,[0-9]{2})*" if mark == "." else ""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}({lakhs}([{MARKS[mark]}][0-9]{{3}})+|( [0-9]{{3}})+)"
    form = rf"^[-+]?(({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"
    plain = bare.str.replace_many([MARKS[mark], " ", mark], ["", "", "."])
    unit = pl.when(cell.str.ends_with("%")).then(100).otherwise(1)
    return _finite(pl.when(bare.str.contains(form)).then(plain)) / unit


class Readings:
    """A text column's cells as numbers. `stored` has a workbook's, which need no reading.

    Attributes
    ----------
    values : for each decimal mark, the cells' values under it, or null
    either : the value under whichever mark gives one
    dressed, words, undetected, below, above : the positions of the cells that are not plain
        numbers; and of those among them that are no number, or are like `b.d.`, `<5` and `>5`
    """

    def __init__(self, cells: pl.Series, stored: pl.Series | None = None) -> None:
        cell, marked = pl.col("cell"), cells.str.contains_any(list(MARKS)).any()
        frame = pl.DataFrame({"cell": cells, "stored": stored}, {"cell": str, "stored": float})
        known = pl.when(cell.is_not_null()).then("stored")
        plain = {
            m: pl.coalesce(known, _plain_value(cell, m) if marked else _finite(cell)) for m in MARKS
        }
        self.cells, self.values = cells, frame.lazy().select(**plain).collect().to_dict()
        self.either = self.values["."].fill_null(self.values[","])
        at = (self.either.is_null() & cells.is_not_null()).arg_true()
        self.dressed = at = at.filter(~cells.gather(at).str.contains(MISSING_NUMBER))
        self.words = self.undetected = self.below = self.above = at
        if len(at):
            rest = frame[at].lazy().select(**{m: _dressed_value(cell, m) for m in MARKS}).collect()
            self.values = {mark: self.values[mark].scatter(at, rest[mark]) for mark in MARKS}
            self.either = self.values["."].fill_null(self.values[","])
            texts, unread = cells.gather(at), self.either.gather(at).is_null()
            undetected = texts.str.contains(UNDETECTED)
            self.words, self.undetected = at.filter(unread & ~undetected), at.filter(undetected)
            self.below = at.filter(undetected | (~unread & texts.str.contains("^[<≤＜]")))
            self.above = at.filter(~unread & texts.str.contains("^[>≥＞]"))
        self.votes = {  # how many cells can be read under each mark only
            mark: self.values[other].null_count() - self.either.null_count()
            for mark, other in MARKS.items()
        }

    @property
    def are_bands(self) -> bool:
        """Whether the only numbers are ends of bands, as in `<18`, `18-65` and `>65`.

        Cells that are all below some limit, as `<0.05` and `b.d.` are, hold a measurement.
        """
        if self.either.count() > len(self.below) + len(self.above) - len(self.undetected):
            return False
        limits = len(self.undetected) or (self.either < 1).any()
        return bool(len(self.above) or len(self.words) or not limits)

    def at_limits(self) -> Counter[tuple[str, str]]:
        """How many cells are beyond a limit, by side and column."""
        name = self.cells.name
        return +Counter({("<", name): len(self.below), (">", name): len(self.above)})


class BadCell(Exception):
    """A cell's position, and its fault. In that, `{fix}` and `{cell}` are filled in."""


@dataclass
class NumberStyle:
    """How one file writes numbers, as far as the user or the cells read so far have shown it."""

    given: str | None = None  # the user's decimal mark, which settles every column
    separator: str | None = None  # a text file's; semicolons go with decimal commas
    seen: set[str] = field(default_factory=set)  # the marks that numeric columns have shown
    parsed: str = "."  # the mark of any columns that the CSV parser has read as numbers
    at_limits: Counter[tuple[str, str]] = field(default_factory=Counter)

    def _mark(self, readings: Readings, limit: float | None) -> str:
        votes, cells, values = readings.votes, readings.cells, readings.values
        if self.given or any(votes.values()):
            return self.given or max(votes, key=votes.__getitem__)
        if len(self.seen) == 1:
            return next(iter(self.seen))
        if not len(unclear := (values["."] != values[","]).arg_true()):
            return "."
        commas = cells.gather(unclear).str.contains(",", literal=True).any()
        # 1.234 may mean thousands if 987 stands beside it, or if no training value was that small.
        small = 10 * abs(values["."][unclear[0]]) < (limit or 0)
        mixed = self.separator != "," and (small or cells.str.contains(r"^-?[0-9]{2,3}$").any())
        if not (commas or mixed or self.seen or self.separator == ";"):
            return "."
        point, comma = (f"{values[mark][unclear[0]]:g}" for mark in MARKS)
        choice = f"Give --decimal point for {point}, or --decimal comma for {comma}"
        raise BadCell(unclear[0], f"could be {point} or {comma}. {choice}")

    def read(self, readings: Readings, column: Column, learn: bool) -> tuple[pl.Series, Column]:
        """The numbers, and the column with its currency. With `learn`, the cells set the limit."""
        if len(readings.words):
            raise BadCell(readings.words[0], f"is not a number. {_OR_MISSING}")
        values = readings.values[mark := self._mark(readings, column.detection_limit)]
        if readings.votes[MARKS[mark]]:
            at = (readings.either.is_not_null() & values.is_null()).arg_max()
            raise BadCell(at, f"does not have the column's decimal mark, {mark!r}. {{fix}}")
        percent = readings.cells.gather(readings.dressed).str.ends_with("%").any()
        column = learnt(column, values, percent) if learn else column
        if len(readings.dressed):
            column = replace(column, currency=_one_unit(readings.cells, values, column.currency))
            values = _halve_limits(readings, values.clone(), column.detection_limit)
        check_percent(values, column, percent)
        return values.alias(readings.cells.name), column

    def notes(self, names: Collection[str]) -> list[str]:
        """How many cells of these columns lay beyond a limit."""
        return [
            f"In {listing(found)}, read "
            f"{count(sum(self.at_limits[side, x] for x in found), 'value')} {rule}."
            for side, rule in _LIMIT_RULES.items()
            if (found := [x for x in names if self.at_limits[side, x]])
        ]


def learnt(column: Column, values: pl.Series, percent: bool = False) -> Column:
    """With what the training values say about new ones."""
    least, most = values.min(), values.max()
    if not (isinstance(least, float) and isinstance(most, float)):
        return column
    return replace(column.spanning(least, most), percent=percent)


def check_percent(values: pl.Series, column: Column, percent: bool = False) -> None:
    """Refuse 20 for a column that was trained on 20%, and the reverse. 0.2 goes with either."""
    if percent == column.percent or column.largest is None:
        return
    sizes = values.abs()
    if percent and column.largest > _LARGEST_SHARE:
        fault = f"has a % sign, but the training values had none, and reach {column.largest:g}"
        raise BadCell(sizes.arg_max(), f"{fault}. Write the column as it was in training")
    too_large = (sizes > _LARGEST_SHARE * column.largest).fill_null(False)
    if not percent and 2 * too_large.sum() > (sizes > 0).sum():
        fault = "has no % sign, but the training values had one"
        raise BadCell(too_large.arg_max(), f"{fault}. Add the signs, or divide the column by 100")


def _one_unit(cells: pl.Series, values: pl.Series, currency: str | None) -> str | None:
    """The column's currency. Refuses a mix of currencies, or of percentages and plain numbers."""
    signs = cells.str.extract(f"({_CURRENCY})")
    currency = currency or next(iter(signs.drop_nulls()), None)
    if currency and (other := signs != currency).any():
        raise BadCell(other.arg_true()[0], f"is not in the column's currency, {currency}. {{fix}}")
    percent = cells.str.ends_with("%")
    if percent.any() and (bare := ~percent & (values != 0)).any():
        odd, sign = (percent, "a") if bare.sum() > percent.sum() else (bare, "no")
        raise BadCell(odd.arg_true()[0], f"has {sign} % sign, unlike the other cells. {{fix}}")
    return currency


def _halve_limits(readings: Readings, values: pl.Series, limit: float | None) -> pl.Series:
    if len(at := readings.undetected) and limit is None:
        fault = "needs a limit of detection, as in <0.05, since the training values suggest none"
        raise BadCell(at[0], f"{fault}. {_OR_MISSING}")
    values.scatter(at, limit)
    return values.scatter(readings.below, values.gather(readings.below) / 2)
