"""`robustda report`."""

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from robustda.cli import console, options, startup
from robustda.cli.commands.compare import Methods, method_names
from robustda.errors import InputError


def report(
    context: Context,
    data: options.TrainingData,
    rule: options.Rule,
    decision: options.Decision,
    out: Annotated[
        Path, Option("--out", "-o", metavar="REPORT.html", help="Where the report goes.")
    ] = Path("report.html"),
    methods: Methods = None,
    rows: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write every row's diagnosis: CSV, Excel or Parquet."),
    ] = None,
    leave_one_out: options.LeaveOneOut = False,
) -> None:
    """Write an HTML report: separation, key variables, suspect rows and the best method."""
    from robustda.io.atomic import check_output
    from robustda.io.results.writers import write_table, writer_for

    inputs = data.files()
    check_output(out, inputs)
    if out.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"The report is an HTML file, so name it as in {out.stem}.html.")
    if rows:
        check_output(rows, inputs)
        writer_for(rows)
        if rows.resolve() == out.resolve():
            raise InputError("--rows and --out name the same file.")

    startup.load("robustda.report")
    from robustda.report import write_report
    from robustda.report.findings import findings

    model, rivals, training = rule.model(), method_names(methods), data.read()
    model.set_params(**decision.given(training))
    with console.progress("Making the report") as progress:
        analysis = write_report(
            training,
            out,
            model,
            rivals,
            inputs=inputs,
            progress=progress,
            leave_one_out=leave_one_out,
            fit_arguments=[data.path, *_as_typed(context, asdict(data) | asdict(decision))],
        )
    if rows:
        write_table(analysis.diagnosis(), rows, inputs)
    for finding in findings(analysis):
        details = textwrap.fill(finding.details, 88, initial_indent="  ", subsequent_indent="  ")
        console.say(f"{finding.question} {finding.answer}.\n{details}\n")
    console.note(f"Wrote {out}{f' and {rows}' if rows else ''}.")


def _as_typed(context: Context, values: dict[str, Any]) -> list[str]:
    """The options that have these values, as words of a command."""
    words = []
    for option in context.command.params:
        value = values.get(str(option.name))
        if value is None or option.param_type_name != "option":
            continue
        if isinstance(value, bool):
            words.append((option.opts if value else option.secondary_opts)[0])
        else:
            for entry in value if isinstance(value, list | tuple) else [value]:
                words += [option.opts[0], str(entry)]
    return words
