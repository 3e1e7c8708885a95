"""Any classifier, fitted to some of the cases, with the priors and costs that were asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from robustda._types import Array, Codes
from robustda._validation import as_groups, as_weights
from robustda.core.rows import ArrayRows
from robustda.diagnostics.cases import Cases
from robustda.discriminant import Discriminant
from robustda.errors import InputError
from robustda.preprocessing import Encoded
from robustda.preprocessing.cells import is_frame


@dataclass(frozen=True, eq=False)
class Fold:
    """The cases at the positions `train`. If `is_shared`, our classifiers do common work once."""

    cases: Cases
    train: Codes
    is_shared: bool = False

    @cached_property
    def codes(self) -> Codes:
        """Each case's position in ``cases.classes``."""
        return self.cases.codes[self.train]

    @property
    def weights(self) -> Array | None:
        """Each case's weight, or None if each counts as one row."""
        return None if self.cases.fractions is None else self.cases.fractions[self.train]

    def fit(self, model: Any) -> Any:
        """Fit any classifier."""
        cases, weights = self.cases, self.weights
        if self.is_shared and type(model).fit is Discriminant.fit:
            classes = cases.classes[np.unique(self.codes)]
            return model.fit_rows(self._rows, classes, cases.data.encoding)
        X, y = rows_for(model, cases, cases.rows[self.train]), cases.classes[self.codes]
        if isinstance(model, Discriminant):
            return model.fit(X, y, sample_weight=weights, groups=self._groups)
        model.fit(X, y, **({} if weights is None else {_weight_keyword(model): weights}))
        return model

    @property
    def _groups(self) -> Codes | None:
        return None if self.cases.groups is None else self.cases.groups[self.train]

    @cached_property
    def _rows(self) -> ArrayRows:
        """The sample, the trimmed fit and the linear rule are remembered with these."""
        codes, n = np.unique(self.codes, return_inverse=True)[1], len(self.train)
        weights, groups = as_weights(self.weights, n), as_groups(self._groups, n)
        return ArrayRows(self.cases.values[self.train], codes, None, weights, groups)


@dataclass(frozen=True, eq=False)
class FoldFit:
    """A fitted copy of a classifier.

    Ours take priors and costs themselves. For any other, the probabilities are multiplied by
    `tilt`, from its training rows' shares to the priors, and `costs` then pick the answer.
    """

    model: Any
    classes: NDArray[Any]
    tilt: Array | None = None
    costs: Array | None = None

    @classmethod
    def of(cls, model: Any, fold: Fold, priors: Array | None, costs: Array | None) -> FoldFit:
        """Fit a copy of the model to a fold's cases."""
        model, classes = seeded(model), fold.cases.classes
        if isinstance(model, Discriminant):
            seen = np.unique(fold.codes)
            if priors is not None and model.priors is None:
                model.set_params(priors=priors[seen])
            if costs is not None and model.costs is None:
                model.set_params(costs=_simplest(costs[np.ix_(seen, seen)]))
            return cls(fold.fit(model), classes)
        if priors is None:
            return cls(fold.fit(model), classes, None, costs)
        totals = np.bincount(fold.codes, fold.weights, len(priors))
        return cls(fold.fit(model), classes, priors / np.where(totals > 0, totals, np.inf), costs)

    def answer(self, X: Any) -> tuple[Codes, Array | None]:
        """The predicted classes' positions in `classes`, and their probabilities if it has any."""
        if not hasattr(self.model, "predict_proba"):
            return self._codes(self.model.predict(X)), None
        found = self.model.predict_proba(X)
        probabilities = np.zeros((len(found), len(self.classes)))
        probabilities[:, self._codes(self.model.classes_)] = found
        if self.tilt is not None:
            probabilities *= self.tilt
            probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), 1e-300)
        if self.costs is not None:
            return np.argmin(probabilities @ self.costs, axis=1), probabilities
        if self.tilt is not None or (
            isinstance(self.model, Discriminant)
            and self.model.costs is None
            and self.model.decision_.shifts is None
        ):
            return probabilities.argmax(axis=1), probabilities
        return self._codes(self.model.predict(X)), probabilities

    def _codes(self, labels: Any) -> Codes:
        labels = np.ravel(labels)
        codes = np.searchsorted(self.classes, labels) % len(self.classes)
        if np.any(self.classes[codes] != labels):
            raise InputError("Its answers are not among the classes. Is it a classifier?")
        return codes


def seeded(model: Any) -> Any:
    """An unfitted copy that gives the same answers on every run."""
    model = clone(model)
    unset = [k for k, x in model.get_params().items() if k.endswith("random_state") and x is None]
    return model.set_params(**dict.fromkeys(unset, 0))


def takes_numbers(model: Any, cases: Cases) -> bool:
    """Whether a model gets categories as 0/1 columns. A pipeline or search gets X as it is."""
    if isinstance(model, Discriminant) or isinstance(cases.X, Encoded):
        return True
    has_parts = any(hasattr(part, "fit") for part in model.get_params().values())
    return not (has_parts or cases.data.encoding.is_numeric)


def rows_for(model: Any, cases: Cases, rows: Codes) -> Any:
    """Some rows of the table, in the form that this model takes."""
    if takes_numbers(model, cases):
        return cases.data[rows] if isinstance(model, Discriminant) else cases.data.values[rows]
    if is_frame(cases.X):
        return nw.from_native(cases.X, eager_only=True)[rows].to_native()
    return np.asarray(cases.X, None if cases.data.encoding.is_numeric else object)[rows]


def _weight_keyword(model: Any) -> str:
    if hasattr(model, "steps"):  # a pipeline, whose last step is the classifier
        name, last = model.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"


def _simplest(costs: Array) -> Array:
    """The cost of missing each class, if the matrix says no more. Some methods fit to those."""
    misses = costs.max(axis=1)
    return misses if np.array_equal(costs, misses[:, None] * (1 - np.eye(len(costs)))) else costs
