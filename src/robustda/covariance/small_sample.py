"""Small-sample corrections for MCD and MVE, fitted to simulations by benchmarks/small_sample.py.

A search finds a subset that is tighter than the population's inner half, and the more so the fewer
the rows. So the raw scatter is too small, and the rows outside the subset seem too far.
"""

import numpy as np
from scipy.special import chdtri

from robustda._types import Array

LEVEL = 0.975

# For each method: the coefficients of `terms` in log log of the scatter's and the cutoff's factors.
COEFFICIENTS = {
    "mcd": [
        [1.316, -0.496, -0.022, -0.853, 0.233, 1.274, 0.066],
        [2.756, -0.529, -1.983, -0.882, 0.195, 0.542, 0.307],
    ],
    "mve": [
        [1.424, -0.421, 0.031, -0.695, -0.542, 0.214, -0.129],
        [2.45, -0.493, -1.667, -0.797, 0.292, 0.487, 0.139],
    ],
}


def terms(n: int, p: int, share: float) -> Array:
    """What the corrections depend on, for n rows, p dimensions and a subset of this share."""
    spare = np.log(max(n * share - p, 1) / p)
    p = min(p, 50)  # the most that were simulated
    return np.array([1, np.log(p), 1 / p, spare, np.exp(-spare / 2), np.log(1 - share), spare / p])


def corrections(method: str, n: int, p: int, share: float) -> tuple[float, float]:
    """The raw scatter's factor, and the squared distance that then holds `LEVEL` of normal rows."""
    if share >= 1:
        return n / (n - 1), float(chdtri(p, 1 - LEVEL))
    factor, widening = np.exp(np.exp(np.dot(COEFFICIENTS[method], terms(n, p, share))))
    return factor * n / (n - 1), widening * chdtri(p, 1 - LEVEL)
