"""Where EM starts when the unlabelled rows may hold classes that no label names."""

import numpy as np

from mixreg import RRandom, registry
from mixreg.arrays import Floats, Ints
from mixreg.references import resolve
from mixreg_classify.labelled_em import Start
from mixreg_gmm.problem import Problem
from mixreg_gmm.starts.partitions import z_scores

_KMEANS_STARTS = 25


def starts(
    problem: Problem, codes: Ints, count: int, n_models: int, stream: RRandom
) -> list[list[Start]]:
    """Each model's starts for ``count`` classes; none if the labels name them all."""
    if count == codes.max() + 1:
        return []
    if problem.as_in_r:  # R runs k-means again for each model.
        return [_by_kmeans(problem, codes, count, stream) for _ in range(n_models)]
    return [_by_kmeans(problem, codes, count, stream)] * n_models


def _by_kmeans(problem: Problem, codes: Ints, count: int, stream: RRandom) -> list[Start]:
    """Starts from the clusters of the unlabelled rows.

    R divides every unlabelled row in the shares of those clusters, so two new classes
    begin alike and never part. By default the clusters themselves start the new classes.
    """
    n_new, free, as_in_r = count - int(codes.max()) - 1, codes < 0, problem.as_in_r
    values = problem.filled if as_in_r else z_scores(problem.filled)
    kmeans = resolve(registry.methods["KMeans"].estimator)
    fit = kmeans(count, n_init=_KMEANS_STARTS, r_compat=as_in_r, random_state=stream)
    clusters = fit.fit(values[free]).labels_
    divided = Start(codes, np.bincount(clusters, minlength=count) / len(clusters))
    if as_in_r:
        return [divided]
    apart = codes.copy()
    apart[free] = _as_classes(_means(values[free], clusters), _means(values, codes))[clusters]
    return [Start(apart, divided.shares), divided] if n_new == 1 else [Start(apart, divided.shares)]


def _means(values: Floats, codes: Ints) -> Floats:
    return np.array([values[codes == g].mean(axis=0) for g in range(codes.max() + 1)])


def _as_classes(centres: Floats, known: Floats) -> Ints:
    """Each cluster's class: the farthest from all known ones are new, the rest join the nearest."""
    squares = np.square(centres[:, None] - known).sum(axis=2)
    classes: Ints = squares.argmin(axis=1)
    farthest = np.argsort(-squares.min(axis=1), kind="stable")[: len(centres) - len(known)]
    classes[farthest] = range(len(known), len(centres))
    return classes
