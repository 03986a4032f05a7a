"""A criterion's axis, on the scale of the models that could have won."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

_FEWEST, _MOST = 3, 15
_DECISIVE = 10  # A difference in BIC (Kass and Raftery 1995).


def show_contenders(axes: Axes, values: Any, *, higher_is_better: bool) -> float:
    """Limit the y-axis to the best third of ``values``, and say so. Returns the worst shown.

    One poor model can lie so far behind that all the others would run together.
    """
    sign = -1 if higher_is_better else 1
    losses = sign * np.ravel(values)
    losses = np.sort(losses[np.isfinite(losses)])
    count = min(len(losses), int(np.clip(len(losses) // 3, _FEWEST, _MOST)))
    span = max(losses[count - 1] - losses[0], 2 * _DECISIVE)
    # Cutting the axis is only worth it if that makes a clear difference.
    if losses[-1] - losses[0] < 3 * span:
        return float(sign * losses[-1])
    worst = losses[0] + 1.15 * span
    best = min(sign * axes.dataLim.intervaly) - 0.08 * span
    axes.set_ylim(*sorted([sign * best, sign * worst]))
    behind = f"Off the scale: {(losses > worst).sum()} of {len(losses)} fits"
    axes.set_title(behind, loc="right", fontsize="x-small")
    return float(sign * worst)
