"""How often intervals cover and tests reject, in simulations with a known truth.

Run as ``python benchmarks/calibration.py [STUDY ...] [--samples N]``.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import mixreg

Found = dict[str, Any]


def people(generator: np.random.Generator, school_sd: float = 0) -> tuple[pd.DataFrame, ...]:
    """1,000 people in 40 schools: six answers, two measurements, and their other columns."""
    school, x = np.arange(1000) % 40, generator.normal(size=1000)
    x += school_sd * generator.normal(size=40)[school]
    second = generator.logistic(size=1000) < x - 1
    answers = generator.random((1000, 6)) < np.where(second, 0.8, 0.2)[:, None]
    scores = generator.normal(size=(1000, 2)) + np.outer(second, [3, 0])
    noise = generator.normal(size=1000) + school_sd * generator.normal(size=40)[school]
    others = {"x": x, "z": x + second + noise, "noise": noise, "school": school}
    others |= {"high": generator.logistic(size=1000) < x, "group": generator.integers(2, size=1000)}
    others["weight"] = generator.lognormal(0, 0.5, 1000)
    return pd.DataFrame(1 * answers), pd.DataFrame(scores), pd.DataFrame(others)


def covers(table: Any, truth: Any) -> Any:
    """The share of the table's intervals that hold the truth."""
    return np.mean((table["lower"] < truth) & (truth < table["upper"]))


def reporting(generator: np.random.Generator, school_sd: float = 0) -> Found:
    """Covariates, outcomes and groups; with ``school_sd``, in a weighted cluster sample."""
    answers, scores, others = people(generator, school_sd)
    design: Found = {"group": others["group"]}
    if school_sd:
        design |= {"sample_weight": others["weight"], "psu": others["school"]}
        design["strata"] = others["school"] % 4
    fit = mixreg.LatentClass(2, n_init=2, n_jobs=1)
    fit.fit(answers, covariates=others["x"], outcomes=others[["z", "noise", "high"]], **design)
    gaussian = mixreg.Mclust(2, "EII", n_jobs=1).fit(scores, **design)
    low = gaussian.means_[:, 0].argmin()
    means = gaussian.estimates_.query("parameter == 'mean'")
    yes = fit.item_intervals().xs(1, level="answer")
    return {
        "item probabilities cover": covers(yes, np.tile([0.2, 0.8], 6)),
        "odds ratio covers": covers(fit.odds_ratios(2).loc[1, "x"], np.exp(-1)),
        "adjusted difference covers": covers(fit.adjusted_pairs_.iloc[0], -1),
        "adjusted test of shares rejects": fit.adjusted_tests_.at["high", "p"] < 0.05,
        "pairwise test rejects": fit.outcome_pairs_["p"].iloc[1] < 0.05,
        "test of groups rejects": fit.group_test_["p"].iloc[1] < 0.05,
        "Mclust's means cover": covers(means, np.roll([0, 0, 3, 0], 2 * low)),
        "Mclust's test of groups rejects": gaussian.group_test_["p"].iloc[1] < 0.05,
    }


def rejects(fit: Any, generator: np.random.Generator) -> Any:
    """Whether the last Lo-Mendell-Rubin test does. With 19 replicates its level is exactly 5%."""
    return fit.lmr_test(19, random_state=int(generator.integers(2**31)))["p"].iloc[-1] <= 0.05


def classes(generator: np.random.Generator) -> Found:
    """The true two classes against three, in a simple sample and in three surveys."""
    answers, _, others = people(generator, school_sd=0.5)
    weights, home = others["weight"], np.arange(1000) // 5
    rare = generator.random(1000) < 0.5  # It has 23% of the weight.
    oversampled = generator.random((1000, 6)) < np.where(rare, 0.8, 0.2)[:, None]
    copied = np.where(generator.random((1000, 1)) < 0.6, answers.iloc[5 * home], answers)

    def fitted(table: Any, **design: Any) -> Any:
        return mixreg.LatentClass(3, n_jobs=1).fit(table, **design)

    fits = {
        "simple": fitted(answers),
        "weights, schools": fitted(answers, sample_weight=weights, psu=others["school"]),
        "a class oversampled": fitted(oversampled, sample_weight=np.where(rare, 0.3, 1) * weights),
        "homes that answer alike": fitted(copied, sample_weight=weights, psu=home),
    }
    found = {f"LMR rejects: {name}": rejects(fit, generator) for name, fit in fits.items()}
    return found | {"Mplus's rejects": fits["simple"].lmr_test(mplus=True)["LMR_p"].iloc[0] < 0.05}


def components(generator: np.random.Generator) -> Found:
    """The same for `Mclust`, on 400 of the people."""
    _, scores, others = (each[:400] for each in people(generator))
    fits = {
        "EII": mixreg.Mclust(2, "EII", n_jobs=1).fit(scores),
        "VVV": mixreg.Mclust(2, "VVV", n_jobs=1).fit(scores),
        "EII, weights": mixreg.Mclust(2, "EII", n_jobs=1).fit(scores, None, others["weight"]),
    }
    return {f"LMR rejects: {name}": rejects(fit, generator) for name, fit in fits.items()}


