"""Values that many rows share exactly. No density describes them, so BIC would keep adding
components. A second search, without them, says how many the rest of the data call for."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.problem import Problem
from mixreg_gmm.search import Grid

_LEAST_COPIES = 10
_LEAST_SHARE = 0.05
_TIMES_USUAL = 10
_NEAR_FLOOR = 3


def discount_rounding(search: Grid) -> None:
    """Refuse the components that only tile a rating scale, each just wider than its rounding.

    Were each value spread evenly over its step, 2ℓ would fall by Σₖ nₖ tr(Γₖ⁻¹ diag(step² / 12)).
    That takes away what narrow components gain, and costs wide ones next to nothing.
    """
    scale, winner, fits = search.problem.scale, search.winner, search.fits
    if scale is None or winner is None or (chosen := winner.n_classes) < 2:
        return
    floors = np.where(scale.coarse, 0.0, scale.floors)
    if not (fits[chosen].runs.least_variances[fits[chosen].place] < _NEAR_FLOOR * floors).any():
        return

    def score(g: int) -> float:
        squares = np.square(fits[g].mixture.whiteners)
        precisions = squares.sum(axis=1) if squares.shape[2] > 1 else squares[:, :, 0]
        return float(-search.winners[g].rank[0] - fits[g].moments.sizes[:g] @ precisions @ floors)

    most = max((g for g in fits if g <= chosen), key=score)
    if most < chosen:
        search.refuse_above(most, "the further components only describe the rounding")


def discount_repeats(search: Grid, search_again: Callable[[Problem], Grid]) -> None:
    """Refuse the components that only two-valued columns or blocks of identical rows call for."""
    problem, only_noise = search.problem, list(search.winners) == [0] and any(search.counts)
    if problem.scale is None or (len(search.winners) < 2 and not only_noise):
        return
    thinned = _thin_blocks(problem.values, problem.weights)
    if thinned is None and not problem.scale.has_flags:
        return
    columns = ~problem.scale.coarse if problem.scale.has_flags else np.ones(problem.d, bool)
    rest = problem.reduced(columns, problem.weights if thinned is None else thinned[0])
    if (winner := search_again(rest).winner) is None or winner.fit is None:
        return
    if only_noise and thinned is not None and winner.n_classes:
        raise InputError(
            "Many rows are identical. Beside noise, every component shrinks onto them. "
            "Drop the copies, or the noise component."
        )
    n_apart = 0
    if thinned is not None:
        weights, blocks = thinned
        # A block that lies outside every group may have a component of its own.
        density = rest.rows.evaluate(winner.fit.mixture).log_density
        labels = rest.rows.classify(winner.fit.mixture)[0] + 1
        has_company = np.bincount(labels, weights)[labels[blocks]] > 1.5 * weights[blocks]
        n_apart = int(((density[blocks] < np.quantile(density, 0.01)) & has_company).sum())
    cause = "two-valued columns" if thinned is None else "identical rows"
    most = max(winner.n_classes + n_apart, _classes_of_flags(search, problem.values[:, ~columns]))
    search.refuse_above(most, f"the further components only describe {cause}")


def _classes_of_flags(search: Grid, columns: Floats) -> int:
    """The number of components that the associations among two-valued ``columns`` call for.

    Each fit's posteriors give a latent class model of these columns, and BIC compares those.
    """
    centre = np.nanmean(columns, axis=0)
    answers = np.array([columns <= centre, columns > centre], dtype=np.float64)
    # A pair that never takes some pair of values is one variable in two codes, as dummies are.
    pairs = np.einsum("aij,bik->abjk", answers, answers, optimize=True)
    answers = answers[:, :, ~np.triu((pairs == 0).any(axis=(0, 1)), 1).any(axis=0)]
    if (n_flags := answers.shape[2]) < 2:
        return 0
    problem, rows = search.problem, Strips(search.problem.values)
    weights = np.ones(len(columns)) if problem.weights is None else problem.weights

    def bic(g: int) -> float:
        members = rows.evaluate(search.fits[g].mixture).posteriors[:, :g].T * weights
        counts, sizes = members @ answers + 0.5, members.sum(axis=1) + 0.5
        given_class = (answers @ np.log(counts / counts.sum(axis=0)).mT).sum(axis=0)
        loglik = weights @ special.logsumexp(given_class + np.log(sizes / sizes.sum()), axis=1)
        return float(2 * loglik - g * (n_flags + 1) * np.log(weights.sum()))

    return max((g for g in search.winners if g), key=bic, default=0)


def _thin_blocks(values: Floats, weights: Floats | None) -> tuple[Floats, Ints] | None:
    """Weights under which each block counts as an ordinary row, and one row of each block.

    A block holds 5% of the table, and ten times the copies that nine in ten distinct rows have
    at most; the common answer patterns of a questionnaire do not. None if there is no block.
    """
    probe = values[:: 1 + len(values) // 2000, 0]
    if weights is None and len(np.unique(probe)) > (1 - _LEAST_SHARE / 2) * len(probe):
        return None
    keys = pd.util.hash_pandas_object(pd.DataFrame(values, copy=False), index=False)
    kinds = pd.factorize(keys)[0]
    copies = np.bincount(kinds, weights)
    usual = np.quantile(copies, 0.9)
    blocks = copies >= max(_LEAST_COPIES, _LEAST_SHARE * copies.sum(), _TIMES_USUAL * usual)
    if not blocks.any():
        return None
    factors = np.where(blocks, copies[~blocks].max() / copies, 1.0)[kinds]
    first_rows = np.array([np.argmax(kinds == block) for block in np.flatnonzero(blocks)])
    return factors if weights is None else factors * weights, first_rows
