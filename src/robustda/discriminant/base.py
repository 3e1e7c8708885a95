"""What all the classifiers share: validation, prediction and the search for outliers."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from robustda._threads import serial_blas
from robustda._types import Array, Codes, Mask
from robustda._validation import as_codes, as_groups, as_weights, check_jobs, refuse_infinities
from robustda.core.rows import ArrayRows, Rows
from robustda.core.sampling import chunks
from robustda.discriminant.calibration import Calibration, LeftOut
from robustda.discriminant.decision import Decision, as_costs, as_priors
from robustda.discriminant.rule import Rule
from robustda.discriminant.separation import Separation
from robustda.discriminant.wrong_labels import NoisePosterior, as_evidence
from robustda.errors import MOST_CLASSES, InputError
from robustda.outliers.cells import Fences
from robustda.outliers.screen import Screen
from robustda.preprocessing import Encoding, Features, encode

_MOST_WAITING_CELLS = 2**16


class Fitted(NamedTuple):
    """What a classifier learns from its rows.

    With `fences`, a new row's wild cells count as missing. The published methods have none, and no
    calibration. `left_out` is for the model of wrong labels, which weights its rows afresh.
    `outliers` are the screen's flags for the distinct sample, if the fit has found them anyway.
    """

    rule: Rule
    screen: Screen
    notes: Sequence[str]
    calibration: Calibration = Calibration()
    fences: Fences | None = None
    left_out: LeftOut | None = None
    outliers: Mask | None = None
    shifts: Array | None = None  # for the `Decision`


class Unscreened(NamedTuple):
    """A rule that can predict as it stands, and how to make the rest of its fit from the rows."""

    rule: Rule
    notes: Sequence[str]
    finish: Callable[[Rows], Fitted]


class Prepared(NamedTuple):
    """The features that a classifier settled on, and the rows in them.

    Features that were chosen to suit the labels flatter any later check on the same rows, so a
    calibrated rule has its temperature multiplied by `softening`.
    """

    features: Features
    rows: Rows
    notes: Sequence[str] = ()
    softening: float = 1.0


class _WhenFinished:
    """An attribute that is set once the model has finished its fit."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        if self.name not in model._finish():
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return vars(model)[self.name]


