"""A table's cells as they were typed, with the numbers of the rows that they stand in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import polars as pl

from robustda.errors import InputError
from robustda.io.tables.layout import HEAD_ROWS, find_footer, find_layout, name_columns, unnamed
from robustda.io.tables.options import Request, code_key
from robustda.io.text import as_text, count, find_names, fold, quote, shell_word, strip, tally, tidy
from robustda.preprocessing.encoding import Column
from robustda.preprocessing.numbers import BadCell, NumberStyle, Readings, check_percent, learnt

TRANSPOSE = "If each column of the table is a sample, give --transpose."


@dataclass
class Table:
    """A run of rows. A column is text unless its type is certain; `numbers` reads the rest."""

    cells: pl.DataFrame
    rows: pl.Series
    style: NumberStyle = field(default_factory=NumberStyle)
    notes: list[str] = field(default_factory=list)
    repeats: dict[str, str] = field(default_factory=dict)  # for each repeated name, where it stands
    stored: pl.DataFrame | None = None  # a whole sheet's number cells, with nulls for the rest
    declared: dict[str, str] = field(default_factory=dict)  # roles that the format states
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    # For a sample of a table too large for memory: the whole's size, and its counts of each text.
    stands_for: int | None = None
    tallies: dict[str, dict[str, int]] = field(default_factory=dict)
    _readings: dict[str, Readings] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, frame: pl.DataFrame, first_row: int = 1) -> "Table":
        """Wrap a frame from a format that has names and types of its own."""
        names, repeats = name_columns(frame.columns)
        odd = [t.is_nested() or t.is_extension() or t.is_object() for t in frame.dtypes]
        declared = dict.fromkeys(compress(names, odd), "other")
        frame = pl.DataFrame(dict(zip(names, map(_simplify, frame), strict=True)))
        rows = pl.int_range(first_row, first_row + len(frame), eager=True)
        return cls(strip_cells(frame), rows, repeats=repeats, declared=declared)

    @classmethod
    def of_grid(
        cls,
        grid: pl.DataFrame,
        request: Request,
        style: NumberStyle,
        notes: list[str],
        stored: pl.DataFrame | None = None,
    ) -> "Table":
        """Find the table in a rectangle of stripped text, such as a sheet."""
        if request.options.transpose and len(grid):
            grid, stored = grid.transpose(), None if stored is None else stored.transpose()
        layout = find_layout(head_of(grid), request)
        if request.options.transpose:
            layout.notes.append("The table is transposed, so a row's number is that of its column.")
        grid.columns, repeats = name_columns(layout.names)
        if stored is not None:
            stored.columns = grid.columns
        rows = pl.int_range(layout.start + 1, len(grid) + 1, eager=True)
        table = cls(grid[layout.start :], rows, style, notes + layout.notes, repeats, stored)
        return table.without_filler().without_footer()

    def filter(self, keep: pl.Series) -> "Table":
        """Some of the rows."""
        if keep.all():
            return self
        return replace(self, cells=self.cells.filter(keep), rows=self.rows.filter(keep))

    def without_filler(self) -> "Table":
        """Without blank rows, and without the header again, as in files that were joined."""
        named = self.cells[[x for x in self.cells.columns if not unnamed(x)]]
        header = in_every_column(named, lambda x: x.dtype == pl.String and x.eq_missing(x.name))
        filler = in_every_column(self.cells, pl.Series.is_null)
        return self.filter(~(filler if header.all() else filler | header))

    def without_footer(self) -> "Table":
        """The rows above any totals and footnotes."""
        size, title = find_footer(self.cells, self.rows)
        if not size:
            return self
        self.notes.append(
            f"Skipped {count(size, 'row')} below the table, from row {self.rows[-size]}: "
            f"{quote(title)}."
        )
        return replace(self, cells=self.cells[:-size], rows=self.rows[:-size])

    def without_codes(self, codes: Sequence[str]) -> "Table":
        """With nulls for the codes of missing values: `-999` is `-999,0`, and `n.d.` is `ND`."""
        if not codes:
            return self
        columns = []
        numbers = pl.Series(codes).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
        for cells in self.cells:
            if cells.dtype == pl.String:
                labels = self.value_labels.get(cells.name, {})
                words = [code_key(x) for code in codes for x in (code, labels.get(code, code))]
                value = cells.str.replace_many([",", "−"], [".", "-"]).cast(float, strict=False)
                word = cells.str.to_lowercase().str.replace_all(r"\s", "")
                word = word.zip_with(word.str.contains(r"\d"), word.str.replace_all(r"\.", ""))
                cells = cells.set(value.is_in(numbers.implode()) | word.is_in(words), None)
            elif cells.dtype.is_numeric():
                own = numbers.cast(cells.dtype) if cells.dtype.is_float() else numbers
                cells = cells.set(cells.cast(own.dtype).is_in(own.implode()), None)
            columns.append(cells)
        return replace(self, cells=pl.DataFrame(columns))

    def find(self, wanted: Sequence[str]) -> list[str]:
        """The table's own names for some columns, of which no other column shares the name."""
        try:
            names = find_names(wanted, self.cells.columns)
        except InputError as error:
            down = {fold(str(x)) for cells in self.cells[:HEAD_ROWS, :3] for x in cells}
            if down & set(map(fold, wanted)):
                raise InputError(f"{error} {TRANSPOSE}") from None
            raise
        for name in self.repeats.keys() & set(names):
            raise InputError(f"{self.repeats[name]} Rename one of them.")
        return names

    def tally(self, name: str) -> dict[str, int]:
        """How often each text occurs in a column, commonest first, then in alphabetical order."""
        counts = self.tallies.get(name) or tally(self.cells[name])
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    def readings(self, cells: pl.Series) -> Readings:
        """A text column's cells as numbers, under each decimal mark."""
        name = cells.name
        if name not in self._readings or not self._readings[name].cells.equals(cells):
            stored = None if self.stored is None else self.stored[name].gather(self.rows - 1)
            self._readings[name] = Readings(as_text(cells), stored)
        return self._readings[name]

    def numbers(
        self, columns: Sequence[tuple[pl.Series, Column]], way_out: str = "", learn: bool = True
    ) -> list[tuple[pl.Series, Column]]:
        """Each column as finite numbers or nulls, with how it was read.

        `way_out` ends the message for a bad cell, with `{0}` for the column's name.
        """
        typed = [(_as_flags(cells), column) for cells, column in columns]
        for cells, _ in typed:
            if not _is_number(cells):  # any column may settle the decimal mark for the others
                self.style.seen.update(m for m, n in self.readings(cells).votes.items() if n)
        return [self._numbers(cells, column, way_out, learn) for cells, column in typed]

    def _numbers(
        self, cells: pl.Series, column: Column, way_out: str, learn: bool
    ) -> tuple[pl.Series, Column]:
        try:
            if not _is_number(cells):
                readings = self.readings(cells)
                if not self.stands_for:  # a sample comes with the whole table's counts
                    self.style.at_limits.update(readings.at_limits())
                return self.style.read(readings, column, learn)
            if (infinite := (cells := cells.cast(pl.Float64)).is_infinite()).any():
                raise BadCell(infinite.arg_true()[0], "is not a number. {fix}")
            column = learnt(column, cells) if learn else column
            check_percent(cells, column)
            return cells, column
        except BadCell as bad:
            at, fault = bad.args
            fix = f"Fix the cell{way_out.format(shell_word(cells.name))}"
            fault = fault.format(fix=fix, cell=shell_word(str(cells[at])[:60]))
            place = f"Column {quote(cells.name)}, row {self.rows[at]}"
            raise InputError(f"{place}: {quote(cells[at])} {fault}.") from None


