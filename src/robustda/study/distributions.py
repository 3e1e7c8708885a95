"""The distributions that a class's rows are drawn from."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from scipy import special

from robustda._types import Array
from robustda.errors import InputError

MAX_CORRELATED_COLUMNS = 5000

Finite = Annotated[float, Meta(ge=-1e150, le=1e150)]
Positive = Annotated[float, Meta(gt=0, le=1e150)]
Correlation = Annotated[float, Meta(ge=-1, le=1)]
LogDeviation = Annotated[float, Meta(gt=0, le=20)]


class Distribution(Struct, frozen=True, forbid_unknown_fields=True):
    """Rows ``mean + sd * Z``, where Z is a standard member of `family` with this `correlation`.

    The t and Cauchy are elliptical. The lognormal is standardised to mean 0 and variance 1, and
    `log_sd` sets its skew. `weight` is the distribution's relative share of a mixture.
    """

    family: Literal["normal", "t", "cauchy", "lognormal"] = "normal"
    mean: Finite | tuple[Finite, ...] = 0.0
    sd: Positive | tuple[Positive, ...] = 1.0
    correlation: Correlation | tuple[tuple[Correlation, ...], ...] = 0.0
    df: Annotated[float, Meta(ge=0.1, le=1e150)] | None = None
    log_sd: LogDeviation | tuple[LogDeviation, ...] | None = None
    weight: Positive = 1.0

    def __post_init__(self) -> None:
        for family, parameter in [("t", "df"), ("lognormal", "log_sd")]:
            if (self.family == family) == (getattr(self, parameter) is None):
                raise ValueError(f"The family {family!r}, and no other, takes `{parameter}`")

    def check(self, p: int) -> None:
        """Refuse parameters that don't describe p columns."""
        vectors = [(name, getattr(self, name)) for name in ("mean", "sd", "log_sd", "correlation")]
        if isinstance(self.correlation, tuple):
            vectors += [("correlation", row) for row in self.correlation]
        for name, vector in vectors:
            if isinstance(vector, tuple) and len(vector) != p:
                raise InputError(
                    f"`{name}` has {len(vector)} values, but p is {p}. "
                    "Give one number, or one for each column."
                )
        self._root(p)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Independent rows; the last entry of `shape` is the number of columns."""
        z = rng.standard_normal(shape)
        if (root := self._root(shape[-1])) is not None:
            z = z @ root.T
        if self.log_sd is not None:
            s = np.asarray(self.log_sd)
            z = np.expm1(s * z - s**2 / 2) / np.sqrt(np.expm1(s**2))
        elif self.family != "normal":
            z /= np.sqrt(rng.chisquare(self._df, (*shape[:-1], 1)) / self._df)
        z *= self.sd
        z += self.mean
        return z

    @property
    def is_elliptical(self) -> bool:
        """Whether `share_above` is known."""
        return self.family != "lognormal"

    def share_above(self, coef: Array, intercept: Array) -> Array:
        """The probability that ``x @ coef + intercept > 0``, for each row of `coef`."""
        loadings = coef * self.sd
        if (root := self._root(coef.shape[-1])) is not None:
            loadings = loadings @ root
        centre = (coef * self.mean).sum(axis=-1) + intercept
        spread = np.linalg.norm(loadings, axis=-1)
        z = np.divide(centre, spread, out=np.where(centre > 0, np.inf, -np.inf), where=spread > 0)
        return special.ndtr(z) if self.family == "normal" else special.stdtr(self._df, z)

    @property
    def _df(self) -> float:
        return self.df or 1.0

    def _root(self, p: int) -> Array | None:
        """The Cholesky factor of the underlying normal's correlation; None for the identity."""
        if not self.correlation:
            return None
        if p > MAX_CORRELATED_COLUMNS:
            raise InputError(f"At most {MAX_CORRELATED_COLUMNS:,} columns can be correlated.")
        matrix = np.array(np.broadcast_to(self.correlation, (p, p)))
        if not isinstance(self.correlation, tuple):
            np.fill_diagonal(matrix, 1)
        elif not np.allclose(matrix, matrix.T) or not np.allclose(matrix.diagonal(), 1):
            raise InputError("A `correlation` matrix must be symmetric, with 1 on its diagonal.")
        try:
            if self.log_sd is not None:
                s = np.broadcast_to(self.log_sd, p)
                spread = np.sqrt(np.expm1(s**2))
                with np.errstate(invalid="raise", divide="raise"):
                    matrix = np.log1p(matrix * np.outer(spread, spread)) / np.outer(s, s)
            return np.linalg.cholesky(matrix)
        except (np.linalg.LinAlgError, FloatingPointError) as error:
            raise InputError(
                f"No {self.family} distribution in {p} columns has this `correlation`. "
                "Choose one nearer 0."
            ) from error


def shares(mixture: tuple[Distribution, ...]) -> Array:
    """The probability of each part of a mixture."""
    weights = np.array([part.weight for part in mixture])
    return weights / weights.sum()


def draw(
    mixture: tuple[Distribution, ...], rng: np.random.Generator, shape: tuple[int, ...]
) -> Array:
    """Rows that each come from a part of the mixture chosen at random."""
    if len(mixture) == 1:
        return mixture[0].draw(rng, shape)
    rows = np.empty(shape)
    source = rng.choice(len(mixture), shape[:-1], p=shares(mixture))
    for number, part in enumerate(mixture):
        chosen = source == number
        rows[chosen] = part.draw(rng, (int(chosen.sum()), shape[-1]))
    return rows