class Discriminant(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """Base class. A subclass takes `priors` and `costs`, and implements `_learn`.

    The fitted state is `classes_`, `class_counts_`, `features_`, `fences_`, `rule_`, `decision_`,
    `screen_` and `notes_`; and, of the training rows, `outliers_` and `left_out_`. Every other
    attribute is derived from those.

    Finding outliers is half of a published method's work on a small table, and studies and
    cross-validation never ask for them. So that waits, with a copy of the rows, until it is needed.
    """

    priors: Any
    costs: Any
    features_: Features
    rule_: Any
    screen_: Screen = cast(Any, _WhenFinished())
    outliers_: Mask = cast(Any, _WhenFinished())
    left_out_: LeftOut | None = cast(Any, _WhenFinished())

    @abstractmethod
    def _learn(self, rows: Rows, priors: Array, costs: Array | None) -> Fitted | Unscreened:
        """Fit the rule and the screen. Only methods published with priors and costs use those."""

    def _prepare(self, rows: Rows, encoding: Encoding) -> Prepared:
        """Decide on the features. By default they are the encoded columns."""
        return Prepared(Features(encoding), rows)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to the rows X, of shape (n_samples, n_features), with labels y. NaN means missing.

        X may have text and category columns, each of which becomes 0/1 features.
        A whole-number `sample_weight` counts as so many rows; fractions only say how rows count
        beside each other. Rows that share a value of `groups`, such as one subject's replicates,
        are left out together wherever the fit validates itself.
        """
        data = encode(X, sample_weight)
        values, n_jobs = data.values, getattr(self, "n_jobs", None)
        check_jobs(n_jobs)
        _name_infinities(values, Features(data.encoding))
        classes, codes = as_codes(y, len(values))
        weights, groups = as_weights(sample_weight, len(values)), as_groups(groups, len(values))
        if weights is None or weights.all():
            rows = ArrayRows(values, codes, n_jobs, weights, groups)
            return self.fit_rows(rows, classes, data.encoding)
        kept = weights > 0
        present, codes = np.unique(codes[kept], return_inverse=True)
        groups = None if groups is None else groups[kept]
        with self._restored_on_failure():
            rows = ArrayRows(values[kept], codes, n_jobs, weights[kept], groups)
            self.fit_rows(rows, classes[present], data.encoding)
            self.outliers_ = self.is_outlier(data)
        return self

    def fit_rows(self, rows: Rows, classes: NDArray[Any], encoding: Encoding | None = None) -> Self:
        """Fit to rows that are already validated and coded as `encoding` says, in memory or not."""
        if len(classes) < 2:
            raise InputError(
                f"There is only one class, {classes.tolist()[0]!r}. At least two are needed."
            )
        if len(classes) > MOST_CLASSES:
            raise InputError(
                f"y has {len(classes):,} different values, like an ID or a measurement. "
                f"At most {MOST_CLASSES:,} classes are supported."
            )
        priors, costs = as_priors(self.priors, classes, rows.shares), as_costs(self.costs, classes)
        with self._restored_on_failure(), serial_blas:
            self.classes_, self.class_counts_ = classes, rows.totals
            encoding = encoding or Encoding.numbered(rows.n_features)
            self.features_, rows, notes, softening = self._prepare(rows, encoding)
            fitted = self._learn(rows, priors, costs)
            for name in "screen_", "outliers_", "left_out_", "label_noise_", "_unfinished":
                self.__dict__.pop(name, None)
            self.rule_, self.notes_, self.fences_ = fitted.rule, [*notes, *fitted.notes], None
            temperature, constants = Calibration()
            if isinstance(fitted, Fitted):
                self.fences_, (temperature, constants) = fitted.fences, fitted.calibration
                self._screen(fitted, rows)
            elif isinstance(rows, ArrayRows) and rows.X.size <= _MOST_WAITING_CELLS:
                self._unfinished = fitted.finish, rows.copy()
            else:
                self._screen(fitted.finish(rows), rows)
            if self.fences_:  # the published methods have neither fences nor a calibration
                temperature, constants = temperature * softening, constants / softening
            constants, shifts = constants + np.zeros(len(priors)), getattr(fitted, "shifts", None)
            self.decision_ = Decision(temperature, constants, priors, costs, shifts)
        return self

    def _screen(self, fitted: Fitted, rows: Rows) -> None:
        """Keep the screen, and what it says of the training rows."""
        screen, sample = fitted.screen, rows.sample
        if (
            fitted.outliers is not None
            and isinstance(rows, ArrayRows)
            and sample is sample.distinct
            and 3 * len(sample.X) > len(rows.X)  # Copying out the other rows is then worth it.
        ):
            outliers, is_other = np.empty(len(rows.X), bool), np.ones(len(rows.X), bool)
            outliers[rows.chosen], is_other[rows.chosen] = fitted.outliers, False
            if is_other.any():
                outliers[is_other] = screen.flags(rows.X[is_other], rows.codes[is_other])
        else:
            outliers = np.concatenate(list(rows.map(screen.flags)))
        left_out = fitted.left_out and as_evidence(fitted.left_out, rows, screen, outliers)
        self.screen_, self.outliers_, self.left_out_ = screen, outliers, left_out

    def _finish(self) -> dict[str, Any]:
        """The fitted state, once any work that was put off is done and its rows are let go."""
        if unfinished := vars(self).get("_unfinished"):
            finish, rows = unfinished
            with serial_blas:
                self._screen(finish(rows), rows)
            self.__dict__.pop("_unfinished", None)
        return self.__dict__

    def __getstate__(self) -> Any:
        """A pickle never holds the training rows."""
        self._finish()
        return super().__getstate__()

    @cached_property
    def label_noise_(self) -> NoisePosterior:
        """The rate of wrong labels, fitted to `left_out_` when first asked for. It is saved."""
        if self.left_out_ is None:
            return NoisePosterior.assumed(self.temperature_, self.class_counts_)
        return NoisePosterior.fit(self.left_out_, Separation.of(self.rule_, self.screen_))

    @property
    def encoding_(self) -> Encoding:
        """The columns of X, with their categories."""
        return self.features_.encoding

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return len(self.encoding_.columns)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns of X, if it had any."""
        if not self.encoding_.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.encoding_.names, dtype=object)

    @property
    def means_(self) -> Array:
        """The classes' centres, of shape (n_classes, n_features)."""
        return self.rule_.centres

    @property
    def priors_(self) -> Array:
        """The classes' prior probabilities."""
        return self.decision_.priors

    @property
    def temperature_(self) -> float:
        """The divisor of the log-likelihoods."""
        return self.decision_.temperature

    def decision_function(self, X: Any) -> Array:
        """Log posteriors up to a constant in each row; with two classes, the second's log odds."""
        scores = self._by_chunk(self._scores, self._features(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row or, with `costs`, the least costly answer."""
        codes = self._by_chunk(self._answers, self._features(X))
        return self.classes_.take(codes)

    def predict_proba(self, X: Any) -> Array:
        """Posterior probabilities, of shape (n_samples, n_classes)."""
        return self._by_chunk(lambda rows: softmax(self._scores(rows), axis=1), self._features(X))

    def predict_log_proba(self, X: Any) -> Array:
        """Logarithms of the posterior probabilities."""
        X = self._features(X)
        return self._by_chunk(lambda rows: log_softmax(self._scores(rows), axis=1), X)

    def mahalanobis(self, X: Any) -> Array:
        """Squared distances from each class over the cells present, (n_samples, n_classes)."""
        X = self._features(X)
        return self._by_chunk(self.rule_.distances, X)

    def is_outlier(self, X: Any) -> Mask:
        """Whether each row is unlike every class, as a whole or in one cell."""
        return self._by_chunk(self._flags, self._features(X))

    def wild_cells(self, X: Any) -> Mask:
        """Which cells no class could have produced. All but the published methods ignore them."""
        X = self._features(X)
        refuse_infinities(X)
        return (self.fences_ or self.screen_.fences).wild(X)

    def _tame(self, X: Array) -> Array:
        """The rows as the rule sees them."""
        return self.fences_.blank(X) if self.fences_ else X

    def _scores(self, X: Array) -> Array:
        return self.decision_.scores(self.rule_.log_likelihoods(self._tame(X)))

    def _answers(self, X: Array) -> Codes:
        return self.decision_.answers(self._scores(X))

    def _flags(self, X: Array) -> Mask:
        return self.screen_.flags(X, self._answers(X))

    def _by_chunk(self, function: Callable[[Array], NDArray[Any]], X: Array) -> NDArray[Any]:
        """A function of the rows, applied to as many at a time as fit the processor's cache."""
        parts = chunks(len(X), X.shape[1], len(self.classes_))
        return function(X) if len(parts) < 2 else np.concatenate([function(X[s]) for s in parts])

    @contextmanager
    def _restored_on_failure(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the old model whole."""
        state = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = state
            raise

    def _features(self, X: Any) -> Array:
        """New rows as features."""
        values = self._values(X)
        return self.features_.from_units(values)

    def _values(self, X: Any) -> Array:
        """New rows as features, still in the user's units."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self.features_.follows_scikit_learn(X):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        values = self.features_.values(X)
        _name_infinities(values, self.features_)
        return values

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _name_infinities(values: Array, features: Features) -> None:
    """The rules refuse infinities too, but know only a feature's position, and not its column."""
    encoding = features.encoding
    if (encoding.named or values.shape[1] != len(encoding.columns)) and np.isinf(values).any():
        refuse_infinities(values, features.used.owners)
