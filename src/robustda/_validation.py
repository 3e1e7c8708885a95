"""Turn what users pass into float arrays and class codes, or say what is wrong with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from robustda._text import quote
from robustda._types import Array, Codes
from robustda.errors import InputError


def as_features(estimator: BaseEstimator, X: Any, reset: bool) -> Array:
    """X as floats, with its column names and count recorded (`reset`) or checked."""
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
    if plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    return validate_data(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False)


def refuse_infinities(X: Array, names: list[str] | None = None) -> None:
    """NaN means missing; infinity means that something went wrong upstream."""
    infinite = np.isinf(X)
    if infinite.any():
        at = infinite.any(axis=0).argmax()
        column = quote(names[at]) if names else f"{at} (counting from 0)"
        raise InputError(
            f"X contains infinity, in column {column}. "
            "Replace it with a number, or with NaN if the value is unknown."
        )


def as_codes(y: Any, n_rows: int) -> tuple[NDArray[Any], Codes]:
    """The sorted classes, and each row's position among them."""
    if y is None:
        raise InputError("This classifier requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1:
        y = np.array(y, dtype=object)  # NumPy would turn the numbers, and NaN, into text.
    if not (type(y) is np.ndarray and y.ndim == 1):
        # scikit-learn would make floats of pandas' nullable integers and booleans.
        y = column_or_1d(np.asarray(y) if hasattr(y, "iloc") else y, warn=True)
    if len(y) != n_rows:
        raise InputError(
            f"X has {n_rows} rows but y has {len(y)}: inconsistent numbers of samples."
        )
    if y.dtype.kind in "iu" and y.min() >= 0 and y.max() < 2**16:
        y_index = y.astype(np.intp, copy=False)
        present = np.bincount(y_index) > 0
        codes = y_index if present.all() else (np.cumsum(present) - 1)[y_index]
        return np.flatnonzero(present).astype(y.dtype), codes
    if y.dtype == object:
        return _object_codes(y)
    classes = np.unique(y)
    check_classes(classes)
    return classes, np.searchsorted(classes, y)


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """One weight for each row, or None if they are all 1."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}.") from None
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise InputError(f"X has {n_rows} rows, but sample_weight has the shape {weights.shape}.")
    if not (weights.min() >= 0 and weights.sum() < 2**53):
        raise InputError("Each sample weight must be a number from 0 up, and their sum under 9e15.")
    if not weights.any():
        raise InputError("Every sample weight is zero, so no row is left to fit.")
    return None if np.all(weights == 1) else weights


def as_groups(groups: Any, n_rows: int) -> Codes | None:
    """A code for each row's group. A row whose group is missing forms one of its own."""
    if groups is None:
        return None
    names = np.asarray(groups, dtype=object)
    if names.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"X has {n_rows} rows, but groups has the shape {names.shape}.")
    first: dict[Any, int] = {}
    rows = enumerate(names.ravel().tolist())
    return np.array([i if is_missing(x) else first.setdefault(x, i) for i, x in rows], np.intp)


def check_jobs(n_jobs: Any) -> None:
    """Refuse a number of threads or processes that joblib would not understand."""
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise InputError(
            f"The number of jobs can't be {n_jobs!r}. Give 1 or more, or -1 for all cores."
        )


def is_missing(label: Any) -> bool:
    """Whether a label is None, NaN or pandas' NA."""
    return label is None or type(label).__name__ == "NAType" or label != label


def check_classes(classes: NDArray[Any]) -> None:
    """Refuse labels that are missing, continuous or of mixed types."""
    labels = classes.tolist()
    if any(map(is_missing, labels)):
        raise InputError("y contains NaN or None. Leave out the rows that have no label.")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("y mixes text and numbers. Convert every label to text.")
    if not isinstance(labels[0], str | int):
        # Repeated, or scikit-learn would warn that every label is different.
        try:
            check_classification_targets(np.tile(classes, 3))
        except (TypeError, ValueError):
            # scikit-learn's checks look for the first three words, and for "continuous".
            kind = "continuous" if isinstance(labels[0], float) else type(labels[0]).__name__
            raise InputError(
                f"Unknown label type: {kind}, as in {labels[0]!r}. Labels must be text or whole "
                "numbers. If these are classes, pass y.astype(str)."
            ) from None


def _object_codes(y: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    labels = set(y)
    check_classes(np.fromiter(labels, object))
    position = {label: code for code, label in enumerate(sorted(labels))}
    return np.fromiter(position, object), np.fromiter(map(position.__getitem__, y), np.intp, len(y))
