"""Store one model of each kind, and its predictions, for the current format version.

Run this once when the format's version goes up. It leaves existing files alone, because they
stand for the files that users keep; `--force` replaces those of the current version.
"""

import sys
from pathlib import Path

from robustda import save
from robustda.discriminant import make_classifier
from robustda.io import predict_table, read_training, write_table
from robustda.io.schema import VERSION

HERE = Path(__file__).parent
TABLE = HERE / "table.csv"  # simulated, with missing cells, a category and two outliers

if __name__ == "__main__":
    for method in ("auto", "qda", "pp"):
        path = HERE / f"v{VERSION}-{method}.json"
        if "--force" in sys.argv or not path.exists():
            model = read_training(TABLE, "group").fit(make_classifier(method))
            save(model, path)
            write_table(predict_table(model, TABLE), path.with_suffix(".csv"))
