import pytest
from dask.distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def client():
    """Two worker processes on loopback. Tests name it, so the others run on local threads."""
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
