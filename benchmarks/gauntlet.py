"""Measure what corrupted training data costs a linear classifier.

    python gauntlet.py robustda:RobustLDA
    python gauntlet.py robustda:RobustLDA --params '{"method": "mcd"}' --cells

Each problem (six simulated, plus every CSV in tests/data) is split REPEATS times. The training part
is corrupted in each of eight ways; the test part stays clean. A cell is one problem under one
corruption. Its regret is its mean test error minus that of the reference: the better of classical
and Ledoit-Wolf LDA trained on the same rows before corruption. A fit that raises scores the error
of always guessing the largest class. peers.csv holds the peers' errors on the same splits; with
another --seed or --data, only scikit-learn's are shown, computed afresh.
"""

import argparse
import csv
import importlib
import json
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2, ortho_group
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

HERE = Path(__file__).resolve().parent
DATA = HERE.parent / "tests" / "data"
REPEATS = 10
TEST_ROWS_PER_CLASS = 1000


class Split(NamedTuple):
    problem: str
    corruption: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


# name: (classes, features, rows per class, condition number, degrees of freedom of the tails)
SIMULATED = {
    "normal_p2": (2, 2, 50, 3, None),
    "normal_p6": (2, 6, 30, 20, None),
    "normal_p10_k3": (3, 10, 100, 100, None),
    "normal_p20": (2, 20, 150, 300, None),
    "normal_p50": (2, 50, 40, 20, None),
    "t3_p6": (2, 6, 100, 20, 3),
}


def simulate(rng, classes, p, n, condition, df):
    root = ortho_group.rvs(p, random_state=rng) * np.sqrt(np.geomspace(1, condition, p))
    centres = 2.0 * ortho_group.rvs(p, random_state=rng)[:classes]

    def draw(rows):
        y = np.repeat(np.arange(classes), rows)
        z = rng.standard_normal((len(y), p))
        if df:
            z /= np.sqrt(rng.chisquare(df, (len(y), 1)) / df)
        return (z + centres[y]) @ root.T, y

    return *draw(n), *draw(TEST_ROWS_PER_CLASS)


def stratified_split(rng, X, y):
    train = np.zeros(len(y), bool)
    for k in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == k))
        train[rows[: round(0.7 * len(rows))]] = True
    return X[train], y[train], X[~train], y[~train]


def corrupt(rng, kind, X, y):
    X, y = X.copy(), y.copy()
    classes, p = y.max() + 1, X.shape[1]
    means = np.array([X[y == k].mean(0) for k in range(classes)])
    residuals = X - means[y]
    sd = residuals.std(0)
    values, vectors = np.linalg.eigh(np.cov(residuals / np.where(sd > 0, sd, 1), rowvar=False))
    root = sd[:, None] * vectors * np.sqrt(values.clip(0))
    radius = np.sqrt(chi2.ppf(0.99, p))

    if kind == "cells":  # 5% of cells are 6 to 10 standard deviations off
        hit = rng.random(X.shape) < 0.05
        return X + hit * rng.choice([-1, 1], X.shape) * rng.uniform(6, 10, X.shape) * sd, y
    if kind == "decimal":  # 2% of cells have lost their decimal point
        return np.where(rng.random(X.shape) < 0.02, 100 * X, X), y

    for k, members in enumerate([np.flatnonzero(y == k) for k in range(classes)]):
        rows = rng.permutation(members)[: int(0.2 * len(members))]
        others = np.delete(np.arange(classes), k)
        unit = rng.standard_normal(p)
        away = root @ unit / np.linalg.norm(unit)
        if kind == "shift":  # a second population, off to one side
            X[rows] += 2 * radius * away
        elif kind == "point":  # a tight cluster just outside the class
            X[rows] = means[k] + 1.5 * radius * away + 0.05 * residuals[rows]
        elif kind == "cross":  # thrown far beyond another class
            X[rows] += 4 * (means[rng.choice(others)] - means[k])
        elif kind == "scale":  # five times the noise, in every column independently
            X[rows] = means[k] + 5 * sd * rng.standard_normal((len(rows), p))
        elif kind == "labels":
            y[rows] = rng.choice(others, len(rows))
    return X, y


CORRUPTIONS = ("none", "shift", "point", "cross", "scale", "labels", "cells", "decimal")


