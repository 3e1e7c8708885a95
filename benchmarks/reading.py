"""Time the reader and the command line against the libraries that they stand on.

    python benchmarks/reading.py [ROWS]

Prints ratios of the best of five runs, in processor time and on the clock; lower is better.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from robustda.io import read_table, read_training


def clocks():
    usage = os.times()
    return np.array([time.process_time() + sum(usage[2:4]), time.perf_counter()])


def compare(baseline, jobs, runs=5):
    """Run the jobs in turn, so that a busy machine slows them all alike."""
    best = dict.fromkeys([baseline, *jobs], np.inf)
    for _ in range(runs):
        for job in best:
            start = clocks()
            job[1]()
            best[job] = np.minimum(best[job], clocks() - start)
    print(f"\nAgainst {baseline[0]} ({best[baseline][0]:.2f} s of processor time)")
    for job in jobs:
        processor, clock = best[job] / best[baseline]
        print(f"  {job[0]:<52}{processor:5.2f} processor {clock:5.2f} clock")


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def main(folder, rows):
    rng = np.random.default_rng(0)
    labels = pl.Series("label", ["control", "case"]).gather(rng.integers(0, 2, rows))
    clean, model = folder / "clean.csv", folder / "model.json"
    pl.DataFrame(rng.normal(size=(rows, 20)).round(6)).with_columns(labels).write_csv(clean)
    compare(
        (f"polars.read_csv on {rows:,} x 20", lambda: pl.read_csv(clean)),
        [("read_table", lambda: read_table(clean))],
    )
    compare(
        ("the same, then to_numpy", lambda: pl.read_csv(clean).drop("label").to_numpy(order="c")),
        [("read_training", lambda: read_training(clean, "label"))],
    )

    fit = python("-m", "robustda", "fit", "example:diabetes", "--label", "label", "--out", model)
    fit()  # compiles, on a first run
    imports = "import sklearn.discriminant_analysis, numba, polars"
    compare(
        (f'python -c "{imports}"', python("-c", imports)),
        [
            ("robustda fit, 145 rows", fit),
            ("robustda predict", python("-m", "robustda", "predict", model, "example:diabetes")),
            ("robustda --help", python("-m", "robustda", "--help")),
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
