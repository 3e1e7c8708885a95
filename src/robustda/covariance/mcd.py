"""The minimum covariance determinant."""

from scipy.special import fdtri

from robustda.covariance.reweighted import (
    Raw,
    Reweighted,
    concentrated,
    consistency,
    resized,
    tolerant,
)
from robustda.covariance.rows import Rows
from robustda.covariance.search import Search, require_rows, subset_size


class MCD(Reweighted):
    """The minimum covariance determinant (Rousseeuw 1984), reweighted."""

    def __init__(self, support_fraction: float = 0.5) -> None:
        self.support_fraction = support_fraction

    def raw(self, rows: Rows) -> Raw:
        """The subset with the smallest determinant that the search finds."""
        require_rows(rows, "mcd")
        sample, p = rows.sample, rows.n_features
        search = Search.of(sample, subset_size(sample, self.support_fraction))
        subset = search.finalists()[0]
        factor = consistency(search.share, p)
        raw = search.estimate(subset, factor)
        if rows.is_sampled:
            raw = tolerant(resized(concentrated(rows, raw, search.share), factor), sample)
        m = raw.degrees_of_freedom
        cutoff = p * m / max(m - p + 1, 1) * fdtri(p, max(m - p + 1, 1), 0.975)
        return Raw(raw, cutoff, 0.975, search.index[subset > 0])
