"""CSV and its relatives, read a block of lines at a time."""

import io
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice, starmap, zip_longest
from typing import IO, Any

import polars as pl

from robustda.errors import InputError
from robustda.io import limits
from robustda.io.tables.layout import HEAD_ROWS, Row, find_layout, name_columns
from robustda.io.tables.options import Request
from robustda.io.tables.table import Table, in_every_column, strip_cells
from robustda.io.text import count, fold, tidy
from robustda.preprocessing.numbers import AMBIGUOUS, MARKS, NumberStyle

BLOCK_BYTES = 16 * 2**20
_HEAD_BYTES = 2**20
_SNIFFED_LINES, _SNIFFED_LETTERS = 30, 1000  # enough to tell separators, in a few milliseconds
_LINE_END = re.compile("\r+\n?")
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})|NA|")
_AMBIGUOUS = re.compile(AMBIGUOUS)
_DECIMAL = re.compile(r"-?[0-9]*[.,][0-9]+([eE][-+]?[0-9]+)?|-?[0-9]+[eE][-+]?[0-9]+")

# `csv.field_size_limit` is global, so raise it on a private copy of the standard parser.
_SPEC: Any = find_spec("_csv")
_csv: Any = module_from_spec(_SPEC)
_SPEC.loader.exec_module(_csv)
_csv.field_size_limit(limits.LINE_BYTES)


def _read_lines(file: IO[bytes], size: int) -> bytes:
    """About `size` bytes, up to the end of a line."""
    start = file.tell()
    file.seek(start + size)
    rest = len(file.readline(limits.LINE_BYTES))
    file.seek(start)
    return file.read(size + rest)


def _encoding(file: IO[bytes]) -> str:
    blocks = iter(lambda: _read_lines(file, 2**18), b"")
    sample = next((block for block in blocks if not block.isascii()), b"")
    file.seek(0)
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    even = sample + b"\0" * (len(sample) % 2)  # a UTF-16 line end is two bytes
    # A few labels can't tell code pages apart, so any but Windows-1252 has to be named.
    unicode = from_bytes(even, cp_isolation=["utf_8", "utf_16"], threshold=1e9).best()
    return unicode.encoding if unicode else "cp1252"


def _records(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return _csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str, request: Request) -> str:
    """Judged on the last of the first rows, which are below any title, without quoted text."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    lines = re.sub('"[^"]*"|\0', "x", text).strip().split("\n", HEAD_ROWS)[:HEAD_ROWS]
    sample = "\n".join(x.strip(" ")[:_SNIFFED_LETTERS] for x in lines[-_SNIFFED_LINES:])
    body = sample.partition("\n")[2]
    possible = [x for x in "\t;|," if x in body]
    # Beside other candidates, spaces count only if they part numbers and not just words.
    possible += re.findall(r"[.,]\d+( ) *-?\d" if possible else " ", body)[:1]
    if possible in ([], [","]):  # nothing to choose from
        return ","
    # A few rows such as `1,5;2,5` suit two separators, but only one leaves the wanted names whole.
    keys, top = set(map(fold, request.wanted)), text[: 10 * _SNIFFED_LETTERS]
    named = [x for x in possible if keys <= set(map(fold, chain(*_records(top, x))))]
    from clevercsv import Detector

    dialect = Detector().detect(re.sub(" +", " ", sample), named or possible, method="consistency")
    return (dialect and dialect.delimiter) or ","


def _has_row_names(header: Row, body: Sequence[Row], bare_commas: bool) -> bool:
    """R's `write.table` starts each row with its name, and leaves that column out of the header."""
    first = [row[0] for row in body]
    if bare_commas and all(name.lstrip("-").isdigit() for name in first):
        # The extra cell may come from a decimal comma.
        first = [name for at, name in enumerate(first) if name == str(at + 1)]
    return (
        all(len(row) == len(header) + 1 for row in body)
        and any(row[-1] for row in body)
        and len(set(first)) == len(body) > 1
    )


