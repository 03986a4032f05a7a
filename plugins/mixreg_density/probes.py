"""Points that stand for a table in the choice of a default, whatever the order of its rows."""

import numpy as np

from mixreg.arrays import Floats

_MOST = 1000


def sorted_distinct(points: Floats) -> Floats:
    """The distinct points, sorted."""
    firsts = np.unique(points[:, 0], return_index=True)[1]
    # Comparing whole rows takes many times as long.
    return points[firsts] if len(firsts) == len(points) else np.unique(points, axis=0)


def probes(points: Floats) -> Floats:
    """At most a thousand of the points, evenly spread."""
    return points[:: 1 + (len(points) - 1) // _MOST]
