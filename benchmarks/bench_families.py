"""Mixtures of mixed columns against StepMix, and how they grow with the rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from stepmix.stepmix import StepMix

import mixreg
from benchmarks.bench_lca import logliks, quietly
from benchmarks.harness import Row, beside, best_time, in_python, wanted

KINDS = {"normal": "gaussian_diag", "binary": "binary", "answer": "categorical"}
"""StepMix has no family for counts."""


def rows() -> Iterator[Row]:
    table = mixed(20_000)
    measurement = {name: {"model": model, "n_columns": 4} for name, model in KINDS.items()}
    peer = StepMix(4, measurement=measurement, n_init=5, random_state=1, progress_bar=0)
    peers = {"StepMix": in_python(lambda: quietly(peer.fit, table).score(table) * len(table))}
    work = "20,000 x 12 mixed columns"
    yield from beside(f"{work}, 4 classes, 5 starts", given(table), peers, logliks, 20)
    search = partial(mixreg.Mixture().fit, table)
    yield from beside(f"{work}, the automatic search, against one fit", search, peers, logliks, 1)
    if wanted(work := "2,000,000 x 12 mixed columns, 4 classes, 5 starts"):
        small, _ = best_time(given(mixed(200_000)))
        seconds, fit = best_time(given(mixed(2_000_000)), warm_up=False)
        quality = f"{fit.n_components_} classes; a tenth of the rows took {small:.2f} s"
        yield Row(work, "ten times a tenth of the rows", 10 * small, seconds, None, quality)


def given(table: pd.DataFrame) -> Any:
    families = {name: "normal" if "normal" in name else "categorical" for name in table}
    return partial(mixreg.Mixture(4, families=families, n_init=5).fit, table)


def mixed(n: int) -> pd.DataFrame:
    """Four classes, in four columns of each kind."""
    generator = np.random.default_rng(0)
    means, chances = generator.normal(0, 1.5, (4, 4)), generator.uniform(0.1, 0.9, (4, 4))
    bounds = generator.dirichlet(np.ones(4), (4, 4)).cumsum(axis=2)
    classes = generator.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
    values = (
        generator.normal(means[classes]),
        (generator.random((n, 4)) < chances[classes]).astype(np.int64),
        (generator.random((n, 4, 1)) > bounds[classes, :, :3]).sum(axis=2),
    )
    return pd.DataFrame(
        {f"{kind}{j}": own[:, j] for kind, own in zip(KINDS, values, strict=True) for j in range(4)}
    )
