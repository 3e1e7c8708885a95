"""Rescue a small class whose rows are outnumbered by wrong labels from a large one.

With 2% of rows positive and 5% of labels wrong, most "positives" are negatives. The class's core is
then a copy of the large class, and trimming would discard the true members.
"""

from dataclasses import replace

import numpy as np

from robustda.core.sample import Sample
from robustda.covariance.auto.trimming import RowDistances, TrimmedFit, trim

_SIZE_RATIO = 2  # only a class that is so many times larger can flood another
_FEWEST_FAR = 5
# A flooded class's share of far rows exceeds this multiple of its large twin's by this much.
_FAR_RATIO, _EXCESS_FAR = 1.5, 0.1


def flooded_classes(sample: Sample, trimmed: TrimmedFit, distances: RowDistances) -> dict[int, int]:
    """Each class whose core cannot be told from a much larger class's, and that larger class."""
    counts, centres = sample.counts, trimmed.estimate.white_centres
    far = np.bincount(sample.codes, ~distances.ordinary, len(counts))
    floods = {}
    for k in np.flatnonzero((far >= _FEWEST_FAR) & (_SIZE_RATIO * counts <= counts.max())).tolist():
        gaps = np.sum((centres - centres[k]) ** 2, axis=1)
        gaps[counts < _SIZE_RATIO * counts[k]] = np.inf
        large = int(gaps.argmin())
        # Within one standard deviation, beyond twice what the centre's own error gives.
        alike = gaps[large] < 1 + 2 * centres.shape[1] / max(counts[k] - far[k], 1)
        if alike and far[k] / counts[k] > _EXCESS_FAR + _FAR_RATIO * far[large] / counts[large]:
            floods[k] = large
    return floods


def trim_again(
    sample: Sample, distances: RowDistances, floods: dict[int, int]
) -> tuple[TrimmedFit, RowDistances]:
    """Trim with each flooded class's core moved to its large class."""
    codes = sample.codes.copy()
    for small, large in floods.items():
        codes[(sample.codes == small) & distances.ordinary] = large
    trimmed = trim(Sample.of(sample.X, codes, len(sample.counts)))[0]
    # The flood is then the small class's cluster: whatever lies nearer the large class.
    centres = trimmed.estimate.white_centres
    directions, boundaries = trimmed.directions.copy(), trimmed.boundaries.copy()
    for small, large in floods.items():
        gap = np.linalg.norm(centres[large] - centres[small]) + 1e-9
        directions[small], boundaries[small] = (centres[large] - centres[small]) / gap, gap / 2
    trimmed = replace(trimmed, directions=directions, boundaries=boundaries)
    return trimmed, trimmed.measure(sample.X, sample.codes)
