"""From trimming to a scatter: fill in the gaps, and make up for the rows that were trimmed."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import chdtri

from robustda._types import Array, Codes
from robustda.core.moments import Estimate, Residuals
from robustda.core.sample import Sample
from robustda.core.scatter import Completion
from robustda.covariance.auto.trimming import RowDistances, TrimmedFit
from robustda.covariance.shrinkage import likeliest_shrinkage

_NORMAL_POINTS = 201
# A row with m gaps takes about m³ steps. Past this many in all, the doubt comes from fewer rows.
_MOST_STEPS, _FEWEST_ROWS = 2e8, 300


def filling_estimate(
    sample: Sample, trimmed: TrimmedFit, weights: Array, X: Array | None = None
) -> Estimate:
    """An estimate for all the sample's columns, to fill in the missing cells of X by.

    By default X has the sample's rows, without the cells that are wild for their class.
    """
    if sample.measured.all():
        return trimmed.estimate
    X = trimmed.fences.blank(sample.X, sample.codes) if X is None else X
    residuals: Residuals = sample.start.residuals(X, sample.codes)
    if residuals.completion is None:
        return sample.start
    estimate = sample.fit(residuals, weights)
    return estimate.shrunk(likeliest_shrinkage(estimate, residuals, weights))


def tame_residuals(
    about: Estimate, trimmed: TrimmedFit, distances: RowDistances, X: Array, codes: Codes
) -> Residuals:
    """Rows, with the cells that are wild for their class filled in, given where they stand."""
    known = distances.residuals if about is trimmed.estimate else None
    return filled_in(about, known.cells if known else trimmed.fences.blank(X, codes), codes, known)


def filled_in(
    about: Estimate, X: Array, codes: Codes, earlier: Residuals | None = None
) -> Residuals:
    """`about.residuals` of some rows, with short cuts where their gaps are very many.

    `earlier` are the same rows about the same estimate, with perhaps other cells missing.
    """
    is_known = earlier is not None and earlier.cells is X
    if earlier and is_known and not _lacks_doubt(earlier):
        return earlier
    if X.shape[1] ** 3 * len(X) < 2 * _MOST_STEPS or about.scatter.is_wide:
        return about.residuals(X, codes)
    missing = np.isnan(X)
    counts = missing.sum(axis=1, dtype=np.float64)
    (gappy,) = ((counts > 0) & (counts < X.shape[1])).nonzero()
    step = min(int(np.sum(counts[gappy] ** 3) / _MOST_STEPS), len(gappy) // _FEWEST_ROWS)
    if step < 2 and not is_known:
        return about.residuals(X, codes)
    few = gappy[:: max(step, 1)]
    doubt = np.empty((0, 0))
    if completion := about.residuals(X[few], codes[few]).completion:
        # Each column's doubt is in proportion to its gaps in all the rows, not in those few.
        in_all, in_few = missing[gappy].sum(axis=0), missing[few].sum(axis=0)
        factors = np.sqrt(in_all / in_all.sum() * in_few.sum() / np.maximum(in_few, 1))
        doubt = completion.doubt * factors * factors[:, None]
    if earlier and is_known:
        values = earlier.values
    elif earlier:
        (changed,) = ((earlier.cells != X) & ~(missing & np.isnan(earlier.cells))).any(1).nonzero()
        values = earlier.values.copy()
        values[changed] = Residuals.about(
            X[changed], codes[changed], about.centres, about.scatter
        ).values
    else:
        values = Residuals.about(X, codes, about.centres, about.scatter).values
    completion = Completion(counts, counts[:0], counts[:0], doubt)
    return Residuals(values, codes, about.centres, about.scatter, completion, X)


def _lacks_doubt(residuals: Residuals) -> bool:
    completion = residuals.completion
    return completion is not None and not completion.doubt.size and not residuals.scatter.is_wide


def consistency(
    weigh: Callable[[RowDistances], Array], distances: RowDistances, dimensions: int
) -> float:
    """The factor that restores the scatter of normal rows after they were weighted like these."""
    kept = distances.ordinary
    normal = _normal_distances(max(dimensions, 1))
    over_median = normal / normal[_NORMAL_POINTS // 2]
    median_over_cutoff = distances.over_cutoff[kept].sum() / (
        distances.over_median[kept].sum() or 1
    )
    weights = weigh(RowDistances(over_median * median_over_cutoff, over_median, normal < 0))
    return float(normal.mean() * weights.sum() / (weights @ normal)) if dimensions else 1.0


@lru_cache
def _normal_distances(dimensions: int) -> Array:
    """Evenly spaced quantiles of normal rows' squared distances."""
    return chdtri(dimensions, (np.arange(_NORMAL_POINTS) + 0.5) / _NORMAL_POINTS)
