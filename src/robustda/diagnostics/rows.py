"""What a fitted model makes of each row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_softmax, softmax

from robustda._types import Array, Codes, Mask
from robustda.core.sampling import chunks
from robustda.diagnostics.cells import Blame, blame
from robustda.diagnostics.labels import true_classes
from robustda.discriminant import Discriminant
from robustda.errors import InputError

#: A row is mislabelled if its `wrong_label_probability` is above this.
WRONG = 0.5
#: How labels are judged, for a paper's methods.
LABEL_METHOD = (
    "An observation was flagged as possibly mislabelled if its label was more likely wrong than "
    "right, judged with that observation left out, under a model in which an estimated share of "
    "the labels (possibly none) had been changed at random."
)


@dataclass(frozen=True, eq=False)
class Assessment:
    """The arrays behind `diagnose`. Classes are positions in ``model.classes_``.

    `values` has the features in the user's units, and `X` as the rule takes them. A row with no
    label has -1 in `given`, and is judged against its predicted class.
    """

    model: Discriminant
    values: Array
    X: Array
    given: Codes
    log_likelihoods: Array

    @classmethod
    def of(cls, model: Discriminant, X: Any, y: Any = None) -> Assessment:
        """Apply a fitted model to rows, with or without their labels."""
        values = feature_values(model, X)
        X, given = model.features_.from_units(values), label_codes(model, y, len(values))
        likelihoods = model._by_chunk(
            lambda part: model.rule_.log_likelihoods(model._tame(part)), X
        )
        return cls(model, values, X, given, likelihoods)

    @property
    def posteriors(self) -> Array:
        """As `predict_proba` gives them."""
        return softmax(self.model.decision_.scores(self.log_likelihoods), axis=1)

    @cached_property
    def log_posteriors(self) -> Array:
        """As `predict_log_proba` gives them."""
        return log_softmax(self.model.decision_.scores(self.log_likelihoods), axis=1)

    @cached_property
    def predicted(self) -> Codes:
        """The model's answer."""
        return self.model.decision_.answers(self.model.decision_.scores(self.log_likelihoods))

    @cached_property
    def own(self) -> Codes:
        """The given class, or else the predicted one."""
        return np.where(self.given >= 0, self.given, self.predicted)

    @cached_property
    def outlier(self) -> Mask:
        """Whether the row is unlike every class."""
        return self._by_chunk(self.model.screen_.flags, self.predicted)

    @cached_property
    def distance(self) -> Array:
        """The robust distance from the own class, not squared; NaN for a row with no cells."""
        return np.sqrt(self._by_chunk(self.model.screen_.own_distances, self.own))

    @cached_property
    def farness(self) -> Array:
        """The share of the own class's members that lie nearer to its centre."""
        return self.model.screen_.farness(self.distance**2, self.own)

    @cached_property
    def typicality(self) -> Array:
        """The share of each class's members that lie further from its centre, (n, K)."""
        screen, typicality = self.model.screen_, np.empty_like(self.log_likelihoods)
        for code in range(len(self.model.classes_)):
            codes = np.full(len(self.X), code)
            distances = self._by_chunk(screen.own_distances, codes)
            typicality[:, code] = 1 - screen.farness(distances, codes)
        return typicality

    @cached_property
    def alternative(self) -> Codes:
        """The most probable class other than the own; if mislabelled, the likely true one."""
        others = np.maximum(self.log_posteriors, -1e300)
        others[self.mislabelled] = self._true_classes[0][self.mislabelled]
        others[np.arange(len(others)), self.own] = -np.inf
        return others.argmax(axis=1)

    @cached_property
    def alternative_probability(self) -> Array:
        """``p(alternative) / (p(alternative) + p(own))``."""
        logs, rows = self.log_posteriors, np.arange(len(self.X))
        return expit(logs[rows, self.alternative] - logs[rows, self.own])

    @cached_property
    def wrong_label_probability(self) -> Array:
        """The chance that the label is not the row's true class; NaN for a row with no label."""
        posteriors, counted = self._true_classes
        others = np.arange(len(self.model.classes_)) != self.own[:, None]
        # For a row unlike every class the model may not hold, so the label gets half the say.
        chance = np.sum(posteriors, axis=1, where=others) * np.where(self.outlier, 0.5, 1)
        # The worst of many right labels looks wrong, unless the whole table says that some are.
        is_cleared = counted & (not self.model.label_noise_.shows_wrong_labels)
        return np.minimum(chance, np.where(self.outlier | is_cleared, WRONG, 1))

    @cached_property
    def mislabelled(self) -> Mask:
        """Whether the label is more likely wrong than right."""
        return self.wrong_label_probability > WRONG

    @cached_property
    def n_wrong_labels(self) -> int:
        """How many labels are wrong, named or not; 0 unless the data show that some are."""
        named = int(self.mislabelled.sum())
        if not self.model.label_noise_.shows_wrong_labels:
            return named
        return max(round(float(np.nansum(self.wrong_label_probability))), named)

    @cached_property
    def blame(self) -> Blame:
        """The cells that make the outliers so."""
        return blame(self.model, self.values, np.flatnonzero(self.outlier), self.given)

    @cached_property
    def _true_classes(self) -> tuple[Array, Mask]:
        labelled = self.given >= 0
        if not labelled.any():
            return np.full(self.log_likelihoods.shape, np.nan), labelled
        posteriors, counted = true_classes(self.model, self.X, self.own, self.log_likelihoods)
        return np.where(labelled[:, None], posteriors, np.nan), counted

    def _by_chunk(self, function: Callable[[Array, Codes], NDArray[Any]], codes: Codes) -> Any:
        parts = chunks(*self.X.shape)
        return np.concatenate([function(self.X[part], codes[part]) for part in parts])


def feature_values(model: Discriminant, X: Any) -> Array:
    """The features of X in the user's units, checked against the columns that were fitted."""
    if not isinstance(model, Discriminant):
        raise InputError(
            f"Expected one of robustda's classifiers, not {type(model).__name__}. "
            "Of a pipeline, pass the last step and the transformed rows."
        )
    return model._values(X)


def label_codes(model: Discriminant, y: Any, n_rows: int) -> Codes:
    """Each label's position in ``model.classes_``, or -1 where it is missing."""
    if y is None:
        return np.full(n_rows, -1)
    labels = np.asarray(y, dtype=object).ravel().tolist()
    if len(labels) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(labels)}.")
    positions = {label: code for code, label in enumerate(model.classes_.tolist())}
    for label in set(labels) - positions.keys():
        if not (label is None or str(label) == "<NA>" or label != label):
            raise InputError(
                f"The model knows no class {label!r}, only {model.classes_.tolist()}. "
                "Correct that label, or replace it with None."
            )
    return np.fromiter((positions.get(label, -1) for label in labels), np.intp, n_rows)
