"""R's random choice among classes that tie, drawing the same numbers as R does."""

import numpy as np

from mixreg import RRandom
from mixreg.arrays import Floats, Ints


def draw_winners(
    scores: Floats, slack: Floats | float, stream: RRandom, *, from_zero: bool
) -> Ints:
    """Each row's best class. Classes challenge the best score so far, in order.

    One within ``slack`` of it is the m-th of a tie, and wins if m·u < 1 for a uniform u. The
    score to beat starts as the first class's, or as 0 if ``from_zero``.
    """
    best = np.zeros(len(scores)) if from_zero else np.full(len(scores), -np.inf)
    count = np.ones(len(scores))
    counts = np.empty(scores.shape)
    wins, tied = np.empty((2, *scores.shape), bool)
    for g, score in enumerate(scores.T):
        wins[:, g] = ahead = score > best + slack
        tied[:, g] = ~ahead & (score >= best - slack)
        best, count = np.where(ahead, score, best), np.where(ahead, 1, count + tied[:, g])
        counts[:, g] = count
    wins[tied] = counts[tied] * stream.runif(int(tied.sum())) < 1
    last_win: Ints = wins.shape[1] - 1 - wins[:, ::-1].argmax(axis=1)
    return last_win
