"""Excel and OpenDocument workbooks."""

import io
import zipfile
from dataclasses import dataclass

import fastexcel
import polars as pl

from robustda.errors import InputError
from robustda.io import limits
from robustda.io.layout import HEAD_ROWS, find_layout, name_columns
from robustda.io.numbers import NumberStyle, looks_numeric
from robustda.io.table import Request, Table, strip_cells
from robustda.io.text import find_names, fold, listing, quote, tidy


@dataclass
class _Sheet:
    """A sheet's cells, all as text."""

    book: fastexcel.ExcelReader
    name: str

    def __post_init__(self) -> None:
        self.grid = strip_cells(self._load("string"))
        self.head = [[tidy(x or "") for x in row] for row in self.grid.head(HEAD_ROWS).iter_rows()]

    def _load(self, dtype: "fastexcel.DType") -> pl.DataFrame:
        sheet = self.book.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype)
        return sheet.to_polars()

    def exact_cells(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The grid as text, and the values of the cells that hold numbers and not text.

        The library's text rounds numbers to nine decimals, and its floats include those of text
        cells. Only number cells convert to booleans.
        """
        texts, numbers = [], []
        for text, values, flags in zip(
            self.grid, self._load("float"), self._load("boolean"), strict=True
        ):
            shown = text.cast(pl.Float64, strict=False)
            values = values.set(flags.is_null() | shown.is_null(), None)
            rounded = (shown != values).fill_null(False)
            texts.append(values.cast(pl.String).zip_with(rounded, text) if rounded.any() else text)
            numbers.append(values)
        return pl.DataFrame(texts), pl.DataFrame(numbers)


def _choose_sheet(book: fastexcel.ExcelReader, request: Request, notes: list[str]) -> _Sheet:
    names, given = book.sheet_names, request.options.sheet
    if given is not None:
        numbered = {str(at + 1): name for at, name in enumerate(names) if str(given) not in names}
        return _Sheet(book, numbered.get(str(given)) or find_names([str(given)], names, "sheet")[0])
    keys = set(map(fold, request.wanted))

    def promise(sheet: _Sheet) -> tuple[int, bool, bool]:
        """A cover sheet or a codebook may name the columns too, but has few numbers."""
        found = max((len(keys.intersection(map(fold, row))) for row in sheet.head[:50]), default=0)
        numeric_rows = sum(any(map(looks_numeric, row)) for row in sheet.head)
        return found, 2 * numeric_rows >= sum(map(any, sheet.head)) > 0, min(sheet.grid.shape) > 1

    sheets = [_Sheet(book, name) for name in names]
    promises = list(map(promise, sheets))
    tied = [sheet for sheet, its in zip(sheets, promises, strict=True) if its == max(promises)]
    if len(tied) > 1 and max(promises)[0]:
        raise InputError(
            f"The sheets {listing([sheet.name for sheet in tied])} could each hold the table. "
            "Choose one with --sheet."
        )
    if sum(len(sheet.grid) > 0 for sheet in sheets) > 1:
        notes.append(f"Read the sheet {quote(tied[0].name)}; --sheet chooses another.")
    return tied[0]


def read_workbook(content: bytes, request: Request) -> Table:
    """The table on the sheet that was asked for, or on the one that has the wanted columns."""
    notes: list[str] = []
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
                    raise InputError(
                        f"The workbook unzips to more than the limit, {limits.WORKBOOK_BYTES >> 30}"
                        " GiB. Save the sheet as CSV."
                    )
        sheet = _choose_sheet(fastexcel.read_excel(content), request, notes)
        layout = find_layout(sheet.head, request.wanted, request.options.header_row)
        cells, stored = sheet.exact_cells()
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            "The file is damaged, protected by a password, or not a workbook. Save it again as "
            ".xlsx or CSV."
        ) from None
    names, repeats = name_columns(layout.names)
    cells.columns = stored.columns = names
    rows = pl.int_range(1, len(cells) + 1, eager=True)
    style, body = NumberStyle(request.options.decimal), slice(layout.start, None)
    table = Table(cells[body], rows[body], style, notes + layout.notes, repeats, stored)
    return table.without_blank_rows().without_footer()
