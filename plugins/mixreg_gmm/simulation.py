"""Random rows from a mixture, and the test for the number of components that rests on them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, InputError, RRandom
from mixreg.arrays import Floats, Ints
from mixreg_gmm.em import e_step
from mixreg_gmm.problem import Problem
from mixreg_gmm.replicates import batch_size, refit_each
from mixreg_gmm.state import Mixture

if TYPE_CHECKING:
    from mixreg.inference import LikelihoodRatioTest


def simulate(mixture: Mixture, n: int, generator: np.random.Generator) -> tuple[Floats, Ints]:
    """n rows, and their components."""
    g, d, width = mixture.covariances.shape
    if mixture.proportions[g]:
        raise InputError("The noise component has a volume but no place, so it has no sample.")
    sizes = generator.multinomial(n, mixture.proportions[:g])
    values, start = generator.standard_normal((n, d)), 0
    roots = np.sqrt(mixture.covariances) if width == 1 else np.linalg.cholesky(mixture.covariances)
    for size, mean, root in zip(sizes.tolist(), mixture.means, roots, strict=True):
        part = values[start : start + size]
        part[:] = mean + (part * root.T if width == 1 else part @ root.T)
        start += size
    order = generator.permutation(n)
    return values[order], np.arange(g).repeat(sizes)[order]


def simulated_like(
    problem: Problem, mixture: Mixture, count: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """``count`` tables of the problem's size, with its patterns of gaps; and their weights."""
    n = round(problem.n)
    values, _ = simulate(mixture, count * n, generator)
    if problem.rows.has_gaps:
        chances = None if problem.weights is None else problem.weights / problem.n
        like = generator.choice(len(problem.values), len(values), p=chances)
        values[np.isnan(problem.values)[like]] = np.nan
    return values.reshape(count, n, -1), np.ones((1, n))


def sequential_test(
    problem: Problem,
    model: CovarianceModel,
    mixtures: Mapping[int, Mixture],
    n_replicates: int,
    level: float,
    stream: RRandom,
) -> pd.DataFrame:
    """Test G components against G + 1, from the fewest, until a p-value is above ``level``."""
    tests = {}
    for g in (g for g in mixtures if g + 1 in mixtures):
        test = _test(problem, model, mixtures[g], mixtures[g + 1], n_replicates, stream)
        tests[f"{g} against {g + 1}"] = test.statistic, test.p_value, test.replicates
        if test.p_value > level:
            break
    if not tests:
        raise InputError(f"Model {model.name} has no fits with G and G + 1 components to compare.")
    return pd.DataFrame(tests.values(), list(tests), ["statistic", "p", "replicates"])


def _test(
    problem: Problem,
    model: CovarianceModel,
    null: Mixture,
    larger: Mixture,
    n_replicates: int,
    stream: RRandom,
) -> "LikelihoodRatioTest":
    """In each replicate, both models run EM from their fitted parameters."""
    from mixreg.inference import bootstrap_lrt

    control, batch = replace(problem.control, n_jobs=1), batch_size(problem.n, larger)

    def replicate(generator: np.random.Generator) -> list[Floats]:
        tables = simulated_like(problem, null, batch, generator)
        return [
            refit_each(problem.maximiser(model, len(start.means)), start, control, *tables).logliks
            for start in (null, larger)
        ]

    logliks = (float(e_step(problem.rows, mixture).scores[0]) for mixture in (null, larger))
    return bootstrap_lrt(
        next(logliks),
        next(logliks),
        replicate,
        n_replicates,
        batch=batch,
        random_state=stream,
        n_jobs=problem.control.n_jobs,
    )
