"""EM on many tables from one set of parameters, as every bootstrap needs."""

from typing import NamedTuple

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats
from mixreg.lanes import WIDTH, to_strips
from mixreg_gmm.em import Control, loop_settings
from mixreg_gmm.loop import LOGLIK, STATUS
from mixreg_gmm.rows import NONE_KNOWN, Rows
from mixreg_gmm.runs import Runs
from mixreg_gmm.state import EMPTY, SINGULAR, Block, Mixture
from mixreg_gmm.sweep import sweep_kernel

_WORK_PER_BATCH = 10**6  # Multiplications in one pass over all of its tables.


class Refits(NamedTuple):
    """The results, stacked. The log-likelihood is NaN where there is no fit."""

    logliks: Floats
    proportions: Floats
    means: Floats
    covariances: Floats


def batch_size(n_rows: float, mixture: Mixture) -> int:
    """How many tables to pass to `refit_each` at once."""
    d = mixture.means.shape[1]
    return 1 + min(127, int(_WORK_PER_BATCH / ((n_rows + 30 * d) * mixture.covariances.size)))


def refit_each(
    model: CovarianceModel, start: Mixture, control: Control, tables: Floats, weights: Floats
) -> Refits:
    """EM on each of B x n x d ``tables``, with B x n ``weights``. Either B may be 1."""
    count, (_, n, d) = max(len(tables), len(weights)), tables.shape
    runs = Runs.from_mixture(start, count)
    settings = loop_settings(model, runs, control, alone=False)
    if model.compiled and count > 1:
        padding = (0, -n % WIDTH)
        strips = to_strips(np.pad(tables, ((0, 0), padding, (0, 0)), "edge").reshape(-1, d))
        blocks = Block(
            strips.reshape(len(tables), -1, d, WIDTH),
            np.pad(weights, ((0, 0), padding)).reshape(len(weights), -1, WIDTH),
            NONE_KNOWN,
        )
        sweep = sweep_kernel(bool(np.isnan(tables).any()), False)
        runs.finish_compiled([model], blocks, sweep, settings, control.max_iter)
    else:
        for r in range(count):
            rows = Rows(tables[r % len(tables)], weights[r % len(weights)])
            runs.finish_in_python(r, model, rows, control.n_jobs, settings, control.max_iter)
    failed = np.isin(runs.progress[:, STATUS], (SINGULAR, EMPTY))
    return Refits(np.where(failed, np.nan, runs.progress[:, LOGLIK]), *runs.mixtures[:3])
