"""Excel and OpenDocument workbooks."""

import io
import zipfile
from dataclasses import dataclass

import fastexcel
import polars as pl

from robustda.errors import InputError
from robustda.io import limits
from robustda.io.layout import HEAD_ROWS, find_layout, name_columns
from robustda.io.numbers import AMBIGUOUS, NumberStyle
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

    def exact_cells(self) -> pl.DataFrame:
        """The grid with its numbers in full: as text, the library rounds them to nine decimals."""
        columns, is_number = [], None
        for text, values in zip(self.grid, self._load("float"), strict=True):
            rounded = (text.cast(pl.Float64, strict=False) != values) & values.is_finite()
            text = values.cast(pl.String).zip_with(rounded.fill_null(False), text).alias(text.name)
            if (unclear := text.str.contains(AMBIGUOUS).fill_null(False)).any():
                # A cell that holds the number 1.234 is written 1.2340, which can't be thousands.
                is_number = self._load("boolean") if is_number is None else is_number
                text = (text + "0").zip_with(unclear & is_number[text.name].is_not_null(), text)
            columns.append(text)
        return pl.DataFrame(columns)


def _choose_sheet(book: fastexcel.ExcelReader, request: Request, notes: list[str]) -> _Sheet:
    names, given = book.sheet_names, request.options.sheet
    if given is not None:
        by_position = {
            str(at + 1): name for at, name in enumerate(names) if str(given) not in names
        }
        return _Sheet(
            book, by_position.get(str(given)) or find_names([str(given)], names, "sheet")[0]
        )
    keys = set(map(fold, request.wanted))

    def promise(sheet: _Sheet) -> tuple[int, bool]:
        found = max((len(keys.intersection(map(fold, row))) for row in sheet.head), default=0)
        return found, min(sheet.grid.shape) > 1

    sheets = [_Sheet(book, name) for name in names]
    best = max(map(promise, sheets))
    tied = [sheet for sheet in sheets if promise(sheet) == best]
    largest = max(len(sheet.grid) for sheet in tied)
    tied = [sheet for sheet in tied if 4 * len(sheet.grid) >= largest]  # not a cover or a codebook
    if len(tied) > 1 and best[0]:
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
        cells = sheet.exact_cells()[layout.start :]
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            "The file is damaged, protected by a password, or not a workbook. Save it again as "
            ".xlsx or CSV."
        ) from None
    cells.columns, repeats = name_columns(layout.names)
    rows = pl.int_range(len(cells), eager=True) + layout.start + 1
    table = Table(cells, rows, NumberStyle(request.options.decimal), notes + layout.notes, repeats)
    return table.without_blank_rows().without_footer()
