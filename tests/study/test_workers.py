import pytest
from distributed import Client, LocalCluster
from sklearn.tree import ExtraTreeClassifier

from robustda import InputError, study

DESIGN = {
    "populations": {"t": [{"family": "t", "df": 3}, {"mean": 1}]},
    "n": [15, 30, 45],
    "p": [2, 5],
    "contamination": [{"kind": "none"}, {"kind": "cells", "fraction": 0.1, "shift": 8}],
    "replications": 16,
    "n_test": 100,
}
METHODS = ["classical", "mq", ExtraTreeClassifier()]


@pytest.fixture(scope="module")
def serial():
    return study.run(DESIGN, METHODS, n_jobs=1)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster


def test_processes_give_the_serial_numbers(serial):
    assert study.run(DESIGN, METHODS, n_jobs=2).equals(serial)


def test_threads_give_the_serial_numbers(serial):
    assert study.run(DESIGN, "mq", n_jobs=2).equals(serial.filter(method="mq"))


def test_a_scheduler_address_gives_the_serial_numbers(serial, cluster):
    assert study.run(DESIGN, METHODS, scheduler=cluster.scheduler_address).equals(serial)


def test_an_active_client_survives_the_end_of_a_worker(serial, cluster):
    def end_a_worker(done, total):
        if done == 10:
            assert any(client.processing().values())
            cluster.workers[0].process.process.kill()

    with Client(cluster) as client:
        before = set(client.nthreads())
        assert study.run(DESIGN, METHODS, progress=end_a_worker).equals(serial)
        assert len(before - set(client.nthreads())) == 1


def test_a_malformed_address_is_refused():
    with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
        study.run(DESIGN, "mq", scheduler="nonsense://")


def test_no_jobs_is_refused():
    with pytest.raises(InputError, match="can't be 0"):
        study.run(DESIGN, "mq", n_jobs=0)
