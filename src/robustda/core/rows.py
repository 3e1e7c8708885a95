"""Training rows as estimators see them: a sample to search on, and passes over all the chunks."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np

from robustda._threads import thread_map
from robustda._types import Array, Codes
from robustda._validation import refuse_infinities
from robustda.core.moments import Estimate, Moments
from robustda.core.sample import Sample
from robustda.core.sampling import choose_rows, chunks, quotas
from robustda.errors import InputError

T = TypeVar("T")
Weigh = Callable[[Array], Array]

# Methods that need every row at once repeat weighted rows up to this many cells.
_MOST_REPEATED_CELLS = 2**27
# A class whose part of the common sample is this large needs no sample of its own.
_AMPLE_ROWS = 1000


class Rows(ABC):
    """Labelled rows, in memory or not.

    Attributes
    ----------
    counts : the number of rows in each class. A whole-number weight counts as so many rows.
    has_fractions : whether the weights are not all whole numbers. They then average 1.
    """

    counts: Codes
    n_features: int
    has_fractions = False

    @property
    @abstractmethod
    def sample(self) -> Sample:
        """All the rows if they are few, else as many from each class as `sampling.quotas` says."""

    @property
    @abstractmethod
    def has_missing(self) -> bool:
        """Whether any cell is NaN."""

    @abstractmethod
    def map(self, function: Callable[[Array, Codes], T]) -> Iterator[T]:
        """Call ``function(X, codes)`` on each chunk, and yield the results in order."""

    @abstractmethod
    def total(self, function: Callable[[Array, Codes, Array], T]) -> T:
        """The sum of ``function(X, codes, weights)`` over the chunks, in a fixed order."""

    @abstractmethod
    def of_class(self, code: int) -> Rows:
        """One class's rows, as a problem with a single class."""

    @abstractmethod
    def converted(self, convert: Callable[[Array], Array]) -> Rows:
        """The same rows with other features, which `convert` finds from each row alone."""

    @abstractmethod
    def arrays(self, method: str) -> tuple[Array, Codes]:
        """Every row at once. Rows that are not in memory refuse, naming the method."""

    @property
    def is_sampled(self) -> bool:
        """Whether `sample` leaves rows out."""
        return len(self.sample.X) < self.counts.sum()

    @property
    def totals(self) -> Array | Codes:
        """Each class's total weight."""
        return self.counts

    @property
    def shares(self) -> Array:
        """Each class's share of the weight."""
        return self.totals / self.totals.sum()

    @cached_property
    def distinct_counts(self) -> Array:
        """About how many rows each class has, if copies count once.

        Rows that the sample holds only once stand for those that it left out.
        """
        sample, distinct = self.sample, self.sample.distinct
        singles = np.bincount(distinct.codes, distinct.copies == 1, len(self.counts))
        return distinct.counts + singles * (self.counts / sample.counts - 1)

    def require_whole_weights(self, method: str) -> None:
        """Refuse fractions, for a method that counts rows."""
        if self.has_fractions:
            raise InputError(
                f"{method} counts rows, so its weights must be whole numbers. Round them, or use "
                'RobustLDA with method="auto" or "classical", which take fractions.'
            )

    def each_class(self, function: Callable[[int, Rows], T]) -> list[T]:
        """``function(code, its rows)`` for each class."""
        return [function(code, self.of_class(code)) for code in range(len(self.counts))]

    def refit(self, about: Estimate, moments: Callable[[Array, Codes, Array], Moments]) -> Estimate:
        """One pass: add up each chunk's moments, taken about an estimate, into a new estimate."""
        total = self.total(moments)
        return total.estimate(about.centres, about.scatter.scale, self.sample.resolution)

    def reweigh(self, estimate: Estimate, weigh: Weigh | None = None) -> Estimate:
        """One pass: means and covariance with each row weighted by ``weigh(squared distance)``.

        With missing cells this is also a step of the EM algorithm.
        """
        return self.refit(estimate, partial(_moments, estimate, weigh, self.sample.is_wide))


def _moments(
    estimate: Estimate, weigh: Weigh | None, wide: bool, X: Array, codes: Codes, weights: Array
) -> Moments:
    residuals = estimate.residuals(X, codes)
    return residuals.moments(weights * weigh(residuals.distances()) if weigh else weights, wide)


