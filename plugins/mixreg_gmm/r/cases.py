"""The tables on which the mixtures are compared with R, and what is compared."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, InputError, RRandom, datasets
from mixreg.arrays import Bools, Floats
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.r.settings import SOUND_WITH_EQUAL_PROPORTIONS


def measurements(name: str) -> pd.DataFrame:
    """The numeric columns of a bundled data set."""
    return datasets.load(name).select_dtypes("number")


def simulated(n: int, d: int, g: int, seed: int) -> Floats:
    """Groups of different sizes and spreads, from R's generator, so that R can make them too."""
    stream = RRandom(seed)
    group = stream.sample(g, n, replace=True) - 1
    centres = stream.rnorm(g * d, sd=3).reshape(d, g).T
    spreads = stream.runif(g * d, 0.5, 1.5).reshape(d, g).T
    values: Floats = centres[group] + spreads[group] * stream.rnorm(n * d).reshape(d, n).T
    return values


def with_outliers() -> Floats:
    """A table whose starts, on R's subset of the rows, have a group of one row."""
    table = simulated(2300, 3, 3, 2)
    table[[5, 9]] = [(60, -70, 80), (-90, 50, 10)]
    return table


def search_cases() -> list[Case]:
    names = ("iris", "faithful", "diabetes", "banknote", "thyroid", "acidity", "crabs", "wine")
    embedding = simulated(3500, 20, 7, 4).astype(np.float32)
    return [
        *(Case(name, measurements(name)) for name in names),
        *(Case(f"{name}, VARS", measurements(name), {"init": "VARS"}) for name in names[1:3]),
        Case("12 x 15", simulated(12, 15, 3, 1)),
        Case("2,300 x 3", simulated(2300, 3, 3, 2), {"n_components": range(1, 6)}),
        Case("2,300 x 3, outliers", with_outliers(), {"n_components": range(1, 6)}),
        Case("2,500 x 1", simulated(2500, 1, 3, 3)),
        Case(
            "3,500 x 20, float32",
            embedding,
            {"n_components": 7, "models": "EEE", "random_state": 2020},
        ),
    ]


def option_cases() -> list[Case]:
    tables = {name: measurements(name) for name in ("iris", "diabetes", "acidity")}
    tables["2,300 x 3"] = pd.DataFrame(simulated(2300, 3, 3, 2))
    cases = []
    for name, table in tables.items():
        few: dict[str, Any] = {"n_components": range(1, 5)} if len(table) > 2000 else {}
        every_tenth = np.arange(len(table)) % 10 == 0
        sound = SOUND_WITH_EQUAL_PROPORTIONS if table.shape[1] > 1 else None
        equal = {"equal_proportions": True, "models": sound}
        cases += [
            Case(f"{name}, prior", table, {"prior": True, **few}),
            Case(f"{name}, noise", table, {"noise": every_tenth, **few}),
            Case(f"{name}, equal proportions", table, equal | few),
        ]
    return cases


def analysis_cases() -> list[Case]:
    fits = (("diabetes", 3, "VVV"), ("crabs", 7, "EEE"), ("thyroid", 3, "VVI"), ("iris", 3, "VEV"))
    return [
        Case(f"{name}, {model} {g}", measurements(name), {"n_components": g, "models": model})
        for name, g, model in fits
    ]


def analysis_fields(fit: Mclust) -> dict[str, Any]:
    """What is derived from a fit. A direction's sign is arbitrary."""
    merged, reduced = fit.merge_components(), fit.reduction(0.5)

    def errors(kind: str) -> Floats | None:
        try:
            return fit.resample(kind, 99).table().loc[["proportion", "mean"], "se"].to_numpy()
        except InputError:
            return None

    return {
        "entropies": merged.steps["entropy"].to_numpy()[::-1],
        "merged": merged.clusters.to_numpy(np.int64)[:, ::-1],
        "bend": merged.suggested,
        "eigenvalues": reduced.eigenvalues,
        "scores": reduced.scores.abs(),
        "bootstrap": errors("nonparametric"),
        "jackknife": errors("jackknife"),
        "statistic": fit.bootstrap_test(1, level=0)["statistic"].iloc[0],
    }


def fields(fit: Mclust) -> dict[str, Any]:
    """The fitted attributes, with the cells that rounding decides in R masked."""
    names = "model_name", "n_components", "n_parameters", "loglik", "bic", "icl"
    values = {name: getattr(fit, f"{name}_") for name in names}
    table, unsteady = fit.bic_table_, decided_by_rounding(fit)
    values["bic_table"] = np.ma.array(table.to_numpy(), mask=unsteady)
    # R overwrites equal proportions with unequal ones when it reports them.
    values["weights"] = None if fit.equal_proportions else fit.weights_
    complete = fit.data_.notna().all(axis=1).to_numpy()  # R drops the other rows.
    values |= {name: getattr(fit, f"{name}_")[complete] for name in ("clusters", "uncertainty")}
    # In z-scores, so that every column counts alike, whatever its units.
    rows = fit.training_values()[complete]
    spread = rows.std(axis=0, ddof=1)
    values["means"] = (fit.means_ - rows.mean(axis=0)) / spread
    values["covariances"] = fit.covariances_ / np.outer(spread, spread)
    chosen = np.outer(table.index == fit.n_components_, table.columns == fit.model_name_)
    if fit.model_name_ in ("EEV", "VEV") and unsteady[chosen].any():
        values["covariances"] = np.ma.array(values["covariances"], mask=True)
    return values


def decided_by_rounding(fit: Mclust) -> Bools:
    """The cells that change in R itself when the data move by 1e-13, known from the start alone.

    VEE, if a starting group has at most d rows: its scatter passes a Cholesky test by chance.
    EEV and VEV, if one has at most d − 1 rows: its null eigenvectors are arbitrary.
    EVE and VVE with one component beside noise: they take the polar factor of a singular matrix.
    """
    d, table = fit.data_.shape[1], fit.bic_table_
    most_rows = {"VEE": d} if fit.prior else {"VEE": d, "EEV": d - 1, "VEV": d - 1}
    smallest = np.array([fit.smallest_start_groups_.get(g, np.inf) for g in table.index])
    exempt = np.column_stack([smallest <= most_rows.get(model, -1) for model in table.columns])
    if fit.noise_weight_ is not None:
        exempt |= np.outer(table.index == 1, table.columns.isin(["EVE", "VVE"]))
    return exempt
