"""`robustda predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from robustda.cli import console, options, startup


def predict(
    model: Annotated[
        Path, Argument(metavar="MODEL.json", help="From fit --out, or robustda.save.")
    ],
    data: options.Data,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .xlsx or .parquet file. By default, CSV on standard output.",
        ),
    ] = None,
    none_of_these: Annotated[
        bool,
        Option("--none-of-these", help="Give that answer for a row that is unlike every class."),
    ] = False,
    features: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The columns in order, for a model fitted on a bare array."),
    ] = None,
    reasons: Annotated[
        bool, Option("--reasons", help="Name the variables that decided each row.")
    ] = False,
) -> None:
    """Classify each row of a table with a saved model."""
    startup.load("robustda.io.results.predictions")
    from robustda.io import load, write_table
    from robustda.io.results.predictions import stream_predictions
    from robustda.io.results.writers import write_csv

    notes: list[str] = []
    frames = stream_predictions(
        load(model),
        data.path,
        notes,
        features=features or (),
        none_of_these=none_of_these,
        reasons=reasons,
        **data.given(),
    )
    if out and str(out) != "-":
        with console.progress("Predicting"):
            write_table(frames, out, inputs=[model, *data.files()])
    else:
        # A terminal shows the rows as they come, and a bar would be drawn over them. So may a pipe.
        to_file = sys.stdout.seekable() and not sys.stdout.isatty()
        with console.progress("Predicting") if to_file else nullcontext():
            write_csv(frames, sys.stdout.buffer)
    for note in notes:
        console.note(note)
