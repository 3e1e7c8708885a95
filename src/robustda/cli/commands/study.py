"""`robustda study`: run a Monte Carlo design from a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robustda.cli import console, startup

if TYPE_CHECKING:
    from polars import DataFrame

Out = Annotated[
    Path,
    typer.Option(
        metavar="DIR", help="The folder for the results, and for the cells that a rerun reuses."
    ),
]
Add = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="Further methods, such as auto,mcd,LogisticRegression."),
]
Replications = Annotated[
    int | None, typer.Option(min=2, metavar="N", help="In place of the design's number.")
]
Seed = Annotated[int | None, typer.Option(min=0, metavar="N", help="For other samples.")]
Jobs = Annotated[int, typer.Option(metavar="N", help="Cores to use; -1 for all.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def study(
    design: Annotated[Path, typer.Argument(help="A TOML or JSON file.", show_default=False)],
    out: Out = Path("results"),
    add: Add = None,
    replications: Replications = None,
    seed: Seed = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Compare classifiers on simulated data, by your own design."""
    startup.load("robustda.study")
    from robustda.plot.study import MAX_SCENARIOS, plot_errors
    from robustda.study import read_design, run
    from robustda.study.design import Design

    data, out = read_design(design), out.expanduser()
    with console.progress("Simulating") as report:
        results = run(
            data,
            [*Design.parse(data).methods, *split_names(add)],
            replications=replications,
            seed=seed,
            n_jobs=jobs,
            scheduler=scheduler,
            cache=out / "cells",
            progress=report,
        )
    write_table(results, out / f"{design.stem}.csv", design)
    keys = results.columns[: results.columns.index("method")]
    if results.n_unique(keys) <= MAX_SCENARIOS:
        write_figure(plot_errors(results), out / f"{design.stem}.png", design)
    varying = [key for key in keys if results[key].n_unique() > 1]
    shown = results.select(*varying, "method", "error", "se", "failures")
    rows = ([*names, rate(error), rate(se), failed] for *names, error, se, failed in shown.rows())
    console.table(shown.columns, rows)


def split_names(lists: list[str] | None) -> list[str]:
    """The names in options that may be repeated, each with commas."""
    return [name.strip() for names in lists or [] for name in names.split(",") if name.strip()]


def rate(value: float | None) -> str:
    """An error rate, or a dash where every replication failed."""
    return "-" if value is None else f"{value:.4f}"


def write_table(table: "DataFrame", path: Path, *inputs: Path) -> None:
    """Write a CSV file, and say so."""
    from robustda.io.results import writers

    writers.write_table(table, path, inputs)
    console.note(f"Wrote {path}.")


def write_figure(figure: Any, path: Path, *inputs: Path) -> None:
    """Write a PNG file, and say so."""
    from robustda.io.atomic import atomic_write

    with atomic_write(path, inputs) as file:
        figure.savefig(file, format="png", dpi=130)
    console.note(f"Wrote {path}.")
