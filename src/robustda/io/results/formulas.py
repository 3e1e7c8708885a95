"""A linear model as spreadsheet formulas."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from robustda.errors import InputError, choose
from robustda.io.results.linear import Scores
from robustda.io.tables.options import DECIMALS
from robustda.io.text import count, listing, quote
from robustda.preprocessing.cells import read_number
from robustda.preprocessing.encoding import TRUTH, Column
from robustda.preprocessing.spelling import value_key

_LONGEST = 8192  # characters in one of Excel's formulas
_MOST_DIGITS = 15  # that a spreadsheet keeps of a number
_LANGUAGES = {  # a spreadsheet takes only the function names of its own language
    "en": "ABS COUNTA EXACT IF LN LOWER NA SIGN SUBSTITUTE UNICHAR",
    "de": "ABS ANZAHL2 IDENTISCH WENN LN KLEIN NV VORZEICHEN WECHSELN UNIZEICHEN",
    "es": "ABS CONTARA IGUAL SI LN MINUSC NOD SIGNO SUSTITUIR UNICAR",
    "fr": "ABS NBVAL EXACT SI LN MINUSCULE NA SIGNE SUBSTITUE UNICAR",
}


def cells_for(model: Any, cells: Sequence[str] | None = None) -> list[tuple[Column, str]]:
    """Each column that the model uses, with the cell that stands for it."""
    columns = model.features_.used.columns
    cells = [f"{xl_col_to_name(at)}2" for at in range(len(columns))] if cells is None else cells
    if len(cells) != len(columns):
        raise InputError(f"The model needs {count(len(columns), 'cell')}, one for each column.")
    for cell in cells:
        if not re.fullmatch(r"\$?[A-Za-z]{1,3}\$?[0-9]+", cell):
            raise InputError(f"{quote(cell)} is not a cell. Write it as in B2.")
    return list(zip(columns, cells, strict=True))


@dataclass(frozen=True)
class _Spreadsheet:
    """How a spreadsheet writes numbers and text, and the encoding that the formula must pass."""

    mark: str
    encoding: str

    @property
    def comma(self) -> str:
        return ";" if self.mark == "," else ","

    def number(self, value: float, form: str = "+.15G") -> str:
        return format(value, form).replace(".", self.mark)

    def text(self, text: str) -> str:
        def passes(letter: str) -> bool:
            return letter.isprintable() and bool(letter.encode(self.encoding, "ignore"))

        parts = []
        for plain, letters in groupby(text, passes):
            quoted = '"' + "".join(run := list(letters)).replace('"', '""') + '"'
            parts += [quoted] if plain else [f"UNICHAR({ord(letter)})" for letter in run]
        return "&".join(parts)

    def holds(self, cell: str, spelling: str, match_case: bool) -> list[str]:
        """Tests for a cell that `predict` reads as this text. A number's text depends on the
        locale, and so does TRUE's, so those are compared as values."""
        comma, key = self.comma, value_key(spelling, match_case)
        if re.fullmatch(r"-?(0|[1-9]\d{0,14})([.,]\d*[1-9])?", key):
            point = key.replace(",", ".")
            texts = [f'{cell}="{x}"' for x in sorted({point, point.replace(".", ",")})]
            return [f"{cell}={point.replace('.', self.mark)}", *texts]
        bare = f'SUBSTITUTE({cell}{comma}" "{comma}"")'
        if match_case:
            return [f"EXACT({bare}{comma}{self.text(key)})"]
        flag = {"true": [f"{cell}=(1=1)"], "false": [f"{cell}=(1=0)"]}.get(key, [])
        return [*flag, f"LOWER({bare})={self.text(''.join(spelling.lower().split()))}"]

    def indicator(self, cell: str, column: Column, category: str) -> str:
        """1 if the cell holds the category, in any spelling or as its code; else 0."""
        keys = Counter(map(value_key, column.categories or ()))
        spellings = [category, *(code for code, label in column.value_labels if label == category)]
        if set(keys) in ({"yes", "no"}, {"true", "false"}):
            spellings += next(sorted(same) for same in TRUTH if value_key(category) in same)
        match_case = keys[value_key(category)] > 1
        tests = dict.fromkeys(x for text in spellings for x in self.holds(cell, text, match_case))
        either = "+".join(f"({test})" for test in tests)
        return f"({either}>0)" if len(tests) > 1 else either

    def is_known(
        self, cell: str, column: Column, missing: Sequence[str], ends: tuple[float, float]
    ) -> str:
        """1 if `predict` would use the cell; 0 if it would count it as missing."""
        if column.categories is not None:
            return f"({'+'.join(self.indicator(cell, column, x) for x in column.categories)}>0)"
        codes, form = [("<>", read_number(code)) for code in missing], f".{_digits(*ends, 10)}G"
        tests = [
            f"({cell}{sign}{self.number(value, form)})"
            for sign, value in [*zip((">=", "<="), ends, strict=True), *codes]
            if value is not None and math.isfinite(value)
        ]
        return "*".join([f'({cell}<>"")', *tests])


def _digits(start: float, end: float, least: int) -> int:
    """Significant digits for a range's ends: more than `least` if they share their first ones."""
    shared = abs(start) / (end - start) if start < end and math.isfinite(start) else 0
    return min(least + int(math.log10(max(shared, 1))), _MOST_DIGITS)


