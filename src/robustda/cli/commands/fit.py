"""`robustda fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from robustda.cli import console, options
from robustda.errors import InputError

if TYPE_CHECKING:
    from robustda.io import TrainingSet

_ROWS_SHOWN = 20
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".sav", ".dta", ".sas7bdat")


def fit(
    data: options.TrainingData,
    method: options.Method = "auto",
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="MODEL.json", help="Save the model here.")
    ] = None,
    priors: Annotated[
        str | None,
        Option(
            metavar="equal|A=W,B=W",
            help="How common each class is among new rows. By default, as in DATA.",
        ),
    ] = None,
    folds: Annotated[
        int, Option(metavar="N", min=0, help="Folds of cross-validation; 0 skips it.")
    ] = 5,
    jobs: Annotated[
        int, Option(metavar="N", help="Threads for large data; -1 for all cores.")
    ] = -1,
) -> None:
    """Fit a classifier, and show its error and the rows it flags."""
    from robustda import io
    from robustda.io.atomic import check_output

    inputs = data.files()
    if out:
        check_output(out, inputs)
        if out.suffix.lower() in _TABLES:
            raise InputError(f"The model is a JSON file, so name it as in {out.stem}.json.")
    if folds == 1 or jobs == 0:
        raise InputError("--folds can't be 1, and --jobs can't be 0.")
    model = options.make_model(method)
    training = data.read()
    model.set_params(priors=_priors(priors, training))
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=jobs)
    training.fit(model)
    if out:
        io.save(model, out, inputs=inputs)

    _show_classes(model, training, method)
    if folds:
        _show_errors(model, training, method, folds)
    for note in model.notes_:
        console.say(note)
    _show_flagged(model, training)
    console.note(
        f"Saved the model to {out}." if out else "To keep the model, add --out MODEL.json."
    )


def _priors(given: str | None, training: "TrainingSet") -> list[float] | None:
    if given is None:
        return None
    import numpy as np

    classes = [str(label) for label in np.unique(training.y)]
    if given == "equal":
        return [1.0] * len(classes)
    weights = {name.strip(): w for name, _, w in (x.rpartition("=") for x in given.split(","))}
    try:
        if len(weights) == len(classes):
            return [float(weights[name]) for name in classes]
    except (KeyError, ValueError):
        pass
    example = ",".join(f"{name}=1" for name in classes)
    raise InputError(f"--priors takes 'equal', or a weight for each class, as in {example}.")


def _show_classes(model: Any, training: "TrainingSet", method: str) -> None:
    from robustda.io.text import count, listing

    names = training.encoding.names
    console.say(f"Fitted {method} to {count(len(training.y), 'row')} of {training.name}.")
    console.say(f"{count(len(names), 'column')}: {listing(names)}\n")
    priors = [f"{prior:.3f}" for prior in model.priors_]
    rows = zip(model.classes_, model.class_counts_, priors, strict=True)
    console.table(["class", "rows", "prior"], rows)
    console.say()


def _show_errors(model: Any, training: "TrainingSet", method: str, folds: int) -> None:
    from robustda.diagnostics.cross_validation import cross_validate

    classical = options.make_model("classical").set_params(priors=model.priors)
    models = {"classical LDA": classical}
    models = models if method == "classical" else {method: model, **models}
    with console.progress("Cross-validating") as report:
        trials = cross_validate(models, training.X, training.y, folds, progress=report)
    scored = len(trials["classical LDA"].rows)
    sample = f", on {scored:,} of the rows" if scored < len(training.y) else ""
    console.say(f"Cross-validated error ({folds} folds{sample})")
    kept = ~model.outliers_[trials["classical LDA"].rows]
    both = kept.any() and not kept.all()
    rows = []
    for name, trial in trials.items():
        weights = [trial.weights, trial.weights * kept][: 1 + both]
        errors = ["-" if trial.reason else f"{w @ trial.losses / w.sum():.1%}" for w in weights]
        rows.append([name, *errors])
    console.table(["method", "all rows", "unflagged rows"][: 2 + both], rows)
    for name, trial in trials.items():
        if trial.reason:
            console.say(f"{name} could not be cross-validated. {trial.reason}")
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
    columns = {training.id_name: training.ids[shown], training.label: training.y[shown]}
    console.table(list(columns), zip(*columns.values(), strict=True))