def splits(data: Path, seed: int) -> Iterator[Split]:
    makers = {name: lambda rng, spec=spec: simulate(rng, *spec) for name, spec in SIMULATED.items()}
    for path in sorted(data.glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1, dtype=str)
        X, y = table[:, :-1].astype(float), np.unique(table[:, -1], return_inverse=True)[1]
        makers[path.stem] = lambda rng, X=X, y=y: stratified_split(rng, X, y)
    for problem, make in makers.items():
        for repeat in range(REPEATS):
            rng = np.random.default_rng([seed, zlib.crc32(problem.encode()), repeat])
            X, y, X_test, y_test = make(rng)
            for kind in CORRUPTIONS:
                yield Split(problem, kind, *corrupt(rng, kind, X, y), X_test, y_test)


def measure(make_model: Callable, data: Path, seed: int) -> dict[tuple[str, str], float]:
    errors, raised = defaultdict(list), []
    for split in splits(data, seed):
        try:
            with warnings.catch_warnings(action="ignore"):
                guess = make_model().fit(split.X, split.y).predict(split.X_test)
        except Exception as error:
            raised.append(f"{split.problem}/{split.corruption}: {error!r}")
            guess = np.bincount(split.y).argmax()
        errors[split.problem, split.corruption].append(np.mean(guess != split.y_test))
    if raised:
        print(f"{len(raised)} fits raised; the first: {raised[0][:200]}")
    return {cell: float(np.mean(values)) for cell, values in errors.items()}


def measure_classical(data: Path, seed: int) -> dict[str, dict[tuple[str, str], float]]:
    plain = measure(LinearDiscriminantAnalysis, data, seed)
    shrunk = measure(lambda: LinearDiscriminantAnalysis("lsqr", shrinkage="auto"), data, seed)
    reference = {cell: min(plain[cell[0], "none"], shrunk[cell[0], "none"]) for cell in plain}
    return {"reference": reference, "sklearn_lda": plain, "sklearn_ledoit_wolf": shrunk}


def read_peers(path: Path) -> dict[str, dict[tuple[str, str], float]]:
    peers = defaultdict(dict)
    with path.open() as file:
        for row in csv.DictReader(file):
            cell = row.pop("problem"), row.pop("corruption")
            for name, error in row.items():
                peers[name][cell] = float(error)
    return dict(peers)


def summarise(errors, reference) -> dict[str, float]:
    """Regret in percentage points: by corruption, over all cells, and in the worst cell."""
    regret = {cell: 100 * (error - reference[cell]) for cell, error in errors.items()}
    summary = {k: np.mean([r for (_, c), r in regret.items() if c == k]) for k in CORRUPTIONS}
    return summary | {"mean": np.mean(list(regret.values())), "worst": max(regret.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("estimator", nargs="?", help="module:Class of a scikit-learn classifier")
    parser.add_argument("--params", type=json.loads, default={}, help="its arguments, as JSON")
    parser.add_argument("--cells", action="store_true", help="print every cell's regret too")
    parser.add_argument("--data", type=Path, default=DATA, help="a folder of CSV files")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    stored = args.seed == 0 and args.data.resolve() == DATA
    results = read_peers(HERE / "peers.csv") if stored else measure_classical(args.data, args.seed)
    reference = results.pop("reference")
    if args.estimator:
        module, name = args.estimator.split(":")
        model = getattr(importlib.import_module(module), name)
        ours = results[args.estimator] = measure(lambda: model(**args.params), args.data, args.seed)
        if args.cells:
            print(f"{'':24}" + "".join(f"{kind:>8}" for kind in CORRUPTIONS))
            for problem in dict.fromkeys(problem for problem, _ in ours):
                row = (100 * (ours[problem, k] - reference[problem, k]) for k in CORRUPTIONS)
                print(f"{problem:24}" + "".join(f"{value:8.1f}" for value in row))
    print(f"{'regret, points':24}" + "".join(f"{k:>8}" for k in (*CORRUPTIONS, "mean", "worst")))
    for name, errors in results.items():
        print(f"{name:24}" + "".join(f"{v:8.1f}" for v in summarise(errors, reference).values()))


if __name__ == "__main__":
    main()
