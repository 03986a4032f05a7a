"""A local search from the best random start, which moves one class at a time.

Many rows make a person's class all but certain. The likelihood then has as many peaks as k-means
has, and a random start seldom puts every class in its place at once.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mixreg.arrays import Floats
from mixreg.mixture.choosing import Settings, from_random_starts
from mixreg.mixture.em import NoFit
from mixreg.mixture.errors.louis import Differentiable
from mixreg.mixture.starts import FEWEST_CONTINUED, SAME_MAXIMUM, Maximum, maximise

_MOST_UNITS = 5000
"""With more, one unit's change of class makes no peak."""
_MOST_ROUNDS = 10


def with_swaps(model: Differentiable[Any], settings: Settings) -> Maximum:
    """Unless the random starts agree, go on with rounds of swaps for as long as those gain."""
    best = from_random_starts(model, settings)
    raced = settings.n_starts(model) > FEWEST_CONTINUED
    if not raced or best.n_recurred == len(best.logliks) or len(model.rows) > _MOST_UNITS:
        return best
    generator = np.random.default_rng([settings.seed, model.n_classes, 2])
    with suppress(NoFit):
        for _ in range(_MOST_ROUNDS):
            starts = _near(model, best.point, model.random_starts(generator, settings.n_init))
            found = maximise(model, starts, settings.max_iter, settings.tol, settings.n_jobs)
            if found.loglik < best.loglik + SAME_MAXIMUM:
                break
            logliks = np.append(found.loglik, best.logliks)
            best = replace(found, point=model.in_order(found.point), logliks=logliks)
    return best


def _near(model: Differentiable[Any], point: Floats, starts: Floats) -> Floats:
    """Half are ``point`` with one class, in turn, from a random start. The rest are blends."""
    swaps, blends = starts[::2], starts[1::2]
    size, shared = len(model.split(point)[0]), model.ties.sum(axis=1) @ model.ties > 1
    for number, start in enumerate(swaps):
        own = model.class_places[number % model.n_classes]
        kept = np.setdiff1d(np.arange(size), own[~shared[own]])
        start[kept] = point[kept]
    pulls = np.resize([0.25, 0.5], (len(blends), 1))
    return np.vstack([swaps, (1 - pulls) * point + pulls * blends])
