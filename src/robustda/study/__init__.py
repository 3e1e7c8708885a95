"""Monte Carlo studies of classifiers, on one machine or a Dask cluster."""

from robustda.study.design import read_design
from robustda.study.engine import run
from robustda.study.papers import paper_design, reproduce

__all__ = ["paper_design", "read_design", "reproduce", "run"]
