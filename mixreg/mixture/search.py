"""The search over numbers of classes and kinds of model, with its table of failures."""

import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd

from mixreg.inference.criteria import criteria_table

PATIENCE = 2
"""An open search ends after this many numbers of classes in a row fail to improve on the best."""
CLEAR_GAIN = 10.0
"""In BIC, "very strong" evidence (Kass and Raftery 1995). A further start must gain this much."""
MOST_SEARCHED = 50
"""It ends here in any case."""

Fit = TypeVar("Fit")


@dataclass
class Cell(Generic[Fit]):
    """One kind of model with one number of classes: its fit, or why it has none."""

    n_classes: int
    name: str = ""
    fit: Fit | None = None
    rank: tuple[Any, ...] = ()
    """The least wins: a criterion, and then whatever breaks ties."""
    criteria: dict[str, float] = field(default_factory=dict)
    failure: str = ""


class Search(Generic[Fit]):
    """The cells that were tried. Only the best for each number of classes keeps its fit."""

    def __init__(self) -> None:
        self.cells: dict[tuple[int, str], Cell[Fit]] = {}
        self.winners: dict[int, Cell[Fit]] = {}
        self._lock = threading.Lock()

    def keep(self, cells: Iterable[Cell[Fit]]) -> None:
        """Take in some results. Threads may call this at once."""
        with self._lock:
            for cell in cells:
                self.cells[cell.n_classes, cell.name] = cell
                if cell.fit is not None:
                    rival = self.winners.setdefault(cell.n_classes, cell)
                    if rival is not cell:
                        best, other = (cell, rival) if cell.rank < rival.rank else (rival, cell)
                        self.winners[cell.n_classes], other.fit = best, None

    def rise(self, counts: Iterable[int], fit: Callable[[int], Iterable[Cell[Fit]]]) -> bool:
        """Fit each of ``counts`` until the criterion stops improving. Says whether it did."""
        for count in counts:
            self.keep(fit(count))
            if self.has_peaked(count):
                return True
        return False

    def has_peaked(self, most_tried: int) -> bool:
        """Whether the criterion has stopped improving."""
        return most_tried >= (self.winner.n_classes if self.winner else 0) + PATIENCE

    @property
    def winner(self) -> Cell[Fit] | None:
        """None if no cell has a fit."""
        return min(self.winners.values(), key=lambda cell: cell.rank, default=None)

    @property
    def failures(self) -> dict[tuple[int, str], str]:
        """For each cell without a fit, the reason."""
        return {key: cell.failure for key, cell in self.cells.items() if cell.failure}

    def criteria(self) -> pd.DataFrame:
        """Those of the best cell for each number of classes."""
        return criteria_table({count: cell.criteria for count, cell in self.winners.items()})

    def table(self, criterion: str, counts: list[int], names: list[str]) -> list[list[float]]:
        """Counts x names of one criterion, with NaN where there is no fit."""
        return [[self.cells[g, m].criteria.get(criterion, math.nan) for m in names] for g in counts]
