"""Dask tables and joblib's Dask backend give what a table in memory gives."""

import json
import os
import signal
import threading
import time

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import mixreg
from mixreg import InputError, KMeans, Mclust
from mixreg.data.chunks import sample_positions
from mixreg_gmm.r.cases import simulated

MEMORY_LIMIT = 700e6
CHUNK_ROWS, N_CHUNKS, COLUMNS = 200_000, 50, 18


def frame_of(n):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n, 3)) + 6 * np.eye(3)[rng.choice(3, n, p=[0.5, 0.3, 0.2])]
    return pd.DataFrame(values, columns=list("abc"))


def tasks_sent(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.fixture
def client():
    # Compiled here first, because compiling would use up the workers' memory.
    Mclust(2).fit(frame_of(100)).resample(n_replicates=9)
    KMeans(2).fit(frame_of(100))
    options = {"threads_per_worker": 1, "memory_limit": MEMORY_LIMIT, "dashboard_address": None}
    with (
        # A worker near its limit would otherwise pause, and the test would wait for ever.
        dask.config.set({"distributed.worker.memory.pause": False}),
        LocalCluster(n_workers=2, host="127.0.0.1", silence_logs=50, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("n", [500, 120_000])
@pytest.mark.parametrize("n_gaps", [0, 40])
def test_a_search_on_chunks_is_the_search_in_memory(n, n_gaps):
    table = frame_of(n).assign(site=1)
    table.iloc[:n_gaps, 0] = np.nan
    options = {"n_components": [1, 2, 3], "models": ["VII", "VVE"], "standardize": True}
    chunks = dd.from_pandas(table, npartitions=3)
    ours, expected = Mclust(**options).fit(chunks), Mclust(**options).fit(table)
    assert_allclose(ours.bic_table_, expected.bic_table_, rtol=1e-9)
    assert ours.clusters_.equals(expected.clusters_)
    assert_array_equal(ours.predict(chunks).compute(), expected.labels_)
    assert (ours.summary().facts["Rows"], ours.constant_columns_) == (n, ["site"])
    assert ours.plot(figure=Figure()).axes[0].has_data()


@pytest.mark.parametrize("n", [500, 120_000])
@pytest.mark.parametrize("init", ["kmeans", "random"])
def test_other_starts_find_the_groups_in_chunks(n, init):
    table = frame_of(n)
    fit = Mclust(3, "EII", init=init, n_init=3).fit(dd.from_pandas(table, npartitions=2))
    assert adjusted_rand_score(table.idxmax(axis=1), fit.labels_) > 0.99


def test_kmeans_on_chunks_of_columns_too():
    values = frame_of(120_000).to_numpy()
    chunks = da.from_array(values, chunks=(50_000, 2))
    ours, expected = KMeans(3).fit(chunks), KMeans(3).fit(values)
    assert_allclose(ours.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert_array_equal(ours.labels_, expected.labels_)
    assert_array_equal(ours.predict(chunks).compute(), expected.labels_)
    assert "120,000 rows" in ours.summary().methods


@pytest.mark.parametrize("options", [{}, {"n_init": 1}, {"init": "random", "standardize": True}])
@pytest.mark.parametrize("n", [110_000, 200_000])
def test_kmeans_on_chunks_chooses_as_in_memory_among_many_partitions(n, options):
    rng = np.random.default_rng(n)
    values = rng.normal(size=(n, 4)) + 8 * rng.normal(size=(14, 4))[rng.integers(14, size=n)]
    chunks = da.from_array(values, chunks=(30_001, 4))
    ours, expected = (KMeans(8, **options).fit(table) for table in (chunks, values))
    assert_allclose(ours.initial_centers_, expected.initial_centers_, atol=1e-9)
    assert_array_equal(ours.labels_, expected.labels_)


def test_kmeans_on_chunks_finds_a_far_row_that_the_sample_lacks():
    values = frame_of(300_000).to_numpy(copy=True)
    far = np.setdiff1d(np.arange(100), sample_positions(len(values)))[0]
    values[far] = 5000
    labels = KMeans(4).fit(da.from_array(values, chunks=(70_000, 3))).labels_
    assert np.flatnonzero(labels == 3).tolist() == [far]


def test_what_chunks_cannot_do_is_refused():
    table = frame_of(120_000)
    chunks = dd.from_pandas(table, npartitions=2)
    with pytest.raises(InputError, match="cannot be fitted with noise"):
        Mclust(noise=True).fit(chunks)
    with pytest.raises(InputError, match="every row in memory"):
        Mclust(3, "EII").fit(chunks).resample()
    table.iloc[70_000, 1] = np.inf
    with pytest.raises(InputError, match="chunk 2: Column 'b' holds inf"):
        KMeans(3).fit(dd.from_pandas(table, npartitions=2))


def test_data_larger_than_the_workers_survive_a_killed_worker(client):
    def chunk(block_id):
        rng = np.random.default_rng(block_id[0])
        values = rng.random((CHUNK_ROWS, COLUMNS))
        values += np.tile(np.eye(3), COLUMNS // 3)[rng.choice(3, CHUNK_ROWS, p=[0.5, 0.3, 0.2])]
        return values

    sizes = ((CHUNK_ROWS,) * N_CHUNKS, (COLUMNS,))
    table = da.map_blocks(chunk, chunks=sizes, meta=np.empty((0, 0)))
    assert table.nbytes > 2 * MEMORY_LIMIT
    victim = next(iter(client.run(os.getpid).values()))

    def kill_during_em():
        while len(client.get_task_stream()) < 7 * N_CHUNKS:  # Past the reading, in the sweeps.
            time.sleep(0.05)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_during_em, daemon=True)
    with dask.config.set(scheduler=client), get_task_stream(client):
        killer.start()
        mixture = Mclust(3, "VVI").fit(table)
        assert not killer.is_alive()
        means = KMeans(3, n_init=1).fit(table)
    assert victim not in client.run(os.getpid).values()

    values = table.compute(scheduler="threads")
    expected = Mclust(3, "VVI").fit(values)
    assert mixture.bic_ == pytest.approx(expected.bic_, rel=1e-12)
    assert_allclose(mixture.covariances_, expected.covariances_, rtol=1e-10)
    assert_array_equal(mixture.labels_, expected.labels_)
    assert_array_equal(means.labels_, KMeans(3, n_init=1).fit(values).labels_)


def test_cells_starts_and_bootstraps_spread_through_joblib(client):
    table = simulated(300, 3, 3, 1)

    def results():
        mixture = Mclust([1, 2, 3], ["EII", "VVV"]).fit(table)
        yield mixture.bic_table_
        yield KMeans(5).fit(table).cluster_centers_
        yield mixture.resample(n_replicates=300).replicates
        yield np.concatenate(mixture.bootstrap_test(299)["replicates"].tolist())
        yield mixreg.LatentClass(3).fit(mixreg.datasets.load("election").iloc[:, :12]).weights_

    expected = list(results())
    with client.as_current(), joblib.parallel_config(backend="dask", client=client):
        spread = results()
        for each in expected:
            before = tasks_sent(client)
            assert_array_equal(next(spread), each)
            assert tasks_sent(client) > before


def test_the_command_line_takes_a_folder_and_a_scheduler(client, cli, tmp_path):
    table = frame_of(120_000).assign(note="x")
    dd.from_pandas(table, npartitions=3).to_parquet(folder := tmp_path / "rows", write_index=False)
    words = [
        "fit",
        "mclust",
        folder,
        "-k",
        3,
        "--models",
        "EII",
        "--json",
        "--out",
        tmp_path / "out",
    ]
    before = tasks_sent(client)
    status, printed, _ = cli(*words, "--scheduler", client.scheduler.address)
    expected = Mclust(3, "EII").fit(table[["a", "b", "c"]])
    result = json.loads(printed)
    assert (status, result["n_rows"], result["columns"]) == (0, 120_000, ["a", "b", "c"])
    assert result["bic"] == pytest.approx(expected.bic_, rel=1e-12)
    assert tasks_sent(client) > before
    written = pd.read_csv(tmp_path / "out" / "clusters.csv")
    assert_array_equal(written["cluster"], expected.labels_ + 1)
    assert_array_equal(
        mixreg.load(tmp_path / "out" / "model.mixreg").predict(table), expected.labels_
    )
    assert cli("replay", tmp_path / "out")[0] == 0
    assert "takes a file" in cli("fit", "hclust", folder)[2]
    assert "Parquet" in cli("fit", "kmeans", tmp_path / "out")[2]


def test_a_density_refuses_a_dask_table_before_it_searches():
    estimator = mixreg.DensityMclust()
    with pytest.raises(InputError, match="in memory"):
        estimator.fit(da.from_array(frame_of(100).to_numpy()))
    assert not hasattr(estimator, "bic_")
