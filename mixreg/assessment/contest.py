"""The work of `compare`: fit the methods, find the range of k that matters, and score each row."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Ints
from mixreg.assessment.choosing_k import least_cluster
from mixreg.assessment.clouds import clouds
from mixreg.assessment.contenders import Contender
from mixreg.assessment.estimators import copy_of, fitted_numbers, is_tree
from mixreg.assessment.indices import adjusted_rand_of_numbers, silhouette_widths, variance_ratio
from mixreg.assessment.recommendation import Choice, merit, ranked
from mixreg.assessment.resampling import DISSOLVED, STABLE, similarities
from mixreg.assessment.separation import LEAST_GROUP, Separation, Terrain
from mixreg.assessment.space import Space, leading_axes, unrounded
from mixreg.assessment.structure import excess_tightness
from mixreg.compute.parallel import map_threads
from mixreg.data.sampling import sample_rows

FIRST_KS = range(2, 7)
FIRST_SAMPLES = 5
_SCORED_ROWS = 2000
_MOST_AXES = 50
_SCOUTED_K, _STRIDE = 64, 1.25


class Contest:
    """The ``entrants`` on the rows of ``space``."""

    def __init__(
        self,
        space: Space,
        entrants: Sequence[Contender],
        random: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self.space, self.random, self.n_jobs = space, random, n_jobs
        self.entrants = {each.name: each for each in entrants}
        self.points = unrounded(space.values, random)
        self.terrain = Terrain(leading_axes(self.points, _MOST_AXES), n_jobs)
        self.found: dict[Choice, Separation] = {}
        self._scored = sample_rows(len(space.values), _SCORED_ROWS)

    def fit(self, ks: Sequence[int], entrants: Sequence[Contender] | None = None) -> None:
        """Add each entrant's clusterings for these k, or for the k that it finds."""
        entrants = list(self.entrants.values()) if entrants is None else entrants
        map_threads(lambda each: each.fit(ks), entrants, self.n_jobs, "Methods")
        for each in entrants:
            for k in sorted(each.numbers):
                if (each.name, k) not in self.found:
                    self.found[each.name, k] = self.terrain.separation(each.numbers[k])

    def explore(self, most: int) -> None:
        """Try a few small k, scout far ahead with the trees, whose cuts cost nothing, and then let
        every method climb from the best k so far."""
        self.fit([k for k in FIRST_KS if k <= most])
        everyone = list(self.entrants.values())
        scouts = [each for each in everyone if is_tree(each.template)] or everyone
        k, most = FIRST_KS[-1], min(most, len(self.space.values) // LEAST_GROUP)
        while k < min(most, max(_SCOUTED_K, 2 * self._best_k())):
            self.fit([k := min(most, ceil(_STRIDE * k))], scouts)
        # A mixture of many components is slow, so it joins at the end.
        climbers, visited = [each for each in everyone if not each.bic], set()
        while (best := self._best_k()) and best not in visited:
            visited.add(best)
            reach = ceil(best / 10)
            self.fit(range(max(2, best - reach), min(most, best + reach) + 1), climbers)
        self.fit([best] if best else [])

    def _best_k(self) -> int:
        """The least k of the greatest merit, or 0 if none has any."""
        merits = [(merit(each.groups, k), -k) for (_, k), each in self.found.items()]
        return -int(max([(0, 0), *merits])[1])

    def numbers(self, key: Choice) -> Ints:
        return self.entrants[key[0]].numbers[key[1]]

    def scores(self, k_means: Any, samples: Sequence[Bools]) -> tuple[pd.DataFrame, Choice]:
        """A row for each clustering, and the best. Only leading rows get the slow figures."""
        names, distances = list(self.entrants), self.space.distances(self._scored)
        keys = sorted(self.found, key=lambda key: (names.index(key[0]), key[1]))
        index = pd.MultiIndex.from_tuples(keys, names=["method", "k"])
        table = pd.DataFrame([self._row(key, distances) for key in keys], index)
        table = table.assign(excess=np.nan, stability=np.nan, unstable=0, samples=0)
        waiting, resampled = list(ranked(table).groupby("method").head(1).index), set()
        while waiting:  # A leader that proves unstable falls back, and the next is then tried.
            for key in waiting:
                self._add_stability(table, key, samples[:FIRST_SAMPLES])
            resampled.update(waiting)
            # A lone valley that resampling removes was a run of chance gaps.
            fleeting = (table["groups"] == 2) & (table["stability"] <= DISSOLVED)
            table.loc[fleeting, ["groups", "valley"]] = 1, np.nan
            merits = merit(table["groups"], index.get_level_values("k"))
            if (merits <= 0).all() and table["excess"].isna().all():
                self._add_excess(table, k_means)
            waiting = [] if (best := ranked(table).index[0]) in resampled else [best]
        if len(samples) > FIRST_SAMPLES:
            self._add_stability(table, best, samples)
        return table, best

    def _row(self, key: Choice, distances: Any) -> dict[str, Any]:
        (name, k), numbers = key, self.numbers(key)
        entrant, values = self.entrants[name], self.space.values
        sizes, scored = np.bincount(numbers, minlength=k + 1)[1:], numbers[self._scored]
        silhouette = ratio = np.nan
        if len(np.unique(scored[placed := scored > 0])) > 1:
            among = distances if placed.all() else distances[np.ix_(placed, placed)]
            # Noise counts as 0, or a method would gain by leaving out every doubtful row.
            silhouette = silhouette_widths(among, scored[placed], "precomputed").sum() / len(scored)
            ratio = variance_ratio(values[numbers > 0], numbers[numbers > 0])
        others = [self.numbers(other) for other in self.found if other[1] == k and other != key]
        return {
            "model": entrant.estimators[k].models if entrant.bic else "",
            "smallest": sizes.min(),
            "outliers": sizes.min() < least_cluster(len(values)),
            "noise": len(values) - sizes.sum(),
            **self.found[key]._asdict(),
            "silhouette": silhouette,
            "calinski_harabasz": ratio,
            "bic": entrant.bic.get(k, np.nan),
            "agreement": max(
                (adjusted_rand_of_numbers(numbers, other) for other in others), default=np.nan
            ),
        }

    def _add_excess(self, table: pd.DataFrame, k_means: Any) -> None:
        """For the k of the highest silhouette alone, as each further k is a chance to err."""
        whole = ranked(table[~table["outliers"]])
        # Groups around a hollow would show valleys, if they have the rows. So that is a curve,
        # whose slices are tighter than any cloud's.
        if whole.empty or (self.terrain.is_hollow and whole["smallest"].iloc[0] >= 2 * LEAST_GROUP):
            return
        k, values = whole.index[0][1], self.points[self._scored]
        rivals = [key for key in whole.index if key[1] == k]
        table.loc[rivals, "excess"] = excess_tightness(
            values,
            [self.numbers(key)[self._scored] for key in rivals],
            copy_of(k_means, n_clusters=k),
            clouds(values, self.space.of_shares),
            self.random,
            self.n_jobs,
        )

    def _add_stability(self, table: pd.DataFrame, key: Choice, samples: Sequence[Bools]) -> None:
        estimator = self.entrants[key[0]].estimators[key[1]]

        def refit(rows: Bools) -> Ints:
            return fitted_numbers(copy_of(estimator), self.space.part(rows))

        scores = pd.DataFrame(similarities(self.numbers(key), refit, samples, self.n_jobs))
        means, fitted = scores.mean(), len(scores.dropna(how="all"))
        figures = means.min(), (means < STABLE).sum(), fitted
        table.loc[key, ["stability", "unstable", "samples"]] = figures
