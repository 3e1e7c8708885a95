"""Wild cells: those that lie outside their class's fences."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtr, ndtri, stdtrit, xlogy

from robustda._jit import frozen, jit
from robustda._types import Array, Codes, Mask
from robustda._validation import refuse_infinities
from robustda.core.classes import each_class
from robustda.core.sample import Sample
from robustda.univariate.ordered import sample_sizes
from robustda.univariate.samples import transposed
from robustda.univariate.spread import untied_scale

#: Fences stand at least this many robust standard deviations from a class's median.
CELL_LIMIT = 4.5
# A class's own spread counts as much as the pooled one once it has this many rows.
_CLASS_PRIOR_ROWS = 3
# The share of good new rows that may have a wild cell.
_FALSE_ALARMS = 0.005
# A scale from the median deviation is as steady as a standard deviation from this share of rows.
_MAD_EFFICIENCY = 0.37
# Tails are measured at the points that lie 1 and 2 such steps out in a normal distribution.
_TAIL_STEP = 0.7
_TAIL_CAUTION = 1.0  # about the standard error of their ratio, times the root of the cells' number
# A tail ends within so many times its farthest cell, however fast its first steps grow.
_LONGEST_TAIL = 4
# Cells past the plain fence are a group, and no tail, if they outnumber those in its outer half by
# this factor, and their quartiles differ by less than it.
_APART, _FEWEST_APART = 2.0, 4
# The chance that cells which have nothing to do with the class open a fence.
_OPENING_LEVEL = 0.001
# An opened fence stands so many times as far out as the upper quartile of those cells.
_OPENED_REACH = 3
# From this many columns, the log of a good row's farthest cell has about a Gumbel distribution.
_MANY_COLUMNS = 20
# The shares of rows at which that distribution is measured, and the share that fences then hold.
_QUARTILES, _ROWS_HELD = (0.25, 0.75), 0.98
# Wild cells in more than this share are errors, unless they thin out as a tail does.
_MOST_TAIL_CELLS = 0.01


@dataclass(frozen=True, eq=False)
class Fences:
    """For each class and column, the lowest and the highest believable value.

    A cell of a row whose class is unknown is wild if it lies beyond the fences of every class.
    """

    low: Array
    high: Array

    @classmethod
    def around(cls, sample: Sample) -> Fences:
        """At 4.5 pooled scales from the median, or further for a class with more spread."""
        own = each_class(
            lambda x: untied_scale(x)[0], sample.residuals, sample.codes, len(sample.counts)
        )
        trust = sample.counts / (sample.counts + _CLASS_PRIOR_ROWS)
        reach = CELL_LIMIT * np.maximum(own, 1) ** trust[:, None] * sample.scale
        return cls(sample.centres - reach, sample.centres + reach)

    def stretched(self, sample: Sample, rows: Mask) -> Fences:
        """`around`'s fences, moved out so that few new rows like these will have a wild cell.

        That takes more with many columns, with few rows, and on the side of a long tail.
        """
        n, p = sample.X.shape
        chance, unit = _FALSE_ALARMS / (2 * p), (self.high / 2 - self.low / 2) / CELL_LIMIT
        least = max(-stdtrit(max(_MAD_EFFICIENCY * n, 3), chance), CELL_LIMIT)
        with np.errstate(over="ignore", invalid="ignore"):
            ordered = transposed(sample.residuals[rows] * (sample.scale / unit)[sample.codes[rows]])
            ordered.sort()
            down, up = np.fmax(_tail_ends(ordered, -ndtri(chance)), least)
            return Fences(sample.centres - down * unit, sample.centres + up * unit)

    def widened(self, sample: Sample) -> Fences:
        """Moved out by one factor, to where long tails take the farthest cell of a good row.

        Among many columns, a tail that is rare in each is common in the rows. The quartiles of the
        rows' farthest cells say where it ends. Only cells inside the fences have a say, and the
        fences grow until they take in no more: so they follow a tail, but cross no gap to gross
        errors, however many rows have one.
        """
        X, (low, high) = sample.X, self.outer
        if X.shape[1] < _MANY_COLUMNS:
            return self
        counts = self.counts(X)
        is_gross = 2 * counts > X.shape[1]  # Such rows are no part of a tail.
        if np.mean((counts == 0) | is_gross) >= _ROWS_HELD:
            return self
        X = X[~is_gross]
        lowest, highest = (
            np.take_along_axis(sample.centres, owners[None], axis=0)
            for owners in (self.low.argmin(axis=0), self.high.argmax(axis=0))
        )
        with np.errstate(all="ignore"):
            sizes = np.fmax((X - lowest) / (low - lowest), (X - highest) / (high - highest))
        rows, columns = np.nonzero(sizes > 1)
        beyond, inside = sizes[rows, columns], sizes.max(axis=1, where=sizes <= 1, initial=0)
        # A tail with a variance thins out faster than 1 / x².
        if len(beyond) > _MOST_TAIL_CELLS * X.size and np.mean(beyond > 2) > 1 / 2**2:
            return self
        longest = np.sqrt(len(beyond) / len(X) / (1 - _ROWS_HELD))

        def farthest(limit: float) -> Array:
            """Each row's farthest cell within the limit, in fences."""
            ends = inside.copy()
            np.maximum.at(ends, rows, np.where(beyond <= limit, beyond, 0))
            return ends

        first, third, last = -np.log(-np.log([*_QUARTILES, _ROWS_HELD]))
        enough = min(np.quantile(farthest(np.inf), _ROWS_HELD, method="higher"), longest)
        factor = 1.0
        while True:
            lower, upper = np.quantile(farthest(factor), _QUARTILES)
            end = upper * (upper / lower) ** ((last - third) / (third - first)) if lower else 0
            if min(end, enough) <= factor:
                return self.times(factor, sample.centres) if factor > 1 else self
            factor = float(min(end, enough))

    def tightened(self, sample: Sample) -> Fences:
        """Back at `CELL_LIMIT` pooled scales, where under a third of a class's cells are a group.

        Such cells widen their own class's fences, and would make a column of noise look useful.
        """
        own, sizes = sample.codes == np.arange(len(self.low))[:, None], np.abs(sample.residuals)
        beyond, outer = (1.0 * own @ (sizes > limit) for limit in (CELL_LIMIT, CELL_LIMIT / 2))
        apart = (beyond > _APART * (outer - beyond)) & (3 * beyond < sample.counts[:, None])
        low, high = (sample.centres + sign * CELL_LIMIT * sample.scale for sign in (-1, 1))
        return Fences(np.where(apart, low, self.low), np.where(apart, high, self.high))

    def opened(self, sample: Sample) -> Fences:
        """Moved past the extremes of each column whose extremes tell the class, by a G test."""
        X, shares = sample.X, sample.counts / len(sample.X)
        critical, ends = chdtri(len(shares) - 1, _OPENING_LEVEL), []
        for sign, fence, outer in (-1, self.low, self.outer[0]), (1, self.high, self.outer[1]):
            fence = sign * fence
            rows, columns = np.nonzero(sign * X > sign * outer)
            counts = np.zeros(fence.shape)
            np.add.at(counts, (sample.codes[rows], columns), 1)
            expected = np.outer(shares, np.maximum(counts.sum(axis=0), 1))
            for j in np.flatnonzero(2 * xlogy(counts, counts / expected).sum(axis=0) > critical):
                middle = sample.centres[:, j].mean()
                beyond = sign * (X[rows[columns == j], j] - middle)
                end = sign * middle + _OPENED_REACH * np.quantile(beyond, 0.75)
                fence[:, j] = np.where(counts[:, j], np.maximum(fence[:, j], end), fence[:, j])
            ends.append(sign * fence)
        return Fences(*ends)

    def enclosing(self, sample: Sample) -> Fences:
        """Moved out where needed, to half as far again as each class's most extreme cell."""
        least, most = (
            each_class(end.reduce, sample.X, sample.codes, len(sample.counts))
            for end in (np.fmin, np.fmax)
        )
        with np.errstate(over="ignore"):
            low, high = least + (least - sample.centres) / 2, most + (most - sample.centres) / 2
        return Fences(np.fmin(self.low, low), np.fmax(self.high, high))

    def times(self, factor: float, centres: Array) -> Fences:
        """So many times as far from the classes' centres."""
        with np.errstate(over="ignore"):
            return Fences(*(centres + factor * (ends - centres) for ends in (self.low, self.high)))

    def within(self, other: Fences) -> Fences:
        """Drawn in, where needed, to another's outer fences."""
        return Fences(np.maximum(self.low, other.outer[0]), np.minimum(self.high, other.outer[1]))

    @cached_property
    def outer(self) -> tuple[Array, Array]:
        """The lowest and the highest value that any class could have, each of shape (1, p)."""
        return self.low.min(axis=0, keepdims=True), self.high.max(axis=0, keepdims=True)

    def wild(self, X: Array, codes: Codes | None = None) -> Mask:
        """Which cells are wild for the class given for their row or, with none, for every class."""
        low, high = self.outer if codes is None else (self.low[codes], self.high[codes])
        return np.less(X, low) | np.greater(X, high)

    def counts(self, X: Array, codes: Codes | None = None) -> Array:
        """How many wild cells each row has."""
        low, high = self.outer if codes is None else (self.low, self.high)
        codes = np.zeros(len(X), np.intp) if codes is None else codes
        return _count(frozen(X), frozen(codes), frozen(low), frozen(high))

    def blank(self, X: Array, codes: Codes | None = None, counts: Array | None = None) -> Array:
        """X with NaN in its wild cells, whose `counts` may be known. It is copied only if needed.

        Where most of a row's cells are wild, the others are not believed either.
        """
        counts = self.counts(X, codes) if counts is None else counts
        (rows,) = (counts > 0).nonzero()
        if not len(rows):
            return X
        refuse_infinities(X.take(rows, axis=0))
        X, is_mostly_wild = X.copy(), 2 * counts[rows] > X.shape[1]
        X[rows[is_mostly_wild]] = np.nan
        if len(rows := rows[~is_mostly_wild]):
            spoilt = X.take(rows, axis=0)
            spoilt[self.wild(spoilt, None if codes is None else codes[rows])] = np.nan
            X[rows] = spoilt
        return X


