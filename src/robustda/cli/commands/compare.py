"""`robustda compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from robustda.cli import console, options, startup

Methods = Annotated[
    list[str] | None,
    Option(
        metavar="A,B|all",
        help="The methods to compare, as named for --method. By default, four that differ.",
    ),
]


def method_names(methods: list[str] | None) -> list[str]:
    """The names in `--methods`, checked before the data are read."""
    names = [name.strip() for entry in methods or [] for name in entry.split(",") if name.strip()]
    for name in [] if names == ["all"] else names:
        options.make_model(name)
    return names


def compare(
    data: options.TrainingData,
    decision: options.Decision,
    preparation: options.Preparation,
    methods: Methods = None,
    folds: Annotated[int, Option(metavar="N", min=2, max=1000, help="Parts to hold out.")] = 5,
    repeats: Annotated[
        int | None, Option(metavar="N", min=1, max=1000, help="By default 1 to 3, by DATA's size.")
    ] = None,
    leave_one_out: options.LeaveOneOut = False,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="Also write the table: CSV, Excel or Parquet."),
    ] = None,
) -> None:
    """Cross-validate the methods on the same folds, best first."""
    startup.load("robustda.diagnostics")
    import robustda
    from robustda.diagnostics.cases import MAX_ROWS
    from robustda.diagnostics.comparison import named_models
    from robustda.io.atomic import check_output
    from robustda.io.results.writers import write_table, writer_for

    if out:
        check_output(out, data.files())
        writer_for(out)
    names = method_names(methods)
    models = named_models(names)
    if preparation.flags:
        # Each listed rule that can take the options runs both with them and without.
        able = [name for name in models if "select" in models[name].get_params()]
        for name in able if names == ["all"] else [x for x in able if x in names] or ["auto"]:
            models[name + preparation.flags] = preparation.applied(name)
    training = data.read()
    with console.progress("Comparing methods") as progress:
        table = robustda.compare(
            training.encoded,
            training.y,
            models,
            folds,
            repeats,
            progress=progress,
            groups=training.groups,
            cv="loo" if leave_one_out else None,
            sample_weight=training.weights,
            **decision.given(training),
        )
    if out:
        write_table(table, out, data.files())
    lines = table.rows(named=True)
    measures = (
        ["error", "95% interval"] if decision.costs is None else ["cost", "95% interval", "error"]
    )
    console.table(
        ["method", *measures, "balanced", "inliers", "vs classical", "ms", ""],
        [_cells(line) for line in lines if line["reason"] is None],
    )
    unit = "points of error" if decision.costs is None else "mean cost"
    console.say(
        "\n* Within noise of the best. balanced: classes weighted equally. inliers: without the"
        f"\nrows that auto flags as outliers. vs classical: {unit}, with a 95% margin."
        "\nThe stars and margins allow for the number of methods."
    )
    if decision.priors is not None:
        console.say("The figures are for classes as common as --priors says.")
    if training.groups is not None:
        console.say(f"Rows with the same {training.group_name} were held out together.")
    if len(training.y) > MAX_ROWS:
        console.say(f"The comparison ran on a sample of about {MAX_ROWS:,} rows.")
    for line in lines:
        if line["reason"] is not None:
            console.say(f"{line['method']} could not be fitted. {line['reason']}")


def _cells(line: dict[str, Any]) -> list[str]:
    error, low, high, balanced, inliers = (
        "-" if line[key] is None else f"{line[key]:.1%}"
        for key in ("error", "error_low", "error_high", "balanced_error", "inlier_error")
    )
    measures, difference, change = [error, f"({low}, {high})"], line["difference"], ""
    if "cost" in line:
        interval = f"({line['cost_low']:.3g}, {line['cost_high']:.3g})"
        measures = [f"{line['cost']:.3g}", interval, error]
    if difference is not None and (margin := line["difference_high"] - difference):
        points = f"{100 * difference:+z.1f} ± {100 * margin:.1f}"
        change = f"{difference:+z.2g} ± {margin:.2g}" if "cost" in line else points
    milliseconds, tied = f"{1000 * line['seconds']:.0f}", "*" if line["tied_with_best"] else ""
    return [line["method"], *measures, balanced, inliers, change, milliseconds, tied]
