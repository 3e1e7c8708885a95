"""The regressions on all the rows, by moments that add up over chunks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from robustda._types import Array, Codes, Mask
from robustda.core.moments import Moments
from robustda.core.rows import Rows
from robustda.discriminant.fda.bases import Curves, Kernel
from robustda.discriminant.fda.ridge import Ridge, moments
from robustda.discriminant.fda.rule import Inputs, blocks
from robustda.outliers.screen import Screen

#: What a row that the linear fit set aside counts for.
FAR_WEIGHT = 0.05
# More rows than this no longer improve a kernel's few coefficients.
_KERNEL_ROWS = 150_000
# A row draws its lot from the last four digits of its squared length, to eight decimals.
_DECIMALS, _LOTS = 8, 10_000


def is_far(screen: Screen | None, X: Array, codes: Codes) -> Mask:
    """Rows that are wild in most cells, or far in the rest. With no screen, all rows are data."""
    if screen is None:
        return np.zeros(len(X), bool)
    return screen.flags(screen.fences.blank(X), codes) | (2 * screen.fences.counts(X) > X.shape[1])


def refit(
    rows: Rows, bases: Sequence[Curves | Kernel], inputs: Inputs, screen: Screen | None
) -> list[Ridge]:
    """One pass, which treats every row as the sample's were treated."""
    keys, counts = np.unique(_keys(inputs.of(rows.sample.X)), return_counts=True)
    chances = np.minimum(np.ceil(_LOTS * _KERNEL_ROWS / len(rows.counts) / rows.counts) / _LOTS, 1)
    per_weight = rows.distinct_counts / rows.totals
    sums = rows.total(_ChunkMoments(inputs, bases, screen, per_weight, chances, keys[counts > 1]))
    return [Ridge.from_moments(own, basis.penalty) for own, basis in zip(sums, bases, strict=True)]


@dataclass(frozen=True, eq=False)
class _ChunkMoments:
    """`per_weight` makes copies count once. The kernels see each class's rows with these `chances`.

    Equal rows draw the same lot, so those with `common` keys are always seen.
    """

    inputs: Inputs
    bases: Sequence[Curves | Kernel]
    screen: Screen | None
    per_weight: Array
    chances: Array
    common: Codes

    def __call__(self, X: Array, codes: Codes, weights: Array) -> NDArray[np.object_]:
        Z, far = self.inputs.of(X), is_far(self.screen, X, codes)
        weights = weights * self.per_weight[codes] * np.where(far, FAR_WEIGHT, 1)
        keys = _keys(Z)
        chances = np.where(np.isin(keys, self.common), 1, self.chances[codes])
        drawn = np.flatnonzero(keys % _LOTS < _LOTS * chances)
        thinned = Z[drawn], codes[drawn], weights[drawn] / chances[drawn]
        sums = np.empty(len(self.bases), object)
        for place, basis in enumerate(self.bases):
            part = (Z, codes, weights) if isinstance(basis, Curves) else thinned
            sums[place] = reduce(add, self._by_block(basis, *part))
        return sums

    def _by_block(
        self, basis: Curves | Kernel, Z: Array, codes: Codes, weights: Array
    ) -> Iterator[Moments]:
        for block in blocks(max(len(Z), 1)):
            yield moments(basis.expand(Z[block]), codes[block], weights[block], len(self.chances))


def _keys(Z: Array) -> Codes:
    return np.rint(10**_DECIMALS * np.vecdot(Z, Z)).astype(np.intp)
