"""The contracts of linkages and metrics."""

from functools import partial
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist, squareform

from mixreg import Linkage, Metric
from mixreg.arrays import Floats
from mixreg.kit.estimator_checks import fit_checks
from mixreg.kit.findings import Check, NotChecked, require
from mixreg.kit.trials import tree_method, trial_for
from mixreg.references import resolve

_N_ROWS = 30


def linkage_checks(linkage: Linkage) -> list[Check]:
    checks: list[Check] = [
        ("the two parts of a merge can swap places", partial(is_symmetric, linkage)),
        ("compiled, it gives the tree that plain Python gives", partial(compiles, linkage)),
    ]
    if linkage.any_order:
        checks.append(("the order of merges does not matter", partial(takes_any_order, linkage)))
    return checks + fit_checks(tree_method(), {"linkage": linkage.name})


def metric_checks(metric: Metric) -> list[Check]:
    return [
        ("it is symmetric, not negative, and 0 for equal rows", partial(is_dissimilarity, metric)),
        *fit_checks(tree_method(), {"metric": metric.name}),
    ]


def is_symmetric(linkage: Linkage) -> None:
    for d_ik, d_jk, d_ij, n_i, n_j, n_k in _merges():
        one = linkage.update(d_ik, d_jk, d_ij, n_i, n_j, n_k)
        other = linkage.update(d_jk, d_ik, d_ij, n_j, n_i, n_k)
        require(
            np.isclose(one, other), f"update gives {one:g}, and {other:g} with i and j swapped."
        )


def takes_any_order(linkage: Linkage) -> None:
    update = linkage.update
    for d_ik, d_jk, d_ij, n_i, n_j, n_k in _merges():
        nearer = update(d_ik, d_jk, d_ij, n_i, n_j, n_k) < min(d_ik, d_jk) * (1 - 1e-12)
        require(not nearer, "A union can be nearer than its nearer part. Drop any_order.")
    # Clusters a, b, c and e, with a + b made before c + e, and after.
    ab, ce, ac, ae, bc, be, (a, b, c, e) = 1.0, 1.3, 4.0, 5.5, 4.4, 6.1, (1.0, 2.0, 3.0, 5.0)
    one = update(update(ac, bc, ab, a, b, c), update(ae, be, ab, a, b, e), ce, c, e, a + b)
    other = update(update(ac, ae, ce, c, e, a), update(bc, be, ce, c, e, b), ab, a, b, c + e)
    require(np.isclose(one, other), "Distances depend on the order of merges. Drop any_order.")


def compiles(linkage: Linkage) -> None:
    trial = trial_for(tree_method(), {"linkage": linkage.name})
    trial.X = trial.X.iloc[:_N_ROWS]
    power = 1 if linkage.squares == "never" else 2
    expected = _plain_heights(linkage, squareform(pdist(trial.X)) ** power) ** (1 / power)
    require(np.allclose(trial.fitted().height_, expected), "The heights of the merges differ.")


def is_dissimilarity(metric: Metric) -> None:
    if metric.prepare is not None:
        raise NotChecked("Its rows come from prepare, so only its fits are checked.")
    trial = trial_for(tree_method(), {"metric": metric.name})
    distance, rows = resolve(metric.distance), np.array(trial.X.iloc[:_N_ROWS], order="C")
    square = np.array([[distance(x, y) for y in rows] for x in rows])
    require((square >= 0).all(), "Some distances are negative or NaN.")
    require(np.allclose(square, square.T), "distance(x, y) differs from distance(y, x).")
    require(np.allclose(np.diag(square), 0), "distance(x, x) is not 0.")
    compiled = trial.fitted().dissimilarities(range(_N_ROWS))
    require(np.allclose(compiled, square), "Compiled, it gives other distances than in Python.")


def _merges() -> list[list[float]]:
    """Arguments of ``update``, with i and j the closest pair."""
    random = np.random.default_rng(0)
    far, sizes = random.uniform(1, 2, (50, 2)), random.integers(1, 9, (50, 3))
    return list(np.column_stack([far, random.uniform(0.2, 1, 50), sizes]).tolist())


def _plain_heights(linkage: Linkage, d: Floats) -> Floats:
    sizes, heights = dict.fromkeys(range(len(d)), 1.0), []
    while len(sizes) > 1:
        i, j = min(combinations(sizes, 2), key=lambda pair: d[pair])
        heights.append(d[i, j])
        for k in sizes.keys() - {i, j}:
            d[i, k] = d[k, i] = linkage.update(
                d[i, k], d[j, k], d[i, j], sizes[i], sizes[j], sizes[k]
            )
        sizes[i] += sizes.pop(j)
    return np.array(heights)
