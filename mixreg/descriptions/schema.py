"""What a fitted estimator stores."""

from collections.abc import Iterable


class Schema:
    """The fitted attributes that a class adds to those of its bases. A model file holds no other.

    Parameters
    ----------
    parameters, results, rows : str or iterable of str
        Names, as a sequence or separated by spaces. ``parameters`` are what the methods work from.
        ``results`` are what the docs promise, and a run record compares them. ``rows`` hold
        training rows or a value for each, and may be settings; a file leaves them out unless
        ``predict`` needs them.
    """

    def __init__(
        self,
        parameters: str | Iterable[str] = (),
        results: str | Iterable[str] = (),
        rows: str | Iterable[str] = (),
    ) -> None:
        self.parameters, self.results, self.rows = (
            frozenset(names.split() if isinstance(names, str) else names)
            for names in (parameters, results, rows)
        )
        self.names = self.parameters | self.results | self.rows

    def __or__(self, other: "Schema") -> "Schema":
        return Schema(
            self.parameters | other.parameters, self.results | other.results, self.rows | other.rows
        )
