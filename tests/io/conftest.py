import numpy as np
import polars as pl
import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, and give the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def survey():
    """Sixty rows, sorted by class, with the kinds of column that real tables have."""
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1], 30)
    return pl.DataFrame(
        {
            "id": [f"{i:03}" for i in range(1, 61)],
            "visit": [f"2024-{i % 12 + 1:02}-{i % 27 + 1:02}" for i in range(60)],
            "weight": rng.normal(1200 + 300 * group, 200).round(2),
            "height": rng.normal(group, 1).round(3),
            "count": rng.integers(500, 3000, 60),
            "smoker": rng.choice(["yes", "no"], 60),
            "site": rng.choice(["Zürich", "Köln", "Oslo"], 60),
            "group": np.array(["café", "thé"])[group],
        }
    )
