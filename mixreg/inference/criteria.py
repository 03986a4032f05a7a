"""The table from which the number of classes is chosen."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats


def relative_entropy(posteriors: Floats, weights: Floats | None = None) -> float:
    """1 − mean(−Σ p ln p) / ln K: 1 if every row's class is certain. NaN for one class."""
    n_classes = posteriors.shape[1]
    if n_classes == 1:
        return math.nan
    entropy = np.average(special.entr(posteriors).sum(axis=1), weights=weights)
    return float(1 - entropy / math.log(n_classes))


def criteria_row(
    loglik: float,
    n_parameters: int,
    posteriors: Floats,
    weights: Floats | None = None,
    *,
    higher_is_better: bool = False,
) -> dict[str, float]:
    """One model's criteria, from its n x K ``posteriors`` and the rows' frequency ``weights``.

    Each criterion is −2 loglik plus a penalty, or the negative of that, as mclust prints it, if
    ``higher_is_better``. SABIC is BIC with (n + 2) / 24 for n. The smallest class is a share.
    """
    n = len(posteriors) if weights is None else float(weights.sum())
    costs = {"AIC": 2, "BIC": math.log(n), "SABIC": math.log((n + 2) / 24), "CAIC": math.log(n) + 1}
    sign = -1 if higher_is_better else 1
    return {
        "loglik": loglik,
        "parameters": n_parameters,
        **{name: sign * (cost * n_parameters - 2 * loglik) for name, cost in costs.items()},
        "entropy": relative_entropy(posteriors, weights),
        "smallest": float(np.average(posteriors, axis=0, weights=weights).min()),
    }


def criteria_table(rows: Mapping[int, Mapping[str, object]]) -> pd.DataFrame:
    """Each number of classes with its `criteria_row`, and whatever the caller added to it."""
    counts = sorted(rows)
    return pd.DataFrame([rows[count] for count in counts], index=pd.Index(counts, name="classes"))