class _Reader:
    """Learns a file's form from its first lines, and then parses blocks of its rows."""

    def __init__(self, file: IO[bytes], request: Request, notes: list[str]) -> None:
        options = request.options
        raw = _read_lines(file, _HEAD_BYTES)
        text = raw.decode("utf-8-sig", "replace")
        if text.count("\0") > 0.02 * len(text) + 1 or len(raw) >= _HEAD_BYTES + limits.LINE_BYTES:
            raise InputError(
                "This is not a table in a known format. Save it as CSV or .xlsx, or name its "
                "encoding with --encoding."
            )
        text = _LINE_END.sub("\n", text)
        self.separator = options.separator or _separator(text, request)
        records = _records(text, self.separator)
        head, ends = [], [0]
        for record in islice(records, HEAD_ROWS):
            head.append([tidy(cell) for cell in record])
            ends.append(records.line_num)  # type: ignore[attr-defined]
        layout = find_layout(head, request)
        body = [row for row in head[layout.start :] if any(row)]
        shifted = _has_row_names(layout.names, body, self.separator == "," and '\n"' not in text)
        self.names, self.repeats = name_columns([""] * shifted + layout.names)
        self.numeric, self.notes = layout.numeric, notes
        self.style = NumberStyle(options.decimal, self.separator)
        self.schema = self._certain_types(body[:100], request)
        self.next_row = layout.start + 1
        notes += layout.notes
        file.seek(0)
        for _ in range(ends[layout.start]):
            file.readline()
        if not layout.start and raw.startswith(b"\xef\xbb\xbf"):
            file.seek(3)

    def _certain_types(self, body: Sequence[Row], request: Request) -> dict[str, pl.DataType]:
        """Let polars parse the columns of plain numbers; it fails if a later cell isn't one."""
        plain: dict[str, bool] = {}
        marks: set[str] = set()
        for at, name in enumerate(self.names):
            if at in self.numeric and not request.keep_text(name):
                rest = [row[at] for row in body if at < len(row) and not _WHOLE.fullmatch(row[at])]
                if all(map(_DECIMAL.fullmatch, rest)):
                    plain[name] = bool(rest)
                    signs = "".join(x for x in rest if not _AMBIGUOUS.match(x))
                    marks.update(mark for mark in MARKS if mark in signs)
        marks = set(self.style.given or marks)
        schema: dict[str, pl.DataType] = dict.fromkeys(self.names, pl.String())
        if len(marks) == 1 and self.separator not in marks:
            self.style.parsed = marks.pop()
            self.style.seen.add(self.style.parsed)
            return schema | dict.fromkeys(plain, pl.Float64())
        return schema | {name: pl.Int64() for name, fractions in plain.items() if not fractions}

    def _parse_regular(self, block: bytes, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
        """Parse with polars, or give None if the block needs a closer look."""
        typed = {name: "NA" for name, dtype in schema.items() if dtype != pl.String}
        decimal_comma = self.style.parsed == ","
        if typed and decimal_comma and b"." in block:  # polars would take it as a decimal mark too
            return None
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema=schema,
                decimal_comma=decimal_comma,
                null_values=typed if b"N" in block else None,
            )
        except pl.exceptions.PolarsError:
            return None
        # polars doesn't see a quote that follows a space.
        texts = frame.select(pl.col(pl.String)) if b'"' in block else ()
        if any(cells.str.contains('^ +"').any() for cells in texts):
            return None
        # Nulls may hide a short row, which polars pads, or a row of NA, which is not a blank row.
        if frame[:, -1].has_nulls():
            blank = int(in_every_column(frame, pl.Series.is_null).sum())
            unquoted = re.sub(rb'"[^"]*"', b"x", block)
            empty = len(re.findall(rb"(?m)^\r?\n", unquoted)) if blank else 0
            gaps = (len(frame) - empty) * (frame.width - 1)
            if (typed and blank > empty) or unquoted.count(self.separator.encode()) != gaps:
                return None
        return frame

    def _parse_irregular(self, block: bytes) -> tuple[pl.DataFrame, dict[int, int]]:
        """Parse line by line; also give the length of each row that doesn't match the header's."""
        text = _LINE_END.sub("\n", block.decode())
        text = re.sub(f'(?m)" +(?={re.escape(self.separator)}|$)', '"', text)
        width, lengths = len(self.names), {}
        rows: list[list[str]] = []
        try:
            for row in _records(text, self.separator, strict=True):
                if len(row) < width or any(map(str.strip, row[width:])):
                    lengths[self.next_row + len(rows)] = len(row)
                rows.append(row[:width] + [""] * (width - len(row)))
        except _csv.Error:
            raise InputError(
                f'Row {self.next_row + len(rows)} has a cell whose opening quote (") is not '
                "closed at the cell's end. Fix the cell."
            ) from None
        return pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row"), lengths

    def parse(self, block: bytes, last: bool) -> Table:
        """The rows of a block, without blank ones and, in the last block, without the footer."""
        frame = None
        lengths: dict[int, int] = {}
        if self.separator != " " and block and not block.isspace():
            frame = self._parse_regular(block, self.schema)
            if frame is None:
                frame = self._parse_regular(block, dict.fromkeys(self.names, pl.String()))
        if frame is None:
            frame, lengths = self._parse_irregular(block)
        rows = pl.int_range(self.next_row, self.next_row + len(frame), eager=True)
        self.next_row += len(frame)
        table = Table(strip_cells(frame), rows, self.style, self.notes, self.repeats)
        table = table.without_filler()
        table = table.without_footer() if last else table
        # A row may stop before its last text cells. One that lacks a number may have slipped.
        for row in table.rows.filter(table.rows.is_in(list(lengths))) if lengths else ():
            if not max(self.numeric, default=0) < lengths[row] <= len(self.names):
                raise InputError(
                    f"Row {row} has {count(lengths[row], 'cell')}, but the header has "
                    f"{len(self.names)}. Leave an empty cell for each missing value, and put "
                    f"quotes around any cell that holds the separator, {self.separator!r}."
                )
        return table


