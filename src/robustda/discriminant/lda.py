"""Linear discriminant analysis on robust centres and scatter."""

from functools import partial
from numbers import Integral
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from robustda._types import Array
from robustda.core.rows import Rows
from robustda.covariance import Auto, as_estimator
from robustda.discriminant.auto import fit_auto
from robustda.discriminant.base import Fitted, Unscreened
from robustda.discriminant.families import Linear
from robustda.discriminant.normal import NormalDiscriminant
from robustda.discriminant.pooling import pool
from robustda.discriminant.published import linear_fit
from robustda.discriminant.rule import LinearRule
from robustda.errors import InputError


class RobustLDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NormalDiscriminant):
    """Linear discriminant analysis that withstands outliers, bad cells and wrong labels.

    Parameters
    ----------
    method : str or estimator, default="auto"
        How centres and scatter are estimated: "auto", "classical", "mq", "winsorized", "trimmed",
        "m", "mve", "mcd", "mrcd", "ogk", "s" or "mm"; an estimator from `robustda.covariance`; or
        one of scikit-learn's covariance estimators.
    priors : array-like of shape (n_classes,), dict, Series or "equal", default=None
        The classes' prior probabilities. By default, their shares of the rows.
    n_components : int, default=None
        How many canonical variates `transform` returns. By default all: min(K - 1, n_features).
    n_jobs : int, default=None
        Threads for the passes over large data. The model does not depend on it.
    pooling : {"residuals", "average"}, default=None
        One fit to the within-class residuals, or the average of a fit to each class. By default
        "mq", "winsorized" and "trimmed" average, as published, and the others use residuals.
    costs : array-like of shape (n_classes,) or (n_classes, n_classes), or labelled, default=None
        The cost of missing each class, given as `priors` is; or a matrix of true class by answer.
        Costs move `predict`, and never the posteriors.
    select : int, "auto" or "stepwise", default=None
        Use only the best so many columns; the fewest that are within noise of the best; or those of
        SPSS's stepwise rule on Wilks' lambda. A category column counts as one.
    transformation : {"log", "auto"}, default=None
        Take logarithms, or give each skewed column the power that suits it. The model keeps the
        transformation, and takes new rows in the original units.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    priors_ : ndarray of shape (n_classes,)
    support_ : ndarray of bool, of shape (n_columns,)
        The columns of X that the rule uses.
    selection_ : Selection or None
        With `select`: held-out error against the number of variables, or the table of steps.
    features_ : Features
        From X to what the rule sees. `features_.terms` names the features of the attributes below.
    means_ : ndarray of shape (n_classes, n_features)
        The robust centres.
    covariance_ : ndarray of shape (n_features, n_features)
        The robust pooled scatter.
    coef_, intercept_ : ndarray of shape (n_classes, n_features) and (n_classes,)
        The linear rule. Two classes have one row, the log odds of the second. They give the scores
        of complete rows without wild cells.
    temperature_ : float
        What the log-likelihoods are divided by to calibrate the posteriors; 1 except with "auto".
    scalings_ : ndarray of shape (n_features, n_variates)
        The canonical coefficients.
    explained_variance_ratio_ : ndarray of shape (n_components,)
    outliers_ : ndarray of bool, of shape (n_samples,)
        The training rows that are unlike every class.
    notes_ : list of str
        What the fit did to the data.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> spoilt = X.copy()
    >>> spoilt[::10] *= 10
    >>> model = RobustLDA().fit(spoilt, y)
    >>> model.score(X, y) > 0.95, bool(model.outliers_[::10].all())
    (True, True)
    """

    rule_: LinearRule
    _quadratic = False

    def __init__(
        self,
        method: Any = "auto",
        priors: Any = None,
        n_components: int | None = None,
        n_jobs: int | None = None,
        pooling: str | None = None,
        costs: Any = None,
        select: int | str | None = None,
        transformation: str | None = None,
    ) -> None:
        self.method = method
        self.priors = priors
        self.n_components = n_components
        self.n_jobs = n_jobs
        self.pooling = pooling
        self.costs = costs
        self.select = select
        self.transformation = transformation

    def _learn(self, rows: Rows, priors: Array, costs: Array | None) -> Fitted | Unscreened:
        most, wanted = min(len(priors) - 1, len(self.encoding_.positions)), self.n_components
        if wanted is not None and not (isinstance(wanted, Integral) and 1 <= int(wanted) <= most):
            raise InputError(
                f"n_components must be from 1 to {most} for these data, not {wanted!r}."
            )
        estimator = as_estimator(self.method)
        if isinstance(estimator, Auto) and self.pooling in (None, "residuals"):
            return fit_auto(rows, Linear)
        estimate = pool(estimator, rows, self.pooling)
        rule = LinearRule(estimate.centres, estimate.scatter, rows.shares)
        return Unscreened(rule, estimate.notes, partial(linear_fit, estimate))

    def transform(self, X: Any) -> Array:
        """Rows on the canonical variates, of shape (n_samples, n_components)."""
        X = self._features(X)
        return self.rule_.variates(self._tame(X))[:, : self.n_components]

    @property
    def covariance_(self) -> Array:
        """The pooled scatter, built when asked for."""
        return self.rule_.scatter.matrix

    @property
    def coef_(self) -> Array:
        """The rule's coefficients."""
        return self.decision_.terms(*self.rule_.functions)[0]

    @property
    def intercept_(self) -> Array:
        """The rule's constants."""
        return self.decision_.terms(*self.rule_.functions)[1]

    @property
    def scalings_(self) -> Array:
        """The canonical coefficients."""
        return self.rule_.canonical[0]

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each variate's share of the variance between classes."""
        variances = self.rule_.canonical[1]
        return variances[: self.n_components] / (variances.sum() or 1.0)

    @property
    def _n_features_out(self) -> int:
        return min(self.n_components or len(self.classes_) - 1, self.means_.shape[1])
