"""Fit a classifier to Dask collections."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from joblib import effective_n_jobs

from robustda._dask import connect, require
from robustda._validation import check_jobs
from robustda.discriminant import Discriminant
from robustda.distributed.blocks import Misaligned
from robustda.distributed.methods import objection, reserve_for
from robustda.distributed.partitions import Partitions
from robustda.distributed.rows import DaskRows
from robustda.distributed.survey import Reserve, survey
from robustda.distributed.tasks import Workers
from robustda.preprocessing import encode

Model = TypeVar("Model", bound=Discriminant)


def fit(model: Model, X: Any, y: Any, *, scheduler: Any = None, sample_weight: Any = None) -> Model:
    """Fit a classifier to Dask arrays or data frames, which may be far larger than memory.

    The robust search runs on a seeded, stratified random sample. Its weights are then applied to
    every row, in passes whose sums are added up on the workers. The default reads the data 3 times.
    Data of up to 256 MiB are instead gathered, and give exactly the model of ``model.fit``.

    Parameters
    ----------
    model : RobustFDA, RobustLDA or RobustQDA
        With any method but "mq", "winsorized", "trimmed" or one of scikit-learn's estimators.
    X : Dask data frame or array of shape (n_samples, n_features)
        Numbers, with NaN for missing cells. The partitions' sizes may be unknown.
    y : column name, or Dask or in-memory series or array of shape (n_samples,)
        The labels, matched to the rows by position. Naming a column of X is the quickest.
    scheduler : str or dask.distributed.Client, optional
        The cluster to run on. By default an active client, or else local threads.
    sample_weight : optional
        Positive weights, given as `y` is, with the meaning that they have in ``model.fit``.

    Returns
    -------
    classifier
        `model` itself, fitted. It no longer needs Dask.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from sklearn.datasets import load_iris
    >>> from robustda import RobustLDA
    >>> frame = dd.from_pandas(load_iris(as_frame=True).frame, npartitions=4)
    >>> fit(RobustLDA(), frame, "target").class_counts_
    array([50, 50, 50])
    """
    require()
    if error := objection(model):
        raise error
    partitions = Partitions(X, y, sample_weight)
    reserve = reserve_for(model, partitions.example.shape[1])
    encoding = encode(partitions.example).encoding
    with workers_for(model, scheduler) as workers:
        rows = _surveyed(partitions, reserve, workers)
        return model.fit_rows(rows.or_in_memory(), rows.survey.classes, encoding)


@contextmanager
def workers_for(model: Any, scheduler: Any) -> Iterator[Workers]:
    """A cluster, or as many local threads as the model's `n_jobs` says."""
    with connect(scheduler) as client:
        check_jobs(model.n_jobs)
        yield Workers(client, None if model.n_jobs is None else effective_n_jobs(model.n_jobs))


def _surveyed(partitions: Partitions, reserve: Reserve, workers: Workers) -> DaskRows:
    if blocks := partitions.paired():
        with suppress(Misaligned):
            return DaskRows(blocks, survey(blocks, reserve, workers), workers)
    blocks = partitions.aligned(workers)
    return DaskRows(blocks, survey(blocks, reserve, workers), workers)
