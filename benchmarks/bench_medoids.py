"""PAM beside the kmedoids package, and CLARA beside R."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import kmedoids
import numpy as np
from sklearn.metrics import pairwise_distances

from benchmarks.harness import Row, beside, in_python, in_r
from benchmarks.samples import ellipsoids, size
from mixreg import CLARA, PAM
from mixreg.arrays import Floats
from mixreg_validation.session import RSession


def rows() -> Iterator[Row]:
    noise = np.random.default_rng(0).normal(size=(5_000, 8))
    for name, table in (("ten groups", ellipsoids(5_000, 8, 10)[0]), ("no groups", noise)):
        work = f"PAM, {name}, {size(table)}, k = 10, distances included"
        peers = {"kmedoids": in_python(partial(_faster_pam, table))}
        yield from beside(work, partial(PAM(10).fit, table), peers, _sums)
    table = ellipsoids(1_000_000, 8, 10)[0]
    with RSession(["cluster"]) as r:
        peers = {"R": in_r(r, "clara(x, 10, keep.data = FALSE)$objective * nrow(x)", x=table)}
        for name, r_compat in (("R's samples", True), ("with larger samples", False)):
            ours = partial(CLARA(10, r_compat=r_compat).fit, table)
            yield from beside(f"CLARA, {name}, {size(table)}, k = 10", ours, peers, _sums)


def _faster_pam(table: Floats) -> float:
    return float(kmedoids.fasterpam(pairwise_distances(table), 10, random_state=0).loss)


def _sums(fit: PAM | CLARA, theirs: Any) -> str:
    return f"sum of dissimilarities {fit.inertia_ / np.ravel(theirs)[0]:.4f} of the peer's"
