"""Time Qn against R's robustbase::Qn on the same data, in CPU seconds a call.

Usage: python benchmarks/qn.py [--rscript PATH]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from robustda.univariate import qn

SIZES = [100, 1_000, 10_000, 100_000, 1_000_000]
SAMPLERS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(1),
}
ROUNDS = 3
R_TIMER = """
arguments <- commandArgs(TRUE)
x <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), as.numeric(arguments[2]))
samples <- lapply(seq_len(ncol(x)), function(j) x[, j])
Qn <- robustbase::Qn
best <- Inf
for (round in seq_len(arguments[3])) {
  best <- min(best, sum(system.time(for (s in samples) value <- Qn(s, finite.corr = FALSE))[1:2]))
  if (best > 3) break
}
cat(sprintf("%.17g", c(best / length(samples), value)))
"""


def time_r(rscript, samples):
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "time.R"), Path(folder, "samples")
        script.write_text(R_TIMER)
        samples.tofile(data)
        command = [rscript, script, data, str(samples.shape[1]), str(ROUNDS)]
        return map(float, subprocess.check_output(command).split())


def time_ours(samples):
    samples = list(samples)
    seconds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for sample in samples:
            qn(sample)
        seconds.append(time.process_time() - start)
    return min(seconds) / len(samples), qn(samples[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    rscript = parser.parse_args().rscript
    rng = np.random.default_rng(0)
    print(f"{'data':<10}{'n':>10}{'ours':>12}{'robustbase':>12}{'ratio':>8}")
    for kind, draw in SAMPLERS.items():
        for n in SIZES:
            # Many different samples, so that the processor cannot learn one sample's branches.
            samples = draw(rng, (max(1, 300_000 // n), n))
            ours, value = time_ours(samples)
            theirs, their_value = time_r(rscript, samples)
            np.testing.assert_allclose(value, their_value, rtol=1e-6)  # R rounds to single floats.
            print(f"{kind:<10}{n:>10,}{ours:>12.2e}{theirs:>12.2e}{theirs / ours:>8.1f}")


if __name__ == "__main__":
    main()
