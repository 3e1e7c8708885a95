"""Rescue a small class whose rows are outnumbered by wrong labels from a large one.

With 2% of rows positive and 5% of labels wrong, most "positives" are negatives. The class's core is
then a copy of the large class, and trimming would discard the true members.
"""

import numpy as np

from robustda._types import Array, Codes
from robustda.covariance.auto.cells import Fences
from robustda.covariance.auto.trimming import Judge, Standing, trim
from robustda.covariance.sample import Sample

_SIZE_RATIO = 2
_FEWEST_STRAYS = 5
_EXCESS_STRAYS = 0.1


def may_be_flooded(sample: Sample) -> bool:
    """Whether some class is small enough beside another."""
    return bool(sample.counts.max() >= _SIZE_RATIO * sample.counts.min())


def trim_pooled(sample: Sample) -> tuple[Judge, Array, Standing, bool]:
    """`trim`, begun again from the strays of any flooded class; and whether there was one."""
    judge, filled, standing = trim(sample, Fences.around(sample))
    codes = _drained(sample, judge, standing) if may_be_flooded(sample) else sample.codes
    if np.array_equal(codes, sample.codes):
        return judge, filled, standing, False
    drained = Sample.of(sample.X, codes, len(sample.counts))
    judge = trim(drained, Fences.around(drained))[0]
    residuals, standing = judge.assess(sample.X, sample.codes)
    return judge, residuals.filled(), standing, True


def _drained(sample: Sample, judge: Judge, standing: Standing) -> Codes:
    """The codes, with each flooded class's core handed to the large class that it copies.

    A class is flooded if its core cannot be told from a much larger class's, and it has many more
    rows outside the core than that class has.
    """
    counts, centres = sample.counts, judge.estimate.white_centres
    strays = np.bincount(sample.codes, ~standing.ordinary, len(counts))
    codes = sample.codes.copy()
    for k in np.flatnonzero(strays >= _FEWEST_STRAYS):
        gaps = np.where(
            counts >= _SIZE_RATIO * counts[k], np.sum((centres - centres[k]) ** 2, 1), np.inf
        )
        large = gaps.argmin()
        alike = gaps[large] < 1 + 2 * centres.shape[1] / max(counts[k] - strays[k], 1)
        if alike and strays[k] / counts[k] > _EXCESS_STRAYS + 1.5 * strays[large] / counts[large]:
            codes[(sample.codes == k) & standing.ordinary] = large
    return codes
