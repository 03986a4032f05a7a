"""What a clusterer needs in order to take a Dask table."""

from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.base import Clusterer
from mixreg.data.chunks import Chunks, sample_positions
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ChunkedClusterer(Clusterer):
    """After a fit to chunks, the labels cover every row, but `data_` is only a sample.

    Its index holds those rows' positions, and the plots draw them.
    """

    def read_chunks(
        self, X: Any, *, standardize: bool, allow_gaps: bool = False, **unsupported: object
    ) -> tuple[Chunks, Floats]:
        """`read_training` for a Dask table: its chunks, and the values of the sample.

        Any of ``unsupported`` that is true is refused by name.
        """
        if names := [name for name, given in unsupported.items() if given]:
            raise InputError(
                f"A Dask table cannot be fitted with {', '.join(names)}. "
                "Leave that out, or fit a table that is in memory."
            )
        chunks = Chunks(X, allow_gaps)
        require_memory(
            40 * len(chunks), "Every row's cluster", "Fit a sample, and predict the rest."
        )
        varies = chunks.tally.least < chunks.tally.most
        if not varies.any():
            raise InputError("Every column has one value in all rows, so the rows do not differ.")
        positions = sample_positions(len(chunks))
        names = list(getattr(X, "columns", [f"V{j + 1}" for j in range(len(varies))]))
        sample = pd.DataFrame(chunks.take(positions), positions, names)
        self._refuse_codes(sample)
        self.remember_columns(X, sample, np.flatnonzero(varies))
        self.sample_weight_ = None
        if standardize:
            counts, means, squares = (each[varies] for each in chunks.tally[:3])
            self.center_, self.scale_ = means, np.sqrt(squares / (counts - 1))
        self._convert(chunks)
        return chunks, chunks.to_model_units(sample.to_numpy())

    def _convert(self, chunks: Chunks) -> None:
        """Have the chunks give the columns in use, in the fitted units."""
        chunks.to_model_units = partial(_converted, self.used_columns_, self.center_, self.scale_)

    @property
    def is_sampled(self) -> bool:
        """Whether `data_` lacks some of the rows that were fitted."""
        rows, labels = vars(self).get("data_"), vars(self).get("labels_")
        return isinstance(rows, pd.DataFrame) and labels is not None and len(rows) < len(labels)

    def on_sample(self) -> Self:
        """A copy whose labels are those of the rows in `data_`."""
        view, rows = copy(self), self.data_.index.to_numpy()
        if self.is_sampled:
            view.labels_, view.clusters_ = self.labels_[rows], self.clusters_.iloc[rows]
            if (uncertainty := vars(self).get("uncertainty_")) is not None:
                vars(view)["uncertainty_"] = uncertainty[rows]
        return view

    def set_labels(
        self,
        labels: Ints,
        n_clusters: int | None = None,
        index: pd.Index | None = None,
        empty: Bools | None = None,
    ) -> None:
        if index is None and len(labels) > len(self.data_):
            index = pd.RangeIndex(len(labels))
        super().set_labels(labels, n_clusters, index, empty)

    def summary(self) -> Summary:
        summary = super().summary()
        if self.is_sampled:
            summary.facts["Rows"] = len(self.labels_)
            summary.notes.append(
                f"All rows were fitted; plots draw on a random {len(self.data_):,}."
            )
        return summary

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        figure: "Figure | None" = None,
        **options: Any,
    ) -> Any:
        if self.is_sampled:
            return self.on_sample().plot(kind, ax=ax, figure=figure, **options)
        return super().plot(kind, ax=ax, figure=figure, **options)

    def predict_chunks(self, X: Any) -> Any:
        """``predict`` for a Dask table, as a Dask array that is not yet computed."""
        model = copy(self)
        for name in ("labels_", "clusters_", "uncertainty_"):
            vars(model).pop(name, None)
        model.data_ = pd.DataFrame(columns=self.data_.columns)
        task, meta = partial(_predicted, model), np.empty(0, np.int64)
        if hasattr(X, "columns"):
            return X.map_partitions(task, meta=meta)
        return X.rechunk({1: -1}).map_blocks(task, drop_axis=1, meta=meta)


def _converted(used: Ints, centre: Floats | None, scale: Floats | None, values: Floats) -> Floats:
    values = values[:, used] if len(used) < values.shape[1] else values
    if centre is not None and scale is not None:
        values = (values - centre) / scale
    return np.require(values, np.float64, ["C", "W"])


def _predicted(model: Any, part: Any) -> Ints:
    return np.asarray(model.predict(part) if len(part) else [], dtype=np.int64)
