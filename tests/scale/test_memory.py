import tracemalloc

import numpy as np

from mixreg import Mclust


def test_ten_million_rows_fit_within_twice_their_size_the_table_included():
    Mclust(2, "VVV").fit(np.random.default_rng(0).random((40_000, 8)))
    tracemalloc.start()
    try:
        table = np.random.default_rng(0).random((10_000_000, 8))
        table[::2, 0] += 3
        fit = Mclust(2, "VVV").fit(table)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert table.nbytes < peak < 2 * table.nbytes
    assert np.bincount(fit.labels_).tolist() == [5_000_000, 5_000_000]
