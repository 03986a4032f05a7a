"""Mixtures of regressions against flexmix."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import mixreg
from benchmarks.harness import Row, beside, in_r
from mixreg_validation.session import RSession

_FLEXMIX = """
set.seed(1)
model <- FLXMRglm(family = family)
stepFlexmix(y ~ ., data = data, k = 3, nrep = starts, model = model, verbose = FALSE)@logLik
"""


def three_regressions(family: str, n: int = 50_000, d: int = 5) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    x, classes = generator.normal(size=(n, d)), generator.choice(3, n, p=[0.5, 0.3, 0.2])
    eta = generator.normal(size=3)[classes] + (generator.normal(size=(3, d))[classes] * x).sum(1)
    y = generator.normal(eta) if family == "normal" else generator.poisson(np.exp(1 + 0.3 * eta))
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def rows() -> Iterator[Row]:
    with RSession(["flexmix"]) as r:
        yield from fitting(r, "normal", "gaussian", 5)
        yield from fitting(r, "Poisson", "poisson", 1)


def fitting(r: RSession, family: str, in_flexmix: str, starts: int) -> Iterator[Row]:
    table = three_regressions(family)
    estimator = mixreg.RegressionMixture(3, formula="y ~ .", family=family, n_init=starts)
    yield from beside(
        f"3 {family} regressions, 50,000 x 5, {starts} start{'s' if starts > 1 else ''}",
        lambda: estimator.fit(table).loglik_,
        {"R flexmix": in_r(r, _FLEXMIX, data=table, family=in_flexmix, starts=starts)},
        lambda ours, theirs: f"log-likelihood {ours - theirs[0]:+.2f}",
        target=50,
    )