class ArrayRows(Rows):
    """Rows in a NumPy array. `codes` run from 0 to K - 1, and every class occurs.

    `weights` are positive. Rows with the same code in `groups` are only ever left out together.
    """

    def __init__(
        self,
        X: Array,
        codes: Codes,
        n_jobs: int | None = None,
        weights: Array | None = None,
        groups: Codes | None = None,
    ) -> None:
        self.X, self.codes, self.n_jobs, self.groups = X, codes, n_jobs, groups
        self.n_features = X.shape[1]
        if weights is not None and np.any(weights != weights.round()):
            self.has_fractions, weights = True, weights / weights.mean()
        self.weights = weights
        self._repeats = None if self.has_fractions else weights
        self.counts = np.bincount(codes, self._repeats).astype(np.intp)

    @property
    def totals(self) -> Array | Codes:
        """Each class's total weight."""
        return np.bincount(self.codes, self.weights) if self.has_fractions else self.counts

    @cached_property
    def chosen(self) -> Codes:
        """The positions of the sample's rows."""
        self.has_missing  # noqa: B018 - refuses infinities before anything is computed
        wanted = quotas(self.counts, self.n_features)
        return choose_rows(self.X, self.codes, wanted, self._repeats, self.n_jobs)

    @cached_property
    def sample(self) -> Sample:
        """A sample that does not depend on the order of the rows."""
        chosen, fractions = self.chosen, self.weights if self.has_fractions else None
        weights, groups = _take(fractions, chosen), _take(self.groups, chosen)
        X = np.ascontiguousarray(self.X[chosen])
        return Sample.of(X, self.codes[chosen], len(self.counts), weights, groups)

    @cached_property
    def has_missing(self) -> bool:
        """Whether any cell is NaN."""
        return any(list(self.map(lambda X, _: any_missing(X))))

    def map(self, function: Callable[[Array, Codes], T]) -> Iterator[T]:
        """Call a function on each chunk, in `n_jobs` threads."""
        return self._each_chunk(lambda part: function(self.X[part], self.codes[part]))

    def total(self, function: Callable[[Array, Codes, Array], T]) -> T:
        """The sum of a function over the chunks, in `n_jobs` threads."""

        def call(part: slice) -> T:
            codes = self.codes[part]
            weights = np.ones(len(codes)) if self.weights is None else self.weights[part]
            return function(self.X[part], codes, weights)

        return reduce(operator.add, self._each_chunk(call))

    def of_class(self, code: int) -> ArrayRows:
        """One class's rows, copied."""
        own = np.flatnonzero(self.codes == code)
        X, codes = self.X.take(own, axis=0), np.zeros_like(own)
        rows = ArrayRows(X, codes, self.n_jobs, _take(self.weights, own), _take(self.groups, own))
        if self.counts[code] > self.sample.counts[code] >= max(_AMPLE_ROWS, 20 * self.n_features):
            rows.chosen = own.searchsorted(self.chosen[self.sample.codes == code])
        return rows

    def copy(self) -> ArrayRows:
        """The same rows and sample, safe from later changes to the caller's arrays."""
        rows = copy(self)
        for name in "X", "codes", "weights", "_repeats":
            setattr(rows, name, copy(getattr(self, name)))
        return rows

    def converted(self, convert: Callable[[Array], Array]) -> ArrayRows:
        """The same rows with other features."""
        X = np.concatenate(list(self.map(lambda chunk, _: convert(chunk))))
        return ArrayRows(X, self.codes, self.n_jobs, self.weights, self.groups)

    def arrays(self, method: str) -> tuple[Array, Codes]:
        """Every row at once, repeated as its weight says."""
        if self.weights is None:
            return self.X, self.codes
        self.require_whole_weights(method)
        if int(self.counts.sum()) * self.n_features > max(_MOST_REPEATED_CELLS, self.X.size):
            raise InputError(
                f"The weights add up to {self.counts.sum():,} rows, too many for {method} to hold "
                'at once. Use smaller weights, or RobustLDA with method="auto".'
            )
        repeats = self.weights.astype(np.intp)
        return self.X.repeat(repeats, axis=0), self.codes.repeat(repeats)

    def _each_chunk(self, function: Callable[[slice], T]) -> Iterator[T]:
        return thread_map(function, chunks(*self.X.shape), self.n_jobs)


def _take(values: Any, positions: Codes) -> Any:
    return None if values is None else values[positions]


def any_missing(X: Array) -> bool:
    """Whether any cell is NaN. Infinities are refused."""
    if np.isfinite(X).all():
        return False
    refuse_infinities(X)
    return True
