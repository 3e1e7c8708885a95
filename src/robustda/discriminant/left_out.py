"""Leave-one-out log-likelihoods in closed form, for a whole range of shrinkages at once.

Leaving a row out changes a scatter by a matrix of rank one, so one eigendecomposition serves every
row and every shrinkage. There are no folds to draw, and so nothing random. The results have the
shape (shrinkages, classes, rows).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustda._types import Array, Codes
from robustda.core.moments import Estimate, standardise
from robustda.covariance.shrinkage import ShrinkagePath


class ScoredRows(NamedTuple):
    """Complete rows as the fit saw them, with their weights there.

    `predict` may see some rows otherwise. Those are at the positions `changed`, and are `seen`.
    `coordinates` are the fitted residuals along the pooled fit's axes, if those are known.
    """

    fitted: Array
    codes: Codes
    weights: Array
    changed: Codes
    seen: Array
    coordinates: Array | None = None


def linear_left_out(estimate: Estimate, rows: ScoredRows, intensities: Array) -> Array:
    """Under an unshrunk pooled estimate, moved towards its diagonal by each intensity."""
    centres, scatter, scale = estimate.centres, estimate.scatter, estimate.scatter.scale
    inflation = estimate.inflation(rows.codes, rows.weights)
    pull = np.outer(1 - intensities, rows.weights * inflation / estimate.degrees_of_freedom)
    path = ShrinkagePath(scatter.axes, scatter.variances, intensities)
    if (r := rows.coordinates) is None:
        r = path.coordinates(standardise(rows.fitted, rows.codes, centres, scale)[0])
    coordinates = [r, *map(path.coordinates, _seen_and_centres(rows, centres, scale))]
    classes = np.arange(len(estimate.centres))
    return _log_likelihoods(path, rows, coordinates, classes, pull, inflation)


def quadratic_left_out(
    own: Sequence[Estimate], pooled: Estimate, rows: ScoredRows, shares: Array
) -> Array:
    """Under each class's own scatter, blended with the pooled one by `shares` (shrinkages, K)."""
    common = pooled.scatter
    fitted = standardise(rows.fitted, rows.codes, pooled.centres, common.scale)[0]
    white = [*map(common.whiten, [fitted, *_seen_and_centres(rows, pooled.centres, common.scale)])]
    inflation = pooled.inflation(rows.codes, rows.weights)
    results = np.empty((len(shares), len(own), len(rows.codes)))
    for k, (estimate, share) in enumerate(zip(own, shares.T, strict=True)):
        factor = common.whiten(estimate.scatter.factor * (estimate.scatter.scale / common.scale))
        _, roots, axes = np.linalg.svd(factor, full_matrices=False)
        # A row is part of its own class's scatter, and through the pooled one of every class's.
        pull = np.outer(1 - share, rows.codes == k) / estimate.degrees_of_freedom
        pull += share[:, None] * (1 - pooled.shrinkage) / pooled.degrees_of_freedom
        pull *= rows.weights * inflation
        path = ShrinkagePath(axes.T, roots**2, share)
        coordinates = [*map(path.coordinates, white)]
        results[:, [k]] = _log_likelihoods(path, rows, coordinates, np.array([k]), pull, inflation)
    return results


def _seen_and_centres(rows: ScoredRows, centres: Array, scale: Array) -> list[Array]:
    """The changed rows' residuals as seen, and the centres, both standardised."""
    return [
        standardise(rows.seen, rows.codes[rows.changed], centres, scale)[0],
        (centres - centres.sum(axis=0) / len(centres)) / scale,
    ]


def _log_likelihoods(
    path: ShrinkagePath,
    rows: ScoredRows,
    coordinates: Sequence[Array],
    targets: Codes,
    pull: Array,
    inflation: Array,
) -> Array:
    """For the target classes, once each row has taken ``pull r rᵀ`` out of the scatter S.

    With e a row's offset from a centre, Sherman and Morrison's formula gives its squared distance
    as ``eᵀS⁻¹e + pull (eᵀS⁻¹r)² / (1 - pull rᵀS⁻¹r)``. Below, `sr` stands for ``sᵀS⁻¹r``, and so
    on, where s is the residual as seen, o the row's own centre and c a target's: e is s + o - c.
    """
    (r, s, centres), codes, changed = coordinates, rows.codes, rows.changed
    weighted = (centres[targets] * path.precisions[:, None]).reshape(-1, centres.shape[1])

    def with_targets(vectors: Array) -> Array:
        return (weighted @ vectors.T).reshape(len(pull), len(targets), -1)

    def with_own(vectors: Array, codes: Codes, products: Array) -> Array:
        if len(targets) < len(centres):
            return path.products(centres.take(codes, axis=0), vectors)
        return products[:, codes, np.arange(len(codes))]

    rr, cr, lengths = path.products(r, r), with_targets(r), path.products(centres, centres)
    sr, ss, cs = rr, rr, cr
    if len(changed):
        sr, ss, cs = rr.copy(), rr.copy(), cr.copy()
        sr[:, changed], ss[:, changed] = path.products(s, r[changed]), path.products(s, s)
        cs[:, :, changed] = with_targets(s)
    own_r = with_own(r, codes, cr)
    own_s = own_r.copy()
    own_s[:, changed] = with_own(s, codes[changed], cs[:, :, changed])
    remainder = np.maximum(1 - pull * rr, 1e-6)
    gain = pull / remainder

    distances = cr - (sr + own_r)[:, None]
    distances *= distances
    distances *= gain[:, None]
    few_classes = len(centres) < len(codes)
    cs += with_targets(centres).take(codes, axis=2) if few_classes else with_targets(centres[codes])
    cs *= 2
    distances -= cs
    distances += (ss + 2 * own_s + lengths.take(codes, axis=1))[:, None]
    distances += lengths[:, targets, None]

    # Without the row, its own class's centre moves away from it, so that e is s + moved r.
    moved = inflation - 1
    er = sr + moved * rr
    (own,) = ((codes >= targets[0]) & (codes <= targets[-1])).nonzero()
    own_distances = ss + moved * (sr + er) + gain * er * er
    distances[:, codes[own] - targets[0], own] = own_distances.take(own, axis=1)
    distances += (np.log(remainder) + path.log_determinants[:, None])[:, None]
    distances *= -0.5
    return distances
