"""Printing. Results go to standard output; notes and progress go to standard error.

Everything is printed as plain text, so a cell of a user's file is never markup or an escape code.
"""

import logging
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

# Control codes except the line feed, and the marks that reorder text on screen.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[-+±\d.,%() e]*|nan|-?inf")


def plain(text: object) -> str:
    r"""Spell out the characters that a terminal would act on.

    >>> print(plain("\x1b[31mred"))
    \x1b[31mred
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def _write(text: object, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(
        plain(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True
    )


def say(text: object = "") -> None:
    """Print a result on standard output."""
    _write(text, sys.stdout)


def note(text: object) -> None:
    """Print a remark on standard error."""
    _write(text, sys.stderr)


class NoteHandler(logging.Handler):
    """Print the library's log messages as notes."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def tally(rows: float) -> str:
    """A number of rows, which weights may make fractional."""
    return f"{rows:.1f}".removesuffix(".0")


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.combining(letter) > 0 for letter in text)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns on standard output: numbers to the right, text to the left.

    >>> table(["class", "rows"], [["normal", 76], ["overt", 9]])
    class   rows
    normal    76
    overt      9
    """
    lines = [[plain(cell).replace("\n", r"\n") for cell in row] for row in (header, *rows)]
    columns = []
    for column in zip(*lines, strict=True):
        width = max(map(_width, column))
        align = str.rjust if all(map(_NUMBER.fullmatch, column[1:])) else str.ljust
        columns.append([align(cell, width + len(cell) - _width(cell)) for cell in column])
    say("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar while the block runs, if standard error is a terminal.

    Until the block reports a step, the bar pulses and shows the time taken.

    >>> with progress("Simulating") as report:
    ...     report(3, 10)  # done, total
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), "{task.fields[steps]}", TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(escape(plain(description)), total=None, steps="")
        # A full bar would stop the clock, though work may follow the last step.
        yield lambda done, total: bar.update(
            task, completed=done, total=total + 1, steps=f"{done:,} of {total:,}"
        )