def _none_empty(cells: Sequence[str]) -> str:
    """A short test that each cell holds something: cells side by side are counted as one range."""
    places = [xl_cell_to_rowcol(cell.upper()) for cell in cells]
    runs = groupby(range(len(cells)), lambda at: (places[at][0], places[at][1] - at))
    ranges = [f"{cells[run[0]]}:{cells[run[-1]]}" for run in (list(ats) for _, ats in runs)]
    return "+".join(f"COUNTA({each})" for each in ranges) + f"={len(cells)}"


def _translated(formula: str, language: str) -> str:
    own = choose(_LANGUAGES, language, "language").split()
    names = dict(zip(_LANGUAGES["en"].split(), own, strict=True))
    return re.sub(r'"[^"]*"|[A-Z]+(?=\()', lambda found: names.get(found[0], found[0]), formula)


def equation(
    model: Any,
    cells: Sequence[str] | None = None,
    decimal: str = ".",
    *,
    language: str = "en",
    encoding: str = "utf-8",
) -> dict[str, str]:
    """Formulas that give a linear model's answers in a spreadsheet, from the columns as typed.

    They give #N/A for a row with a gap, a new category or a wild cell, which needs `predict`.
    Past about 120 features there is room to test only for empty cells.

    Parameters
    ----------
    model : fitted RobustLDA or ProjectionPursuitLDA
    cells : sequence of str, optional
        The cell of each column that the model uses. By default A2, B2 and so on.
    decimal : {".", ","}
        The spreadsheet's decimal mark.
    language : {"en", "de", "es", "fr"}
        That of the spreadsheet's function names.
    encoding : str
        Letters that this encoding lacks are written by their numbers.

    Returns
    -------
    dict
        Each formula under what it computes: the log odds for two classes, and for each pair of
        classes in projection pursuit; otherwise each class's score, of which the highest wins.
        Any costs and fitted cutoffs are part of the constants.

    Examples
    --------
    >>> from robustda import RobustLDA
    >>> equation(RobustLDA("classical").fit([[0], [1], [2], [4], [5], [6]], list("aaabbb")))
    {'log odds of b against a': '=IF((A2<>""),-12+4*A2,NA())'}
    """
    scores, sheet = (
        Scores.of(model),
        _Spreadsheet(choose(DECIMALS, decimal, "decimal mark"), encoding),
    )
    factors: list[str] = []
    for column, cell in cells_for(model, cells):
        if column.categories is None:
            factors.append(model.features_.formula(len(factors), cell, sheet.mark))
        else:
            factors += [sheet.indicator(cell, column, x) for x in column.categories[1:]]
    ranges, missing = _ranges(model), model.features_.used.missing
    used = [(column, cell) for column, cell in cells_for(model, cells) if column.feature_names]
    known = "*".join(
        sheet.is_known(cell, column, missing, ranges.get(column.name, (-math.inf, math.inf)))
        for column, cell in used
    )
    moved = ", weighted by the costs" if model.decision_.shifts is None else ", less the cutoff"
    sums, suffix = {}, moved * bool(scores.premiums.any())
    constants = scores.constants + scores.premiums
    for title, weights, constant in zip(scores.titles, scores.coefficients, constants, strict=True):
        terms = "".join(f"{sheet.number(w)}*{x}" for w, x in zip(weights, factors, strict=True))
        sums[title + suffix] = sheet.number(constant).removeprefix("+") + terms
    for test in known, _none_empty([cell for _, cell in used]):
        formulas = {
            title: _translated(f"=IF({sheet.comma.join([test, score, 'NA()'])})", language)
            for title, score in sums.items()
        }
        if max(map(len, formulas.values())) <= _LONGEST:
            return formulas
    raise InputError(
        f"With {len(factors):,} features, the formula is longer than the {_LONGEST:,} "
        "characters that a spreadsheet takes. Use robustda predict, or fit with --select."
    )


def tests_only_for_gaps(formula: str, language: str) -> bool:
    """Whether a formula of `equation` had no room to test each cell's value."""
    return formula.startswith(_translated("=IF(COUNTA(", language))


def believable_ranges(model: Any) -> dict[str, str]:
    """For each numeric column, the values outside which `predict` counts a cell as missing."""
    return {
        name: " to ".join(f"{end:.{_digits(*ends, 4)}g}" for end in ends)
        for name, ends in _ranges(model).items()
    }


def _ranges(model: Any) -> dict[str, tuple[float, float]]:
    if not model.fences_:
        return {}
    used, (low, high) = model.features_.used, model.fences_.outer
    ends = zip(used.positions, *(model.features_.to_units(x)[0] for x in (low, high)), strict=True)
    transformed = model.features_.transformation
    ranges = {}
    for feature, (at, start, end) in enumerate(ends):
        if used.columns[at].categories is None:
            if transformed and transformed.power[feature] < 0:  # these reverse the order
                start, end = end, start if start > 0 else float("inf")
            ranges[used.columns[at].name] = start, end
    return ranges


def disagreements(model: Any) -> list[str]:
    """The rows for which the formulas give an error, where `predict` gives an answer."""
    used = model.features_.used
    cases = ["an empty cell"]
    if used.missing:
        cases.append(f"a code for a missing value: {listing(used.missing)}")
    if any(column.categories is None for column in used.columns):
        cases.append("text in place of a number: for <0.05, enter half the limit, 0.025")
    if not used.is_numeric:
        cases.append("a new category")
    if model.fences_:
        cases.append("a value outside its column's range, which predict counts as missing")
    return cases