def _as_flags(cells: pl.Series) -> pl.Series:
    """True and False, as pandas and spreadsheets write them, are 1 and 0."""
    flag = "(?i)^(true|false|na)$"
    if cells.dtype == pl.String and all(x.str.contains(flag).all() for x in (cells[:10], cells)):
        return cells.str.to_lowercase().replace_strict({"true": 1, "false": 0}, default=None)
    return cells


def _is_number(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == pl.Boolean


def _simplify(cells: pl.Series) -> pl.Series:
    """As numbers, text, flags or dates. Whole decimals are often IDs, too long for a float."""
    cells = cells.ext.storage() if cells.dtype.is_extension() else cells
    if isinstance(cells.dtype, pl.Decimal):
        return cells.cast(pl.Float64 if cells.dtype.scale else pl.String)
    if cells.dtype == pl.Binary:
        try:
            return cells.cast(pl.String)
        except pl.exceptions.PolarsError:
            return cells.bin.encode("hex")
    return as_text(cells) if cells.dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Object) else cells


def strip_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame without spaces around its text."""
    return frame.with_columns(strip(pl.col(pl.String)))


def head_of(grid: pl.DataFrame) -> list[list[str]]:
    """The first rows of a rectangle of text."""
    return [[tidy(x or "") for x in row] for row in grid.head(HEAD_ROWS).iter_rows()]


def in_every_column(
    frame: pl.DataFrame, test: Callable[[pl.Series], pl.Series | bool]
) -> pl.Series:
    """True for each row whose cells all pass. The first column usually settles it."""
    passed = pl.repeat(True, len(frame), eager=True)
    for cells in frame:
        if not (passed := passed & test(cells)).any():
            break
    return passed


def join(parts: Sequence[Table]) -> Table:
    """One table from its runs of rows. A column that is text in any run is text in all."""
    text = {name for part in parts for name, t in part.cells.schema.items() if t == pl.String}
    frames = [
        part.cells.with_columns(
            as_text(cells).str.replace(".", part.style.parsed, literal=True)
            for cells in part.cells
            if cells.name in text and cells.dtype != pl.String
        )
        for part in parts
    ]
    cells = pl.concat(frames, how="vertical_relaxed", rechunk=False)
    return replace(parts[-1], cells=cells, rows=pl.concat([part.rows for part in parts]))
