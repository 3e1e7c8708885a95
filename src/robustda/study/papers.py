"""The two papers' studies: their designs, and our results beside their tables."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from robustda.errors import InputError, choose
from robustda.study.design import read_design
from robustda.study.engine import run
from robustda.study.methods import labelled

_FOLDER = Path(__file__).with_name("published")
_RESULTS = ["error", "se", "replications", "failures"]


def _melik_cells(results: pl.DataFrame, published: pl.DataFrame) -> pl.DataFrame:
    names = {"classical": "LDA", "winsorized": "Lim2016", "mq": "RLDA_MQ"}
    return results.select(
        pl.col("p").alias("d"),
        "n",
        (100 * pl.col("fraction")).round().cast(int).alias("eps_percent"),
        pl.col("shift").cast(int),
        pl.col("scale").cast(int).alias("kappa"),
        pl.col("method").replace(names),
        *_RESULTS,
    )


def _hwang_kim_cells(results: pl.DataFrame, published: pl.DataFrame) -> pl.DataFrame:
    distributions = dict(published.select("situation", "distribution").rows())
    names: dict[str, tuple[str, str | None]] = {"classical": ("a", "mean")}
    for letter, index in zip("bcd", ["mad", "huber", "chen"], strict=True):
        names |= {f"grid-{index}-{cutoff}": (letter, cutoff) for cutoff in ("median", "adaptive")}
    cells = []
    for row in results.iter_rows(named=True):
        situation = int(row["population"])
        keys = situation, distributions[situation], *names.get(row["method"], (row["method"], None))
        for quantity, suffix, times in [("C1", "_1", 1), ("C2", "_2", 1), ("Sum", "", 2)]:
            figures = [row[name + suffix] and times * row[name + suffix] for name in _RESULTS[:2]]
            cells.append((*keys, quantity, *figures, row["replications"], row["failures"]))
    return pl.DataFrame(cells, [*published.columns[:5], *_RESULTS], orient="row")


class Paper(NamedTuple):
    """The stem of a paper's files, the columns that name a scenario, and its tables' layout."""

    stem: str
    scenario: list[str]
    cells: Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]


PAPERS = {
    "melik": Paper("melik_2018", ["d", "n", "eps_percent", "shift", "kappa"], _melik_cells),
    "hwang-kim": Paper("hwang_kim_1994", ["situation"], _hwang_kim_cells),
}


def paper_design(paper: str) -> dict[str, Any]:
    """The design of "melik" or "hwang-kim", as plain data to run or to change.

    Examples
    --------
    >>> paper_design("melik")["n"]
    [20, 50, 100]
    """
    return read_design(_FOLDER / f"{choose(PAPERS, paper, 'paper').stem}.toml")


def reproduce(
    paper: str, add: Iterable[Any] | Mapping[str, Any] = (), **options: Any
) -> pl.DataFrame:
    """Rerun a paper's study, and set the results beside its tables.

    Parameters
    ----------
    paper : {"melik", "hwang-kim"}
    add : list or dict, optional
        Further methods to run on the same samples, as for `run`.
    **options
        Passed to `run`: `replications`, `seed`, `n_jobs`, `scheduler`, `cache` and `progress`.

    Returns
    -------
    polars.DataFrame
        A row for each cell, with the `published` figure, our `error` and its `se`. At the paper's
        replications, `error` should be within `tolerance` of `reference`. That is the published
        figure if `status` is "reproduced"; otherwise `note` says what is wrong with it.

    Examples
    --------
    >>> reproduce("melik", replications=2).select("n", "method", "published").row(0)
    (20, 'LDA', 0.2511)
    """
    design, (stem, _, to_cells) = paper_design(paper), PAPERS[paper]
    published = pl.read_csv(_FOLDER / f"{stem}.csv")
    own, added = labelled(design["methods"]), labelled(add)
    for label, method in added.items():
        if label in {*own, *published["method"]} and method != label:
            raise InputError(f"The paper has a method called {label!r}. Choose another label.")
    cells = to_cells(run(design, own | added, **options), published)
    keys = published.columns[: published.columns.index("published")]
    table = cells.join(published, on=keys, how="left", maintain_order="left")
    return table.select(*keys, "published", pl.exclude(*keys, "published"))