def panel_groups(generator: np.random.Generator) -> Found:
    """Two waves of four answers, in two groups that move at different rates; and an outcome."""
    group, first = np.arange(1000) % 2, generator.random(1000) < 0.35
    last = first ^ (generator.random(1000) < 0.2 + 0.1 * group)
    chances = np.where(np.column_stack([first, last]).repeat(4, axis=1), 0.85, 0.15)
    outcomes = pd.DataFrame({"z": generator.normal(last), "noise": generator.normal(size=1000)})
    fit = mixreg.LatentTransition(2, waves=2, n_init=1, tol=1e-6, n_jobs=1)
    fit.fit(generator.random((1000, 8)) < chances, group=group, outcomes=outcomes)
    return {
        "groups' transitions cover": covers(
            fit.group_transitions_.iloc[[1, 2, 5, 6]], [0.2, 0.2, 0.3, 0.3]
        ),
        "test of groups rejects": fit.group_test_["p"].iloc[1] < 0.05,
        "outcomes cover": covers(fit.outcomes_, [0, 1, 0, 0]),
        "test of an outcome rejects": fit.outcome_tests_.at["noise", "p"] < 0.05,
    }


def transitions(generator: np.random.Generator) -> Found:
    """Three waves of a measurement, a count and an answer, with gaps and covariates."""
    table = pd.DataFrame(generator.normal(size=(1000, 3)), columns=["x", "noise", "z_1"])
    table["z_2"] = generator.normal(size=1000)
    second = generator.logistic(size=1000) < table["x"] - 1
    for wave in (1, 2, 3):
        items = {"score": generator.normal(2 * second), "visits": generator.poisson(1 + 3 * second)}
        items["yes"] = 1 * (generator.random(1000) < 0.2 + 0.5 * second)
        for name, values in items.items():
            table[f"{name}_{wave}"] = np.where(generator.random(1000) < 0.1, np.nan, values)
        if wave < 3:
            second ^= (
                generator.logistic(size=1000) < np.where(second, -0.6, 0.8) * table[f"z_{wave}"] - 1
            )
    families = {"score": "normal", "visits": "poisson", "yes": "categorical"}
    fit = mixreg.LatentTransition(2, families=families, n_init=1, tol=1e-6, n_jobs=1)
    fit.fit(table, covariates="x", transition_covariates=["noise", "z_1", "z_2"])
    z = np.linspace(-8, 8, 1601)
    leaving = special.expit(np.outer([0.8, -0.6], z) - 1) @ special.softmax(-(z**2) / 2)
    moves = fit.transition_intervals().iloc[[1, 2, 5, 6]]
    return {
        "item parameters cover": covers(
            fit.estimates_[:10], [0, 1, 2, 1, 1, 4, 0.8, 0.2, 0.3, 0.7]
        ),
        "first class's coefficients cover": covers(fit.coefficients_, [-1, 1]),
        "transitions' coefficients cover": covers(
            fit.transition_coefficients_, [-1, 0, 0.8, -1, 0, -0.6] * 2
        ),
        "mean transitions cover": covers(moves, np.tile(leaving, 2)),
        "test of a transition covariate rejects": fit.transition_tests_.at["noise", "p"] < 0.05,
    }


def dependence(generator: np.random.Generator) -> Found:
    """Two classes, in which half of the people copy their first answer to the second item."""
    answers = people(generator)[0].set_axis([*"ABCDEF"], axis=1)
    answers["B"] = np.where(generator.random(1000) < 0.5, answers["A"], answers["B"])
    plain, freed = (
        mixreg.LatentClass([2, 3], dependent=pairs, n_init=20, n_jobs=1).fit(answers)
        for pairs in (None, "A+B")
    )
    notes = mixreg.LatentClass(2, n_init=5, n_jobs=1).fit(answers).summary().notes
    pair = mixreg.LatentClass(2, dependent="A+B", n_init=5, n_jobs=1).fit(answers)
    block = mixreg.Mixture(2, families={("A", "B"): "categorical"}, n_init=2, n_jobs=1)
    block.fit(answers.mask(generator.random((1000, 6)) < 0.1))
    cells = [0.72, 0.08, 0.08, 0.12, 0.12, 0.08, 0.08, 0.72]
    given = [0.9, 0.1, 0.4, 0.6, 0.6, 0.4, 0.1, 0.9]
    return {
        "a pair's cells cover": covers(pair.estimates_.query("variable == 'A + B'"), cells),
        "Mixture's, with gaps": covers(block.estimates_.query("variable == 'B'"), given),
        "the summary names the pair": "--dependent A+B" in str(notes),
        "BIC chooses two classes": plain.n_classes_ == 2,
        "with the pair freed": freed.n_classes_ == 2,
    }


STUDIES: dict[str, Callable[[np.random.Generator], Found]] = {
    "simple": reporting,
    "clustered": lambda generator: reporting(generator, school_sd=0.5),
    "classes": classes,
    "components": components,
    "panel-groups": panel_groups,
    "transitions": transitions,
    "dependence": dependence,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--samples", type=int, default=400)
    options = parser.parse_args()
    for study in options.studies:
        rows = [STUDIES[study](np.random.default_rng(seed)) for seed in range(options.samples)]
        print(f"{study}\n{pd.DataFrame(rows).mean().round(3).to_string()}\n", flush=True)