def _blocks(file: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Runs of whole rows, each with whether it is the last. The last holds all of any footer."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(start)
    last = False
    while not last:
        left = end - file.tell()
        block = _read_lines(file, BLOCK_BYTES if left > 1.25 * BLOCK_BYTES else left)
        if b'"' in block and block.count(b'"') % 2:  # a quoted cell may go on in the next line
            more = []
            for line in islice(file, 1000):
                more.append(line)
                if line.count(b'"') % 2:
                    break
            block += b"".join(more)
        last = file.tell() >= end
        yield block, last


def _read_transposed(text: str, request: Request, notes: list[str]) -> Table:
    """A file whose lines are the variables."""
    text = _LINE_END.sub("\n", text)
    separator = request.options.separator or _separator(text, request)
    lines = list(_records(text, separator)) or [[]]
    if _has_row_names(lines[0], list(filter(None, lines[1:])), False):
        lines[0].insert(0, "")
    grid = pl.DataFrame(list(zip_longest(*lines, fillvalue="")), orient="col")
    style = NumberStyle(request.options.decimal, separator)
    return Table.of_grid(strip_cells(grid), request, style, notes)


def read_delimited(file: IO[bytes], request: Request) -> Iterator[Table]:
    """The rows of a text file, in runs of bounded size."""
    encoding = request.options.encoding or _encoding(file)
    notes = []
    if encoding == "cp1252" and not request.options.encoding:
        notes.append("Read as Windows-1252. If letters look wrong, give --encoding, as in cp1250.")
    old_line_ends = re.search(rb"\r[^\n]", file.read(2**16))
    file.seek(0)
    try:
        with ExitStack() as stack:
            if encoding != "utf_8" or old_line_ends:
                source = io.TextIOWrapper(file, encoding)
                file = stack.enter_context(tempfile.TemporaryFile())
                with source:
                    while text := source.read(2**20):
                        file.write(text.encode())
                file.seek(0)
            if request.options.transpose:
                yield _read_transposed(file.read().decode("utf-8-sig"), request, notes)
            else:
                yield from starmap(_Reader(file, request, notes).parse, _blocks(file))
    except UnicodeError:
        raise InputError(
            f"The text is not valid {encoding.replace('_', '-')}. Name its encoding with "
            "--encoding, as in cp1252 or shift_jis, or save the file as UTF-8."
        ) from None
