"""Who votes for a row: its k nearest training rows and, as in R, those that tie with the k-th."""

import math
from functools import partial

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import map_threads, thread_count
from mixreg.limits import require_memory
from mixreg_classify.distances import IN_PARTS
from mixreg_classify.screening import clear_neighbours

NEAR_TIE = 1 + 1e-4
"""Squared distances within this factor tie."""
_SPARE_PLACES = 32
_PRODUCTS_AT_ONCE = 2**31


def count_votes(
    training: Floats, codes: Ints, rows: Floats | None, k: int, n_jobs: int | None
) -> tuple[Floats, Ints]:
    """The votes for each class, and the winner: among equals, the class with the nearest voter.

    With no ``rows``, each training row is judged by the others.
    """
    own = rows is None
    rows = training if rows is None else rows
    skips = np.arange(len(rows)) if own else np.full(len(rows), -1)
    require_memory(16 * len(rows) * (int(codes.max()) + 1), "Counting the votes", IN_PARTS)
    votes, winners = np.zeros((len(rows), codes.max() + 1)), np.full(len(rows), -1)

    # A quick search settles the rows whose k-th neighbour is clearly nearer than the next.
    for block, nearest in clear_neighbours(training, rows, k + own, NEAR_TIE, n_jobs):
        voters = nearest[nearest != skips[block, None]].reshape(len(block), k)
        _tally(block, voters, np.full(len(block), k), codes, votes, winners)
    if winners.min() >= 0:
        return votes, winners
    strips = lanes.to_strips(training, padding=np.inf)

    def vote(places: int, block: Ints) -> None:
        distances, voters = np.empty((len(block), places)), np.empty((len(block), places), np.int64)
        counts = _shortlists(strips, len(codes), rows[block], skips[block], k, distances, voters)
        _tally(block, voters, counts, codes, votes, winners)

    # The second round is for rows with more ties than the first had places for.
    for places in (2 * k + _SPARE_PLACES, len(codes) + 1):
        open_rows = np.flatnonzero(winners < 0)
        step = min(256, _PRODUCTS_AT_ONCE // strips.size, 2**21 // places)
        threads = thread_count(n_jobs) if len(open_rows) * strips.size > 2**23 else 1
        step = max(1, min(step, -(-len(open_rows) // threads)))
        blocks = [open_rows[start : start + step] for start in range(0, len(open_rows), step)]
        map_threads(partial(vote, places), blocks, threads, "Neighbours")
    return votes, winners


@kernel()
def _shortlists(
    strips: Floats, n: int, rows: Floats, skips: Ints, k: int, distances: Floats, voters: Ints
) -> Ints:
    """Fill each row's voters, nearest first, and return their number: 0 if they do not fit.

    R's list has 2k − 1 places. When full it drops its last entry, but gains a place for one that
    ties exactly with the k-th. Sums are plain and in order, so that the ties are R's.
    """
    m, d = rows.shape
    counts, places = np.zeros(m, np.int64), np.zeros(m, np.int64)
    reach, found = np.empty(m), np.empty(WIDTH)
    for i in range(m):
        places[i], reach[i] = 2 * k - 1, math.inf
    stage = d if d < 14 else (3 * d + 4) // 5  # Most strips are out of reach by this column.
    for s in range(len(strips)):
        for i in range(m):
            squares = lanes.full(0.0)
            for j in range(stage):
                gap = rows[i, j] - lanes.load(strips, s, j)
                squares += gap * gap
            if lanes.smallest(squares) > reach[i]:
                continue
            for j in range(stage, d):
                gap = rows[i, j] - lanes.load(strips, s, j)
                squares += gap * gap
            if lanes.smallest(squares) > reach[i]:
                continue
            lanes.store(squares, found, 0)
            for lane in range(min(WIDTH, n - s * WIDTH)):
                if found[lane] > reach[i] or s * WIDTH + lane == skips[i]:
                    continue
                place = count = counts[i]
                while place > 0 and distances[i, place - 1] > found[lane]:
                    distances[i, place] = distances[i, place - 1]
                    voters[i, place] = voters[i, place - 1]
                    place -= 1
                distances[i, place], voters[i, place] = found[lane], s * WIDTH + lane
                count += 1
                if count >= k:
                    reach[i] = NEAR_TIE * distances[i, k - 1]
                    while distances[i, count - 1] > reach[i]:
                        count -= 1
                if count > places[i] and distances[i, count - 1] == distances[i, k - 1]:
                    places[i] += 1
                counts[i] = min(count, places[i])
                if counts[i] == distances.shape[1]:
                    counts[i], reach[i] = 0, -1.0
    return counts


@kernel()
def _tally(
    block: Ints, voters: Ints, counts: Ints, codes: Ints, votes: Floats, winners: Ints
) -> None:
    for i in range(len(block)):
        row, most = block[i], 0.0
        for place in range(counts[i]):
            votes[row, codes[voters[i, place]]] += 1
        for place in range(counts[i]):
            g = codes[voters[i, place]]
            if votes[row, g] > most:
                winners[row], most = g, votes[row, g]