def _tail_ends(ordered: Array, z: float) -> Array:
    """How far each sorted row reaches, down and up, at the normal score z. Zeros are ties.

    Each step out in normal scores is taken to be longer than the last by a constant factor, as in
    a log-normal tail. The first two steps give that factor, less what chance could explain.
    """
    if not ordered.size:
        return np.zeros((2, len(ordered)))
    last, columns = sample_sizes(ordered, omit_nan=True) - 1, np.arange(len(ordered))
    signs, ends = np.array([[-1], [1]]), np.array([0 * last, last])

    def at(places: Codes) -> Array:
        """The sizes of the cells so many places in from each end."""
        return signs * ordered[columns, np.minimum(ends - signs * places, last)]

    limits = 1e-9, CELL_LIMIT / 2, CELL_LIMIT
    inner, outer, beyond = np.array([[ordered < -x, ordered > x] for x in limits]).sum(axis=3)
    is_group = beyond > _APART * (outer - beyond) + _FEWEST_APART
    apart = beyond * (is_group & (at(beyond // 4) < _APART * at(3 * beyond // 4)))
    sizes = inner - apart
    shares = 2 * ndtr(-_TAIL_STEP * np.array([[[1]], [[2]]]))
    first, second = at(apart + (shares * sizes).astype(np.intp))
    first = np.where(sizes > 0, first, np.nan)
    growth = np.maximum(second / first - 1 - _TAIL_CAUTION / np.sqrt(sizes + 1), 1 + 1e-4)
    reach = first * (growth ** (z / _TAIL_STEP) - 1) / (growth - 1)
    return np.minimum(reach, _LONGEST_TAIL * at(apart))


@jit
def _count(X: Array, codes: Codes, low: Array, high: Array) -> Array:
    counts = np.empty(len(X))
    for i in range(X.shape[0]):
        row, lowest, highest, count = X[i], low[codes[i]], high[codes[i]], 0
        for j in range(X.shape[1]):
            count += (row[j] < lowest[j]) | (row[j] > highest[j])
        counts[i] = count
    return counts
