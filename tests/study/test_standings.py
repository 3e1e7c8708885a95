import polars as pl
import pytest

from robustda.study.standings import against_best, wins


def test_tied_wins_are_split():
    table = pl.DataFrame({"n": [1, 1, 2, 2], "method": [*"abab"], "error": [0.1, 0.1, 0.2, 0.3]})
    assert wins(table, ["n"]).rows() == [("a", 0.75), ("b", 0.25)]


def test_an_added_method_meets_the_best_of_each_scenario():
    errors = {"a": [0.2, 0.5, 0.3], "b": [0.4, 0.2, 0.3], "new": [0.1, 0.4, 0.31]}
    rows = [
        (n, method, error, 0.01, None if method == "new" else 0.5)
        for method in errors
        for n, error in enumerate(errors[method])
    ]
    table = pl.DataFrame(rows, ["n", "method", "error", "se", "published"], orient="row")
    assert against_best(table, ["n"]).rows() == [pytest.approx(("new", 1, 1, 1, 0.11 / 3, 0.2))]
