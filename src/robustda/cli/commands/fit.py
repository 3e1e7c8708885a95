"""`robustda fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from robustda.cli import console, options, startup
from robustda.cli.held_out import show_errors, show_rates
from robustda.errors import InputError

if TYPE_CHECKING:
    from robustda.diagnostics.trial import Trial
    from robustda.io import TrainingSet

_ROWS_SHOWN, _TERMS_SHOWN = 20, 20
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".sav", ".dta", ".sas7bdat")


def fit(
    data: options.TrainingData,
    rule: options.Rule,
    decision: options.Decision,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="MODEL.json", help="Save the model here.")
    ] = None,
    folds: Annotated[
        int, Option(metavar="N", min=0, help="Folds of cross-validation; 0 skips it.")
    ] = 5,
    leave_one_out: options.LeaveOneOut = False,
    jobs: Annotated[
        int, Option(metavar="N", help="Threads for large data; -1 for all cores.")
    ] = -1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
) -> None:
    """Fit a classifier, and show its error and the rows it flags.

    DATA may also be a folder of Parquet files, or a file too large for memory. Those need Dask.
    """
    from robustda import io
    from robustda.io.atomic import check_output

    inputs = data.files(folders=True)
    if out:
        check_output(out, inputs)
        if out.suffix.lower() in _TABLES:
            raise InputError(f"The model is a JSON file, so name it as in {out.stem}.json.")
    if folds == 1 or jobs == 0:
        raise InputError("--folds can't be 1, and --jobs can't be 0.")
    startup.load("robustda.diagnostics")
    model = rule.model()
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=jobs)
    with _opened(data, model, scheduler) as training:
        model.set_params(**decision.given(training))
        with console.progress("Fitting"):
            training.fit(model)
        if out:
            io.save(model, out, inputs=inputs)

        _show_classes(model, training, rule.name + rule.flags)
        _show_selection(model)
        if folds or leave_one_out:
            trials = _cross_validate(model, training, rule, "loo" if leave_one_out else folds)
            show_errors(trials, training.in_sample(model.outliers_), training, model)
            show_rates(next(iter(trials.values())))
        _show_equation(model, training)
        for note in model.notes_:
            console.say(note)
        _show_flagged(model, training)
    console.note(
        f"Saved the model to {out}." if out else "To keep the model, add --out MODEL.json."
    )


@contextmanager
def _opened(
    data: options.TrainingData, model: Any, scheduler: str | None
) -> Iterator["TrainingSet"]:
    from robustda.distributed.files.training import open_training, wants_dask

    if scheduler is None and not wants_dask(data.path, model, **data.given()):
        yield data.read()
        return
    with open_training(data.path, model, scheduler=scheduler, **data.given()) as training:
        for note in [*training.notes, "Reading the table in passes, with Dask."]:
            console.note(note)
        yield training


def _show_classes(model: Any, training: "TrainingSet", method: str) -> None:
    from robustda.io.text import count, listing

    names = training.encoding.names
    weighted = f", weighted by {training.weight_name!r}" if training.weight_name else ""
    size = len(training.y) if weighted else round(model.class_counts_.sum())
    console.say(f"Fitted {method} to {count(size, 'row')} of {training.name}{weighted}.")
    console.say(f"{count(len(names), 'column')}: {listing(names)}\n")
    priors = [f"{prior:.3f}" for prior in model.priors_]
    rows = zip(model.classes_, map(console.tally, model.class_counts_), priors, strict=True)
    console.table(["class", "rows", "prior"], rows)
    console.say()


def _show_selection(model: Any) -> None:
    selection = getattr(model, "selection_", None)
    if selection is None:
        return
    if selection.steps is not None:
        console.say("Stepwise selection on Wilks' lambda")
        forms = {"step": "", "action": "", "variable": "", "f": ".3f", "df1": ".0f", "df2": ".0f"}
        forms |= {"p_value": ".3g", "wilks_lambda": ".4f"}
        header = ["step", "action", "variable", "F", "df1", "df2", "p", "lambda"]
        columns = ([format(x, form) for x in selection.steps[key]] for key, form in forms.items())
        console.table(header, zip(*columns, strict=True))
        console.say()


def _cross_validate(
    model: Any, training: "TrainingSet", rule: options.Rule, cv: int | str
) -> dict[str, "Trial"]:
    """The model first, and then the simpler ones that it should beat."""
    from robustda.diagnostics.cross_validation import cross_validate

    models = {rule.name + rule.flags: model}
    if rule.name.startswith("fda"):
        models[f"linear rule ({options.LINEAR})"] = options.make_model(options.LINEAR)
    if "classical" in models:
        models = {"classical LDA": model}
    else:
        models["classical LDA"] = options.make_model("classical")
    # Of a large table, `training` holds a sample in which rare classes have more than their share.
    with console.progress("Cross-validating") as report:
        return cross_validate(
            models,
            training.encoded,
            training.y,
            progress=report,
            groups=training.groups,
            cv=cv,
            priors=model.priors_,
            costs=model.costs,
            sample_weight=training.weights,
            share=True,
        )


def _show_equation(model: Any, training: "TrainingSet") -> None:
    from robustda import RobustLDA, io

    if not isinstance(model, RobustLDA):
        return
    terms = len(model.features_.terms)
    if terms > _TERMS_SHOWN and not isinstance(model.select, int):
        console.say(f"The equation has {terms:,} terms. For a short one, add --select N.\n")
        return
    console.say("Equation")
    console.say("\n".join(io.published_equation(model, training.encoded, training.y).lines()))
    if training.weights is None and len(training.y) < model.class_counts_.sum():
        console.say(f"That was checked on {len(training.y):,} of the rows.")
    console.say()


def _show_flagged(model: Any, training: "TrainingSet") -> None:
    from robustda.io.text import count

    (flagged,) = model.outliers_.nonzero()
    if not len(flagged):
        console.say("No rows are flagged as unlike every class.")
        return
    shown = flagged[:_ROWS_SHOWN]
    more = f"; the first {len(shown)} are" if len(flagged) > len(shown) else ""
    console.say(f"{count(len(flagged), 'row')} flagged as unlike every class{more}:")
    console.table([training.id_name, training.label], zip(*training.identify(shown), strict=True))
