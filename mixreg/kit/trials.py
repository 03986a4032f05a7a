"""A small table on which any method can be tried, and its estimator."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Method, RRandom, registry
from mixreg.assessment.estimators import copy_of, input_tag
from mixreg.references import resolve

N_ROWS = 97  # A prime, so that no table of parameters has this length by chance.
N_GROUPS = 3
ROW_NAME = "person-"


@dataclass
class Trial:
    """An unfitted estimator and what to fit it to."""

    estimator: Any
    X: pd.DataFrame
    y: pd.Series | None

    def fitted(self, **settings: Any) -> Any:
        """A fitted copy, with those of the ``settings`` that it has."""
        fit = copy_of(self.estimator, **settings)
        fit.fit(self.X.copy(), *([] if self.y is None else [self.y.copy()]))
        return fit


def estimator_of(method: Method, k: int, settings: Mapping[str, Any] | None = None) -> Any:
    """Seeded, and looking for ``k`` clusters if it looks for any."""
    count = {method.k_parameter: k} if method.k_parameter and method.kind != "classifier" else {}
    return copy_of(resolve(method.estimator)(**{**count, **(settings or {})}), random_state=1)


def tree_method() -> Method:
    """The method that tries a linkage or a metric."""
    return next(method for method in registry.methods if method.linkages)


def mixture_method() -> Method:
    """The method that tries a covariance model."""
    return next(m for m in registry.methods if m.covariance_models and m.kind == "clusterer")


def trial_for(method: Method, settings: Mapping[str, Any] | None = None) -> Trial:
    """Three groups of named rows, as numbers or as the answers of two waves of a survey."""
    estimator = estimator_of(method, N_GROUPS, settings)
    X, groups = grouped_rows()
    if input_tag(estimator, "categorical"):
        X = X.gt(X.median()).map({False: "no", True: "yes"}.get)
        X = X.set_axis(["a_1", "b_1", "c_1", "a_2", "b_2", "c_2"], axis=1)
    else:
        X = X.iloc[:, :4]
    return Trial(estimator, X, groups if method.kind == "classifier" else None)


def grouped_rows() -> tuple[pd.DataFrame, pd.Series]:
    """The table and its groups. R's generator gives the same values under any NumPy."""
    groups = np.arange(N_ROWS) % N_GROUPS
    centres = np.array([[0, 0, 0, 0, 0, 0], [6, 0, 5, 4, 1, 5], [2, 7, 6, 1, 6, 6]])
    noise = RRandom(1).rnorm(N_ROWS * 6).reshape(N_ROWS, 6)
    names = pd.Index([f"{ROW_NAME}{number}" for number in range(N_ROWS)])
    columns = ["length", "width", "depth", "mass", "age", "speed"]
    table = pd.DataFrame(
        10 + centres[groups] + noise * (0.6 + 0.3 * groups[:, None]), names, columns
    )
    return table, pd.Series(np.array(["ash", "birch", "cedar"])[groups], names, name="group")
