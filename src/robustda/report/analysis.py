"""Everything that a report shows, computed once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from robustda._types import Codes, Mask
from robustda.covariance import Classical, as_estimator
from robustda.diagnostics.comparison import Methods, rank
from robustda.diagnostics.cross_validation import Progress, cross_validate
from robustda.diagnostics.diagnosis import diagnose
from robustda.diagnostics.frames import as_frame
from robustda.diagnostics.rates import chance_p_value
from robustda.diagnostics.rows import Assessment
from robustda.diagnostics.summary import Summary, tabulate
from robustda.diagnostics.trial import Trial
from robustda.diagnostics.variables import importance_table
from robustda.discriminant import Discriminant, RobustFDA, RobustLDA, make_classifier
from robustda.io import TrainingSet
from robustda.report.models import (
    FLEXIBLE,
    TITLES,
    UNNAMED,
    linear_rule,
    name_of,
    rivals,
    short_equation,
)

_LEVEL = 0.05


class _Undoubted(Assessment):
    """Rows under a model that may do no better than chance, and so has no say on their labels."""

    @cached_property
    def mislabelled(self) -> Mask:
        return np.zeros(len(self.X), bool)

    @cached_property
    def n_wrong_labels(self) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Analysis:
    """A model fitted to a table, with its rows, its variables and its rivals.

    Attributes
    ----------
    name, linear_name, short_name : those of the model, the linear rule and the short equation in
        `models`, `trials` and `comparison`. Some may be the same.
    importance : as from `robustda.importance`, but with one line for a set of near-copies. None
        if the model failed in cross-validation.
    leaves_one_out : whether that held out one row, or one group, at a time.
    """

    data: TrainingSet
    name: str
    linear_name: str
    short_name: str
    rows: Assessment
    models: dict[str, Any]
    trials: dict[str, Trial]
    comparison: pl.DataFrame
    importance: pl.DataFrame | None
    leaves_one_out: bool

    @classmethod
    def of(
        cls,
        data: TrainingSet,
        method: str | Discriminant = FLEXIBLE,
        methods: Methods = None,
        progress: Progress | None = None,
        leave_one_out: bool = False,
    ) -> Analysis:
        """Fit, diagnose and cross-validate."""
        model = data.fit(make_classifier(method) if isinstance(method, str) else clone(method))
        linear, short = linear_rule(model), short_equation(model)
        name, linear_name, short_name = map(name_of, (model, linear, short))
        if short is not model and short_name == UNNAMED:
            short_name = "its short equation"
        compared = {name: model, linear_name: linear, short_name: short}
        for rival_name, rival in rivals(methods).items():
            compared.setdefault(rival_name, rival)
        trials = cross_validate(
            compared,
            data.encoded,
            data.y,
            progress=progress,
            groups=data.groups,
            cv="loo" if leave_one_out else None,
            priors=model.priors,
            costs=model.costs,
            sample_weight=data.weights,
            keep=[name],
            share=True,
        )
        is_blind = chance_p_value(trials[name]) > _LEVEL
        rows = (_Undoubted if is_blind else Assessment).of(model, data.encoded, data.y)
        comparison = as_frame(rank(trials, rows.outlier), None)
        importance = None
        if trials[name].reason is None:
            importance = as_frame(importance_table(trials[name], progress, brief=True), None)
        names = name, linear_name, short_name
        return cls(data, *names, rows, compared, trials, comparison, importance, leave_one_out)

    @property
    def model(self) -> Discriminant:
        """The fitted classifier."""
        return self.rows.model

    @property
    def trial(self) -> Trial:
        """Its cross-validation."""
        return self.trials[self.name]

    @cached_property
    def tabled(self) -> Discriminant:
        """The model of the canonical tables. For the flexible one, that is the linear rule."""
        is_flexible = isinstance(self.model, RobustFDA)
        return self.data.fit(self.models[self.linear_name]) if is_flexible else self.model

    @cached_property
    def summary(self) -> Summary:
        """The tables of `tabled`, with the held-out results of `model`."""
        return tabulate(self.tabled, None, self.trial)

    @cached_property
    def short(self) -> RobustLDA | None:
        """The short equation, fitted to all the rows; None if it could not be cross-validated."""
        if self.trials[self.short_name].reason is not None:
            return None
        short = self.models[self.short_name]
        return short if short is self.model else self.data.fit(short)

    @property
    def is_classical(self) -> bool:
        """Whether the model has no protection against outliers."""
        return type(as_estimator(getattr(self.model, "method", "auto"))) is Classical

    @property
    def is_overfitted(self) -> bool:
        """Whether `tabled` errs far less on its training rows than on held-out ones."""
        trial = self.trials[self.name if self.tabled is self.model else self.linear_name]
        wrong = self.tabled.predict(self.data.encoded[trial.rows]) != self.data.y[trial.rows]
        apparent = trial.weights @ wrong
        return bool(trial.error > max(2 * apparent, apparent + 0.05))

    def line(self, name: str) -> dict[str, Any]:
        """A method's line of the comparison."""
        return self.comparison.row(by_predicate=pl.col("method") == name, named=True)

    def title(self, name: str) -> str:
        """What a sentence calls a method."""
        is_short = name == self.short_name != self.linear_name
        return "the short equation" if is_short else TITLES.get(name, name)

    def diagnosis(self) -> pl.DataFrame:
        """`robustda.diagnose` of every row, after its ID."""
        table, name = diagnose(self.model, self.data.encoded, self.data.y), self.data.id_name
        table = table.with_columns(mislabelled=self.rows.mislabelled)
        while name in table.columns:
            name += "_"
        return as_frame({name: self.data.ids}, None).hstack(table)

    @cached_property
    def outliers(self) -> Codes:
        """The outlying rows, farthest first."""
        return _worst_first(self.rows.outlier, self.rows.distance)

    @cached_property
    def mislabelled(self) -> Codes:
        """The mislabelled rows, surest first."""
        return _worst_first(self.rows.mislabelled, self.rows.wrong_label_probability)

    @cached_property
    def ranked_variables(self) -> Codes:
        """The features, with those first that separate the classes best on their own."""
        variables = self.summary.variables
        return np.lexsort([variables[key].to_numpy() for key in ("wilks_lambda", "p_adjusted")])


def _worst_first(flags: Any, badness: Any) -> Codes:
    rows = np.flatnonzero(flags)
    return rows[np.argsort(-badness[rows], kind="stable")]
