import polars as pl
import pytest

from robustda import InputError, study


@pytest.mark.parametrize(
    ("paper", "cells", "replications"), [("melik", 306, 2000), ("hwang-kim", 168, 1000)]
)
def test_every_published_cell_is_within_tolerance(paper, cells, replications):
    table = study.reproduce(paper, n_jobs=2)
    assert len(table) == table["reference"].count() == table["error"].count() == cells
    assert set(table.select("replications", "failures").rows()) == {(replications, 0)}
    missed = table.filter((pl.col("error") - pl.col("reference")).abs() > pl.col("tolerance"))
    assert missed.rows() == []


@pytest.mark.parametrize(("paper", "more"), [("melik", 102), ("hwang-kim", 24)])
def test_added_methods_leave_the_papers_cells_alone(paper, more):
    alone = study.reproduce(paper, replications=2)
    table = study.reproduce(paper, add=["trimmed", "classical"], replications=2)
    added = table.filter(method="trimmed")
    assert (len(added), added["error"].count(), added["published"].count()) == (more, more, 0)
    assert table.filter(pl.col("method") != "trimmed").equals(alone)


def test_an_added_method_cannot_take_a_published_name():
    with pytest.raises(InputError, match="another label"):
        study.reproduce("melik", add={"LDA": "auto"})
