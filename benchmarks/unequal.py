"""Test error of quadratic rules when classes differ in covariance and 20% of rows are outliers.

    python benchmarks/unequal.py [--rscript PATH] [--seed N]

Errors are in points above a textbook QDA trained on the same rows before corruption. With R and
rrcov at hand, QdaCov is fitted to the same samples.
"""

import argparse
import shutil
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import chi2, ortho_group

from robustda import RobustQDA

REPEATS = 5
TEST_ROWS = 1000
CORRUPTIONS = ("none", "shift", "point", "scale", "cross")
# The second class's size relative to the first's, and the condition number of each.
SHAPES = ((2, 3), (5, 3), (1, 50))
SIZES = ((2, 50), (5, 100), (10, 200))

R_PROGRAM = """
suppressMessages(library(rrcov)); set.seed(1)
for (train in sort(list.files(commandArgs(TRUE), "train", full.names = TRUE))) {
  a <- as.matrix(read.table(train)); b <- as.matrix(read.table(sub("train$", "test", train)))
  guess <- predict(QdaCov(a[, -1], factor(a[, 1])), b[, -1])@classification
  cat(mean(guess != b[, 1]), "\\n")
}
"""


def simulate(rng, p, n, ratio, condition, corruption):
    """Clean training rows, corrupted ones, their labels, and test rows with theirs."""
    spread = np.sqrt(np.geomspace(1, condition, p) / np.sqrt(condition))
    roots = [size * ortho_group.rvs(p, random_state=rng) * spread for size in (1, ratio)]
    centres = np.outer([0, 2], np.ones(p)) / np.sqrt(p)

    def draw(rows):
        return [centres[k] + rng.standard_normal((rows, p)) @ roots[k].T for k in (0, 1)]

    clean, test = draw(n), draw(TEST_ROWS)
    dirty, radius = [rows.copy() for rows in clean], np.sqrt(chi2.ppf(0.99, p))
    for k in (0, 1):
        unit = rng.standard_normal(p)
        away, bad = radius * roots[k] @ unit / np.linalg.norm(unit), dirty[k][: n // 5]
        residuals = bad - centres[k]
        bad[:] = {
            "none": bad,
            "shift": bad + 2 * away,
            "point": centres[k] + 1.5 * away + 0.05 * residuals,
            "scale": centres[k] + 5 * residuals,
            "cross": bad + 5 * (centres[1 - k] - centres[k]),
        }[corruption]
    labels = np.repeat([0, 1], n), np.repeat([0, 1], TEST_ROWS)
    return np.vstack(clean), np.vstack(dirty), labels[0], np.vstack(test), labels[1]


def qdacov_errors(rscript, samples):
    with tempfile.TemporaryDirectory() as folder:
        for i, (_, X, y, X_test, y_test) in enumerate(samples):
            np.savetxt(Path(folder, f"{i:04}.train"), np.c_[y, X], fmt="%.8g")
            np.savetxt(Path(folder, f"{i:04}.test"), np.c_[y_test, X_test], fmt="%.8g")
        program = Path(folder, "fit.R")
        program.write_text(R_PROGRAM)
        output = subprocess.check_output([rscript, program, folder], text=True)
    return np.array(output.split(), float)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    cells = product(CORRUPTIONS, SHAPES, SIZES, range(REPEATS))
    samples = [simulate(rng, *size, *shape, corruption) for corruption, shape, size, _ in cells]

    def errors(model, part):
        return np.array([1 - model.fit(s[part], s[2]).score(*s[3:]) for s in samples])

    textbook = RobustQDA(method="classical", shrinkage=0)
    results = {
        "textbook QDA": errors(textbook, 1),
        "RobustQDA()": errors(RobustQDA(), 1),
        'RobustQDA("mcd")': errors(RobustQDA(method="mcd"), 1),
    }
    if args.rscript:
        results["rrcov QdaCov"] = qdacov_errors(args.rscript, samples)
    reference = errors(textbook, 0)
    print(f"{'regret, points':18}" + "".join(f"{name:>8}" for name in (*CORRUPTIONS, "dirty")))
    for name, found in results.items():
        regret = 100 * (found - reference).reshape(len(CORRUPTIONS), -1).mean(axis=1)
        print(f"{name:18}" + "".join(f"{value:8.2f}" for value in (*regret, regret[1:].mean())))


if __name__ == "__main__":
    main()
