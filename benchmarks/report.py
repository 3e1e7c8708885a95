"""Time `robustda report`, start-up included: python benchmarks/report.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

WDBC = Path(__file__).parents[1] / "tests" / "data" / "wdbc.csv"


def write_large(path):
    """100,000 x 20 in three classes, with a bad cell in 5% of the rows and 2% wrong labels."""
    rng, y = np.random.default_rng(0), np.arange(100_000) % 3
    X = rng.normal(size=(len(y), 20)) + rng.normal(size=(3, 20))[y]
    X[rng.random(X.shape) < 0.05 / 20] += 20
    y = (y + (rng.random(len(y)) < 0.02)) % 3
    pl.DataFrame(X).with_columns(label=y).write_csv(path, float_precision=5)


def seconds(*arguments):
    """On the clock, and of processor time."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, "-m", "robustda", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def main(folder):
    large, out = folder / "large.csv", folder / "report.html"
    write_large(large)
    seconds("report", WDBC, "--label", "label", "--out", out)  # compiles, on a first run
    print(f"{'data':14}{'seconds':>8}{'CPU':>6}{'of target':>11}{'times fit':>11}{'MB':>6}")
    for name, path, target in ("569 x 30", WDBC, 10), ("100,000 x 20", large, 60):
        report, used = seconds("report", path, "--label", "label", "--out", out)
        fit, size = seconds("fit", path, "--label", "label")[0], out.stat().st_size / 1e6
        ratios = f"{report / target:11.2f}{report / fit:11.1f}"
        print(f"{name:14}{report:8.1f}{used:6.1f}{ratios}{size:6.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
