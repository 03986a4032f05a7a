"""The settings of a k-means fit, checked and with their defaults filled in."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mixreg.arrays import Floats
from mixreg.compute.parallel import thread_count
from mixreg.rrandom import RRandom, random_stream
from mixreg.settings import choice, repeats, whole_number
from mixreg_kmeans.classic.runner import STEPS

if TYPE_CHECKING:
    from mixreg_kmeans.estimator import KMeans


@dataclass(frozen=True)
class Plan:
    """What the search needs to know. ``algorithm`` is None for the default one."""

    k: int
    algorithm: str | None
    init: str | Floats
    n_init: int
    max_iter: int
    r_compat: bool
    stream: RRandom
    n_jobs: int | None

    @property
    def is_classic(self) -> bool:
        """Whether the algorithm follows R's, row for row."""
        return self.r_compat or self.algorithm in ("Hartigan-Wong", "MacQueen")

    @property
    def sorts_clusters(self) -> bool:
        """Whether the clusters' numbers are ours to choose, and not R's or the user's."""
        return not self.r_compat and isinstance(self.init, str)


def plan_of(fit: "KMeans", n_clusters: int) -> Plan:
    """The plan for an estimator that has read its table."""
    usual: dict[str, Any] = (
        {"algorithm": "Hartigan-Wong", "n_init": 1, "max_iter": 10, "init": "random"}
        if fit.r_compat
        else {"algorithm": None, "n_init": 10, "max_iter": 10_000, "init": "k-means++"}
    )
    algorithm, n_init, max_iter, init = (
        value if getattr(fit, name) is None else getattr(fit, name) for name, value in usual.items()
    )
    k, n_init = whole_number("n_clusters", n_clusters), repeats("n_init", n_init)
    if isinstance(init, str):
        init = choice("init", init, ["k-means++", "random"])
    else:
        init, n_init = fit.read_centres(init, k), 1
    if algorithm is not None:
        algorithm = choice("algorithm", algorithm, STEPS).replace("Forgy", "Lloyd")
    max_iter, stream = whole_number("max_iter", max_iter), random_stream(fit.random_state)
    n_jobs = thread_count(fit.n_jobs)
    return Plan(k, algorithm, init, n_init, max_iter, bool(fit.r_compat), stream, n_jobs)
