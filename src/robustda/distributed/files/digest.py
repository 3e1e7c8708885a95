"""A small table that stands for a large one, so that the usual reader can judge its columns.

It has the first rows of every run and, of each column with few values, a row with each value and
how often that value occurs in all. A class or category that turns up once, and late, is in it.
"""

import copy
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import polars as pl

from robustda.distributed.tasks import Workers, task
from robustda.errors import InputError
from robustda.io import limits
from robustda.io.tables.roles import is_numeric
from robustda.io.tables.table import Table, join
from robustda.io.text import as_text, tally
from robustda.preprocessing.numbers import NumberStyle

CELLS, FEWEST_ROWS = 2_000_000, 5_000
_MOST_VALUES = 2 * limits.CLASSES  # the reader refuses labels and categories with more


@dataclass(frozen=True)
class Run:
    """Rows that any worker can read by itself. `place` starts a message about them."""

    load: Callable[[], Table]
    size: int
    style: NumberStyle
    missing: Sequence[str]
    place: str = ""

    def read(self) -> Table:
        """The rows, with their own copy of what is known of the decimal mark."""
        return replace(self.load(), style=copy.deepcopy(self.style)).without_codes(self.missing)


@dataclass(frozen=True)
class _Digest:
    table: Table
    leading: pl.Series  # the rows that stay, whatever their values
    tallies: dict[str, Counter[str]]  # cut short once they show that there are too many values
    at_limits: Counter[tuple[str, str]]


def digest(runs: list[Run], keep_text: Callable[[str], bool], workers: Workers) -> Table:
    """Read every run once."""
    if not (size := sum(run.size for run in runs)):
        raise InputError("The table has a header but no rows.")
    parts = [task(partial(_of_run, run, size, keep_text)) for run in runs if run.size]
    whole = workers.merge(parts, _merge)
    tallies = {name: dict(x) for name, x in whole.tallies.items() if len(x) <= _MOST_VALUES}
    style = replace(runs[0].style, at_limits=whole.at_limits)
    return replace(whole.table, style=style, stands_for=size, tallies=tallies)


def _of_run(run: Run, size: int, keep_text: Callable[[str], bool]) -> _Digest:
    table, tallies, at_limits = run.read(), {}, Counter[tuple[str, str]]()
    share = max(CELLS / table.cells.width, FEWEST_ROWS) / size
    leading = list(range(min(math.ceil(share * run.size), run.size)))
    for cells in table.cells:
        if keep_text(cells.name) or not cells.dtype.is_numeric():
            head = cells.head(2 * _MOST_VALUES)
            tallies[cells.name] = Counter(tally(head if len(tally(head)) > _MOST_VALUES else cells))
        if is_numeric(table, cells.name):
            readings = [cells]
            if cells.dtype == pl.String:
                at_limits += table.readings(cells).at_limits()
                readings = list(table.readings(cells).values.values())  # under each decimal mark
            # The first rows may all be empty or whole, and the model keeps each column's range.
            for reading in readings:
                values = reading.cast(pl.Float64)
                values = values.set(~values.is_finite(), None)
                places = values.arg_min(), values.arg_max(), (values % 1 > 0).arg_max()
                leading += [at or 0 for at in places]
    return _merge([_Digest(table, table.rows.gather(leading), tallies, at_limits)])


def _merge(parts: list[_Digest]) -> _Digest:
    table, leading = join([x.table for x in parts]), pl.concat([x.leading for x in parts])
    keep, tallies = table.rows.is_in(leading.implode()), {}
    for name in {name for part in parts for name in part.tallies}:
        counts = sum((x.tallies.get(name, Counter()) for x in parts), Counter[str]())
        tallies[name] = Counter(dict(islice(counts.items(), _MOST_VALUES + 1)))
        keep.scatter(as_text(table.cells[name]).arg_unique()[: _MOST_VALUES + 2], True)
    return _Digest(
        table.filter(keep), leading, tallies, sum((x.at_limits for x in parts), Counter())
    )
