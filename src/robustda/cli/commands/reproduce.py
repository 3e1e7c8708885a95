"""`robustda reproduce`: rerun a paper's study, and print it beside the published tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robustda.cli import console, startup
from robustda.cli.commands import study as shared

if TYPE_CHECKING:
    from polars import DataFrame


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="{melik,hwang-kim}", show_default=False)],
    out: shared.Out = Path("results"),
    add: shared.Add = None,
    replications: shared.Replications = None,
    seed: shared.Seed = None,
    jobs: shared.Jobs = -1,
    scheduler: shared.Scheduler = None,
) -> None:
    """Rerun a paper's simulations, and compare with its tables.

    The papers are Melik, Ahad and Yahaya (2018) and Hwang and Kim (1994).
    """
    startup.load("robustda.study")
    from robustda.study import papers

    out = out.expanduser()
    with console.progress("Simulating") as report:
        table = papers.reproduce(
            paper,
            shared.split_names(add),
            replications=replications,
            seed=seed,
            n_jobs=jobs,
            scheduler=scheduler,
            cache=out / "cells",
            progress=report,
        )
    stem, scenario, _ = papers.PAPERS[paper]
    shared.write_table(table, out / f"{stem}.csv")
    if paper == "melik":
        _draw_wins(table, scenario, out / stem)
    _print_cells(table, papers.paper_design(paper)["replications"])
    if table["published"].has_nulls():
        _print_standings(table if paper == "melik" else table.filter(quantity="Sum"), scenario)


def _draw_wins(table: "DataFrame", scenario: list[str], stem: Path) -> None:
    from robustda.plot.study import plot_wins
    from robustda.study.standings import wins

    for number, d in enumerate(table["d"].unique(maintain_order=True), 1):
        cells = table.filter(d=d)
        shares = {
            "Published tables": wins(cells.drop_nulls("published"), scenario, "published"),
            "Simulated": wins(cells, scenario),
        }
        title = f"Melik et al. (2018), Figure {number}: d = {d}"
        figure = plot_wins({source: dict(share.rows()) for source, share in shares.items()}, title)
        shared.write_figure(figure, stem.with_name(f"{stem.name}_figure_{number}.png"))


def _print_cells(table: "DataFrame", papers_replications: int) -> None:
    *keys, across = table.columns[: table.columns.index("published")]
    lines: dict[tuple[Any, ...], list[str]] = {}
    verdicts = []
    for cell in table.iter_rows(named=True):
        text = shared.rate(cell["error"])
        if cell["published"] is not None:
            verdicts.append(abs(cell["error"] - cell["reference"]) <= cell["tolerance"])
            marks = "*" * (cell["status"] != "reproduced") + "!" * (not verdicts[-1])
            text += f" ({shared.rate(cell['published'])}){marks}"
        line = tuple("" if cell[key] is None else cell[key] for key in keys)
        lines.setdefault(line, []).append(text)
    header = [*keys, *table[across].unique(maintain_order=True)]
    console.table(header, ([*line, *texts] for line, texts in lines.items()))
    console.say("\nSimulated error rates, with the published ones in brackets.")
    console.say("* The published figure doesn't hold; the CSV has the reason and a reference.")
    if not all(verdicts):
        console.say("! Outside the tolerance.")
    console.say(f"{sum(verdicts)} of {len(verdicts)} cells are within tolerance of the reference.")
    if table["replications"][0] < papers_replications:
        console.say(f"The tolerances are for the paper's {papers_replications} replications.")


def _print_standings(table: "DataFrame", scenario: list[str]) -> None:
    from robustda.study.standings import against_best

    console.say("\nAgainst the paper's best method in each scenario (level: within 2 s.e.):")
    rows = against_best(table, scenario).rows()
    console.table(
        ["method", "better", "level", "worse", "mean gap", "worst gap"],
        ([*row[:4], *map(shared.rate, row[4:])] for row in rows),
    )
