"""Time Melik's study against as many scikit-learn fits, and two workers against one.

Usage: python benchmarks/studies.py   (on an idle machine: these are wall-clock times)
"""

import subprocess
import sys
import tempfile
import time

import numpy as np
from distributed import Client, LocalCluster
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from robustda import study

FITS = 612_000


def seconds(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def scikit_learn_fit():
    """Seconds a classical fit, averaged over the study's sizes."""
    rng, times = np.random.default_rng(0), []
    for n, p in [(n, p) for n in (20, 50, 100) for p in (2, 6)]:
        y = np.repeat([0, 1], n)
        samples = rng.normal(size=(300, 2 * n, p)) + y[:, None]
        times.append(np.median([seconds(LinearDiscriminantAnalysis().fit, X, y) for X in samples]))
    return np.mean(times)


def reproduce_melik(*options):
    """Seconds for the whole command, with its imports and figures, and no kept cells."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "robustda", "reproduce", "melik", "--out", out, *options]
        return seconds(subprocess.run, command, check=True, capture_output=True)


def mixed_study(replications=32, **options):
    """Seconds for Melik's design with methods that are fitted one sample at a time."""
    design = study.paper_design("melik")
    methods = ["mcd", "LinearDiscriminantAnalysis"]
    return seconds(study.run, design, methods, replications=replications, **options)


def on_joblib(workers):
    mixed_study(2, n_jobs=workers)  # Starts the workers.
    return mixed_study(n_jobs=workers)


def on_dask(workers):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster):
        mixed_study(2)
        return mixed_study()


def main():
    reproduce_melik("--replications", "2")  # Compiles.
    with threadpool_limits(1):
        peer = FITS * scikit_learn_fit()
    ours = reproduce_melik("--jobs", "2")
    print(f"reproduce melik, 2 cores: {ours:.1f} s; {FITS:,} scikit-learn fits: {peer:.0f} s")
    print(f"  ratio {peer / ours:.1f} ({peer / 2 / ours:.1f} if the fits shared both cores)")
    for name, timed in [("joblib", on_joblib), ("Dask", on_dask)]:
        one, two = timed(1), timed(2)
        print(f"{name}: 1 worker {one:.1f} s, 2 workers {two:.1f} s, ratio {one / two:.2f}")


if __name__ == "__main__":
    main()
