"""Which method predicts best, and whether the differences are more than noise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy.special import ndtri

from robustda._types import Array, Mask
from robustda.diagnostics.cross_validation import MAX_ROWS, Progress, Trial, cross_validate
from robustda.diagnostics.frames import as_frame
from robustda.discriminant import CLASSIFIERS, Discriminant, RobustLDA, make_classifier
from robustda.errors import InputError

Methods = str | Iterable[str] | Mapping[str, Discriminant] | None

BASELINE = "classical"
_Z = ndtri(0.975)
# Folds share training rows, so their errors vary more than those of independent rows would.
_DEPENDENCE = 1.3
# Projection pursuit searches each pair of classes.
_MOST_PURSUIT_CLASSES = 8


def compare(
    X: Any,
    y: Any,
    methods: Methods = None,
    folds: int = 5,
    repeats: int | None = None,
    max_rows: int = MAX_ROWS,
    progress: Progress | None = None,
) -> Any:
    """Cross-validate the methods on the same stratified folds, and rank them.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    methods : list of str, dict of classifiers, or "all", optional
        By default every linear method, the default, classical and MCD quadratic ones and, for up
        to 8 classes, projection pursuit. "all" leaves none out. "classical" is always included.
    folds : int, default=5
    repeats : int, optional
        By default 3, 2 or 1, as the data grow.
    max_rows : int, default=10000
        Larger data are sampled down to about this many rows, within classes.
    progress : callable, optional
        Called with the number of fits done and their total.

    Returns
    -------
    DataFrame
        pandas if X is pandas, and otherwise polars, with the least `error` first. The columns are
        `method`; `error` with its 95% interval `error_low` to `error_high`; `balanced_error` (the
        mean over classes); `inlier_error` (without the rows that the default method finds
        outlying); `difference` from classical LDA with `difference_low` and `difference_high`;
        `tied_with_best` (within noise of the first); `seconds` for one fit; and the `reason` why a
        method could not be fitted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> X[::10] *= 10
    >>> compare(X, y, methods=["auto"])["method"].to_list()
    ['auto', 'classical']
    """
    repeats = default_repeats(X) if repeats is None else repeats
    default = RobustLDA().fit(X, y)
    models = named_models(methods, len(default.classes_))
    trials = cross_validate(models, X, y, folds, repeats, max_rows, progress)
    return as_frame(rank(trials, default.outliers_), X)


def default_repeats(X: Any) -> int:
    """More for small data, where the deal matters most and fits cost least."""
    cells = np.prod(np.shape(X))
    return 3 if cells <= 10_000 else 2 if cells <= 50_000 else 1


def named_models(methods: Methods, n_classes: int) -> dict[str, Discriminant]:
    """The classifiers to compare, with classical LDA among them."""
    if isinstance(methods, Mapping):
        return {BASELINE: make_classifier(BASELINE), **methods}
    names = [methods] if isinstance(methods, str) else list(methods or ())
    if names in ([], ["all"]):
        usual = [name for name in CLASSIFIERS if names or _is_usual(name, n_classes)]
        names = [name for name in usual if name not in ("qda-auto", "pp")]  # these have two names
    return {name: make_classifier(name) for name in [*names, BASELINE]}


def _is_usual(name: str, n_classes: int) -> bool:
    if name.startswith("pp-"):
        return n_classes <= _MOST_PURSUIT_CLASSES
    return not name.startswith("qda-") or name in ("qda-classical", "qda-mcd")


def rank(trials: Mapping[str, Trial], outliers: Mask) -> dict[str, Any]:
    """The columns of `compare`'s table. Methods that tie stay in the order given."""
    names = sorted(trials, key=lambda name: round(np.nan_to_num(trials[name].error, nan=2), 12))
    best = trials[names[0]]
    if best.reason is not None:
        raise InputError(best.reason)
    balanced = 1 / np.bincount(best.codes)[best.codes]
    inliers = best.weights * ~outliers[best.rows]
    lines = []
    for name in names:
        trial = trials[name]
        low, high = error_interval(trial)
        difference, margin = paired_difference(trial, trials[BASELINE])
        gap, noise = paired_difference(trial, best)
        lines.append(
            {
                "method": name,
                "error": round(trial.error, 12),
                "error_low": low,
                "error_high": high,
                "balanced_error": _mean(trial.losses, balanced),
                "inlier_error": _mean(trial.losses, inliers),
                "difference": difference,
                "difference_low": difference - margin,
                "difference_high": difference + margin,
                "tied_with_best": bool(gap <= noise),
                "seconds": trial.seconds,
                "reason": trial.reason,
            }
        )
    return {key: np.array([line[key] for line in lines]) for key in lines[0]}


def error_interval(trial: Trial) -> tuple[float, float]:
    """Wilson's 95% interval. Repeats reuse the same rows, so they do not narrow it."""
    error, z2 = trial.error, _Z**2 / _effective_rows(trial)
    margin = np.sqrt(z2 * np.clip(error * (1 - error), 0, 1) + z2**2 / 4)
    low, high = np.clip((error + z2 / 2 + np.array([-margin, margin])) / (1 + z2), 0, 1)
    return float(low.round(12)), float(high.round(12))


def paired_difference(trial: Trial, other: Trial) -> tuple[float, float]:
    """The first's error less the other's, and the half-width of its 95% interval."""
    if trial.reason is not None or other.reason is not None:
        return np.nan, np.nan
    if trial is other:
        return 0.0, 0.0
    n, difference = _effective_rows(trial), round(trial.error - other.error, 12)
    disputed = (trial.predicted == trial.codes) != (other.predicted == other.codes)
    # One more disputed row keeps the interval open when the methods agree on nearly all.
    variance = disputed.mean(axis=0) @ trial.weights + 1 / n - difference**2
    return difference, float(_Z * np.sqrt(variance / n))


def _effective_rows(trial: Trial) -> float:
    return float(1 / (trial.weights @ trial.weights) / _DEPENDENCE)


def _mean(losses: Array, weights: Array) -> float:
    return float(losses @ weights / weights.sum()) if weights.any() else np.nan
