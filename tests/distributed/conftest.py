import pytest
from dask.distributed import Client, LocalCluster

from robustda.distributed import rows


@pytest.fixture(autouse=True)
def in_passes(monkeypatch):
    """Never gather a test's rows, few as they are."""
    monkeypatch.setattr(rows, "is_large", lambda *size: True)


@pytest.fixture(scope="session")
def client():
    """Two worker processes on loopback. Tests name it, so the others run on local threads."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
