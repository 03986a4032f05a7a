"""Growth mixtures against OpenMx, and a search on a large panel against a tenth of it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import mixreg
from benchmarks.harness import Row, beside, best_time, in_r, wanted
from mixreg_validation.session import RSession

# From the true values, and without standard errors. mixreg starts at random, and computes them.
_OPENMX = """
mxOption(key = "Number of Threads", value = 1)
observed <- mxData(data, "raw")
class <- function(g, means) mxModel(paste0("class", g),
    mxMatrix("Full", 6, 2, values = cbind(1, 0:5), name = "X"),
    mxMatrix("Full", 1, 2, TRUE, means, name = "b"),
    mxMatrix("Symm", 2, 2, TRUE, c(1, 0, 0.09), c("ii", "is", "ss"), name = "G"),
    mxMatrix("Diag", 6, 6, TRUE, 1, "e", name = "R"),
    mxAlgebra(X %&% G + R, "V"), mxAlgebra(b %*% t(X), "M"),
    mxExpectationNormal("V", "M", names(data)), mxFitFunctionML(vector = TRUE))
model <- mxModel("mixture", class(1, c(10, 0.8)), class(2, c(12, -0.4)), observed,
    mxMatrix("Full", 1, 2, c(FALSE, TRUE), 0, name = "logits"),
    mxExpectationMixture(c("class1", "class2"), "logits", scale = "softmax"), mxFitFunctionML())
model <- mxOption(mxOption(model, "Calculate Hessian", "No"), "Standard Errors", "No")
-mxRun(model, silent = TRUE)$output$minimum / 2
"""


def panel(n: int, n_classes: int) -> pd.DataFrame:
    """Six waves, with 15% of the later ones missing."""
    rng = np.random.default_rng(1)
    lines = np.array([[10, 0.8], [12, -0.4], [15, 0.5]])[rng.integers(n_classes, size=n)]
    own = rng.normal(lines, [1, 0.3])
    values = rng.normal(own[:, :1] + own[:, 1:] * np.arange(6))
    values[:, 1:][rng.random((n, 5)) < 0.15] = np.nan
    return pd.DataFrame(values).add_prefix("y")


def rows() -> Iterator[Row]:
    if wanted(work := "2 growth classes, 6,000 x 6 with gaps, 1 start"):
        table = panel(6000, 2)
        with RSession(["OpenMx"]) as r:
            yield from beside(
                work,
                partial(mixreg.GrowthMixture(2, n_init=1).fit, table),
                {"OpenMx": in_r(r, _OPENMX, data=table)},
                lambda fit, loglik: f"log-likelihood {fit.loglik_ - loglik[0]:+.1e}",
                target=30,
            )
    if wanted(work := "1 to 5 growth classes, 350,000 x 6, default starts"):
        search = mixreg.GrowthMixture(range(1, 6)).fit
        tenth = best_time(partial(search, panel(35_000, 3)), warm_up=False)[0]
        seconds, fit = best_time(partial(search, panel(350_000, 3)), warm_up=False)
        quality = f"BIC chose {fit.n_components_} of 3 true classes"
        yield Row(work, "ten times a tenth of the people", 10 * tenth, seconds, 0.75, quality)
