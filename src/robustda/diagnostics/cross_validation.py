"""Cross-validation of any classifiers, on the same folds."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustda._types import Array, Codes
from robustda.diagnostics.cases import MAX_ROWS, Cases
from robustda.diagnostics.fold_fit import Fold, FoldFit, rows_for
from robustda.diagnostics.folds import is_splitter, make_splits
from robustda.diagnostics.trial import Trial
from robustda.discriminant import Discriminant
from robustda.discriminant.decision import as_costs, as_priors
from robustda.errors import InputError

Progress = Callable[[int, int], None]

# Past this many in one repeat, which takes hundreds of classes, probabilities are not kept.
_MOST_PROBABILITIES = 10_000_000


def cross_validate(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    folds: int = 5,
    repeats: int = 1,
    max_rows: int = MAX_ROWS,
    progress: Progress | None = None,
    *,
    groups: Any = None,
    cv: Any = None,
    priors: Any = None,
    costs: Any = None,
    sample_weight: Any = None,
    keep: Collection[str] = (),
    share: bool = False,
) -> dict[str, Trial]:
    """Predict each row by copies of the models that were fitted without it.

    The arguments are those of `compare`, and `keep` names the models whose fits are kept. A model
    that refuses the data has a `reason` in its trial, and the others go on. With `share`, work
    that our classifiers have in common is done once, and counts in the first one's `seconds`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from robustda import RobustLDA
    >>> trials = cross_validate({"lda": RobustLDA("classical")}, *load_iris(return_X_y=True))
    >>> trials["lda"].error < 0.04
    True
    """
    cases = Cases.of(X, y, groups, sample_weight, max_rows)
    asked = priors is not None or costs is not None
    # A fold's own shares lean away from the rows that it leaves out, so as in SPSS and MASS ours
    # keep the whole table's. Other classifiers, and other splitters, are left to their own.
    must_follow = priors is not None or cases.is_sample
    priors, costs = as_priors(priors, cases.classes, cases.totals), as_costs(costs, cases.classes)
    if costs is not None and costs.ndim == 1:
        costs = costs[:, None] * (1 - np.eye(len(costs)))
    runs = {}
    for name, model in models.items():
        if not all(hasattr(model, method) for method in ("get_params", "fit", "predict")):
            raise InputError(f"{name!r} is not a classifier with get_params, fit and predict.")
        follows = must_follow or (isinstance(model, Discriminant) and not is_splitter(cv))
        runs[name] = _Run(model, cases, priors if follows else None, costs, name in keep)
        if asked and not hasattr(model, "predict_proba"):
            runs[name].reason = "It gives no probabilities, so it can't follow priors or costs."

    splits, n_splits = make_splits(cases, folds, repeats, cv)
    times_held, places = np.zeros(len(cases.rows), np.intp), []
    for done, (train, test) in enumerate(splits):
        fold = Fold(cases, train, share)
        for position, run in enumerate(runs.values(), start=1):
            if len(test):
                run.add(fold, test, is_first=not times_held[test].any())
            if progress:
                progress(done * len(runs) + position, n_splits * len(runs))
        if len(test):
            places.append((times_held[test], test))
            times_held[test] += 1

    n_folds = round(len(places) / max(times_held.max(), 1))
    (scored,) = np.nonzero(times_held)
    blank = Trial(cases, scored, priors, costs, n_folds, np.empty((0, len(scored)), np.intp))
    if not places:
        unit = "row" if groups is None else "group"
        reason = f"No class has a second {unit} to hold out."
        return dict.fromkeys(runs, replace(blank, reason=reason))
    repeat, case = np.hstack(places)
    return {name: run.trial(blank, repeat, case) for name, run in runs.items()}


@dataclass(eq=False)
class _Run:
    """A model's answers, gathered split by split."""

    model: Any
    cases: Cases
    priors: Array | None
    costs: Array | None
    keeps_fits: bool
    reason: str | None = None
    predicted: list[Codes] = field(default_factory=list)
    probabilities: list[Array] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    fits: list[tuple[FoldFit, Codes]] = field(default_factory=list)

    def add(self, fold: Fold, test: Codes, is_first: bool) -> None:
        if self.reason is not None:
            return
        cases, start = self.cases, time.process_time()
        # Ours refuse data with an InputError; anything else from them is a bug, not a reason.
        refusals = (
            (InputError,) if isinstance(self.model, Discriminant) else (ValueError, TypeError)
        )
        try:
            fit = FoldFit.of(self.model, fold, self.priors, self.costs)
            predicted, probabilities = fit.answer(rows_for(self.model, cases, cases.rows[test]))
        except refusals as error:
            self.reason = str(error).strip().partition("\n")[0] or repr(error)
            return
        self.seconds.append(time.process_time() - start)
        self.predicted.append(predicted)
        if probabilities is not None and cases.rows.size * cases.classes.size < _MOST_PROBABILITIES:
            self.probabilities.append(probabilities)
        if self.keeps_fits and is_first:
            self.fits.append((fit, test))

    def trial(self, blank: Trial, repeat: Codes, case: Codes) -> Trial:
        if self.reason is not None:
            return replace(blank, reason=self.reason)
        shape, at = (repeat.max() + 1, len(blank.scored)), np.searchsorted(blank.scored, case)
        predicted, probabilities = np.full(shape, -1), None
        predicted[repeat, at] = np.concatenate(self.predicted)
        if self.probabilities:
            probabilities = np.full((*shape, len(blank.classes)), np.nan)
            probabilities[repeat, at] = np.concatenate(self.probabilities)
        # The median leaves out the first fit's loading of compiled code.
        seconds, fits = float(np.median(self.seconds)), tuple(self.fits)
        return replace(
            blank, predicted=predicted, probabilities=probabilities, seconds=seconds, fits=fits
        )
