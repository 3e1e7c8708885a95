"""`robustda equation`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from robustda.cli import console, startup


def equation(
    model: Annotated[Path, Argument(metavar="MODEL.json", help="A linear model.")],
    cells: Annotated[
        str | None,
        Option(
            metavar="B2,C2", help="The cell of each of the model's columns. By default A2, B2..."
        ),
    ] = None,
    decimal: Annotated[
        str, Option(metavar="point|comma", help="The spreadsheet's decimal mark.")
    ] = "point",
    language: Annotated[
        str, Option(metavar="en|de|es|fr", help="The language of the spreadsheet's functions.")
    ] = "en",
) -> None:
    """Print a linear model as formulas to paste into a spreadsheet."""
    startup.load("robustda.io.models")
    from robustda.io import load
    from robustda.io.results import formulas
    from robustda.io.results.linear import Scores

    fitted = load(model)
    given = [cell.strip() for cell in cells.split(",")] if cells else None
    encoding = sys.stdout.encoding or "utf-8"
    found = formulas.equation(fitted, given, decimal, language=language, encoding=encoding)
    ranges, places = formulas.believable_ranges(fitted), formulas.cells_for(fitted, given)
    width = 3 if ranges else 2
    rows = [(cell, x.name, ranges.get(x.name, ""))[:width] for x, cell in places]
    console.table(["cell", "column", "range"][:width], rows)
    for title, formula in found.items():
        console.say(f"\n{title}:\n{formula}")
    advice = "Use predict where a formula gives an error, as for:"
    if formulas.tests_only_for_gaps(formula, language):
        advice = "So long a formula can test only for empty cells. Use predict for a row with:"
    console.say(f"\n{Scores.of(fitted).rule} {advice}")
    for case in formulas.disagreements(fitted):
        console.say(f"- {case}")
    if language == "en":
        console.say("If the spreadsheet's functions aren't in English, give --language.")
