"""What the mixture engine asks of `GrowthMixture`. Its rows are people."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data.inputs import as_frame, values_and_ranges
from mixreg.data.missing_codes import codes_in, refuse_codes
from mixreg.distances.matrices import refuse_distances
from mixreg.mixture.choosing import Candidate, Settings
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators import roles
from mixreg.mixture.estimators.by_person import PersonMixture
from mixreg.mixture.estimators.people import People
from mixreg.mixture.model import Rows
from mixreg.settings import choice, whole_number
from mixreg_growth import reading, results
from mixreg_growth.curves import OfCurves
from mixreg_growth.discrete import Discrete, DiscreteGrowth
from mixreg_growth.model import Growth
from mixreg_growth.normal import Normal
from mixreg_growth.reading import Panel
from mixreg_growth.visits import Scale, Visits

MOST_DEGREE = 6
_RANDOM = ("none", "intercept", "slope")


class PanelMixture(PersonMixture):
    """Reads a table's people, and builds their model."""

    n_classes: Any
    degree: int
    random: str | None
    family: str
    equal_random: bool
    equal_residuals: bool
    residual_by_wave: bool
    long_columns_: dict[str, Any] | None
    people_: Ints
    names_: pd.Index
    answers_: list[Any] | None = None

    def people(self) -> People:
        return People(self.people_, self.names_)

    # Reading

    def _find_people(
        self, X: Any, offered: pd.DataFrame, extras: dict[str, pd.DataFrame], outcome: Any
    ) -> None:
        """Remember the outcome's columns, and each row's person and time."""
        self.long_columns_ = None
        frame, names = as_frame(X), offered.columns
        if outcome is None and "id" not in extras and "time" not in extras:
            people = People(np.arange(len(frame)), refuse_distances(offered).index)
            times = reading.column_times(names)
            reading.refuse_long(offered)
        elif "id" not in extras or "time" not in extras or (outcome is None and len(names) > 1):
            raise InputError("A long table needs outcome, id and time; a wide one needs none.")
        elif outcome is not None and outcome not in names:
            raise InputError(f"outcome names {outcome!r}, which is no column, or has another use.")
        else:
            names = names if outcome is None else pd.Index([outcome])
            people, times = reading.long_places(extras)
            self.long_columns_ = {role: extras[role].columns[0] for role in ("id", "time")}
            self._refuse_codes(extras["time"])
        self.answers_ = reading.answers(frame[names]) if self._family() == "binomial" else None
        if self.answers_ is None:
            refuse_codes(codes_in(*values_and_ranges(frame[names], allow_gaps=True), names))
        self.remember_columns(X, frame, frame.columns.get_indexer(names))
        self.constant_columns_ = []
        self.people_, self.names_, self.row_times_ = people.codes, people.names, times

    def _panel(self) -> Panel:
        return Panel.of(self.data_, self.people(), self.row_times_, self._family(), self.answers_)

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Rows, Bools]:
        every = self._panel().visits()
        used = self._keeping(used, every.counts > 0, "with no value")
        if used.sum() < 2:
            raise InputError(f"Two people must have a value (n_samples = {used.sum()}).")
        visits = every if used.all() else every[np.flatnonzero(used)]
        times, by_wave = np.unique(visits.times), bool(self.residual_by_wave)
        reading.require_support(
            visits, times, int(self.degree), self._n_random(), by_wave, self._variable()
        )
        if self.long_columns_ is None:
            self.notes_ += reading.spacing_notes(self.data_.columns)
        if n_repeats := reading.count_repeats(visits):
            self.notes_.append(
                f"Values at a time that their person already has count as further measurements: "
                f"{n_repeats:,}. Remove them if they are duplicates."
            )
        self.scales_ = np.array([[v.mean(), v.std() or 1] for v in (visits.times, visits.values)])
        self.n_measurements_, most = len(visits.times), reading.MOST_WAVES
        self.n_incomplete_ = int((visits.counts < visits.counts.max()).sum())
        size = int(np.clip(visits.counts.max(), self.degree + 2, most))
        self.times_ = times if len(times) <= most else np.linspace(times[0], times[-1], size)
        return self._table(every, strict=False), used

    def _table(self, visits: Visits, strict: bool) -> Rows:
        """A time that is no wave has no residual variance. Unless ``strict``, it is a gap."""
        if self.residual_by_wave and not (known := np.isin(visits.times, self.times_)).all():
            if strict:
                raise InputError(
                    f"The time {visits.times[known.argmin()]:g} is none of the fit's waves, so it "
                    "has no residual variance. Round it to its wave, or drop the row."
                )
            values = np.where(known, visits.values, np.nan)
            visits = Visits.of(visits.people, visits.times, values, len(visits))
        return self._curves().rows(visits)

    def _follow(
        self, X: Any, covariates: Any, id: Any, time: Any
    ) -> tuple[People, Rows, Floats, Floats]:
        """New people, with their log-likelihoods and posteriors."""
        frame = self._columns_of(X)
        people, times = (
            People(np.arange(len(frame)), frame.index),
            reading.column_times(frame.columns),
        )
        if self.long_columns_ is not None:
            given = {"id": id, "time": time}
            given = {r: self.long_columns_[r] if v is None else v for r, v in given.items()}
            people, times = reading.long_places(roles.split_off(X, **given)[1])
        self._refuse_codes(frame)
        panel = Panel.of(frame, people, times, self._family(), self.answers_)
        rows = self._table(panel.visits(), strict=True)
        design = self._new_design(X, covariates, people)
        return people, rows, *self._classify(rows, design, people.names)

    # The model

    def _settings(self) -> Settings:
        if whole_number("degree", self.degree, 0) > MOST_DEGREE:
            raise InputError(f"degree may be at most {MOST_DEGREE}, not {self.degree}.")
        if self._family() != "normal" and self._n_random():
            raise InputError(
                f"The {self._family()} family has no random effects. Set random=None, for a latent "
                "class growth analysis."
            )
        if self._family() != "normal" and self.residual_by_wave:
            raise InputError("Only the normal family has residuals. Leave residual_by_wave out.")
        if self._n_random() > self.degree + 1:
            raise InputError('A curve of degree 0 has no slope. Set random="intercept" or None.')
        return self._checked("n_classes", self.n_classes, 20)

    def _family(self) -> str:
        return choice("family", self.family, ("normal", "poisson", "binomial"))

    def _n_random(self) -> int:
        return _RANDOM.index(choice("random", str(self.random), _RANDOM))

    def _variable(self) -> Any:
        return "outcome" if self.long_columns_ is None else self.data_.columns[0]

    def _curves(self) -> Normal | Discrete:
        time, outcome = (Scale(*each) for each in self.scales_)
        first = self._variable(), int(self.degree), time
        if self._family() != "normal":
            return Discrete(*first, self._family(), self.times_)
        waves = self.times_ if self.residual_by_wave else None
        equal = bool(self.equal_random), bool(self.equal_residuals)
        return Normal(*first, outcome, self._n_random(), waves, *equal)

    def _model(self, rows: Any, n_classes: int) -> OfCurves:
        if isinstance(curves := self._curves(), Normal):
            return Growth(rows, n_classes, [curves])
        return DiscreteGrowth(rows, n_classes, curves.whitening, curves.shared, False, curves)

    def _params(self) -> Floats:
        """Classes x the block's parameters."""
        return self._plain_point()[: -self.n_components_].reshape(self.n_components_, -1)

    def _blank(self, n: int) -> Rows:
        return self._curves().rows(self._at_every_time(n))

    def _at_every_time(self, n: int) -> Visits:
        people, times = np.repeat(np.arange(n), len(self.times_)), np.tile(self.times_, n)
        return Visits.of(people, times, np.zeros(len(times)), n)

    def _training_rows(self) -> tuple[Rows, pd.Index]:
        rows = self._table(self._panel().visits(), strict=False)
        return replace(rows, weights=self.row_weights_), self.names_

    def _labels(self) -> list[tuple[int, Any, str]]:
        names = self._curves().names
        return [(k, *name) for k in self._class_numbers() for name in names] + self._share_labels()

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        """People who are measured at each of `times_`, in the form of the training table."""
        point, visits = self._plain_point(), self._at_every_time(len(model.rows))
        classes = model.draw_classes(point, model.rows, generator).astype(np.int64)
        values = model.responses(point, model.rows, classes, generator)
        values = values if self.answers_ is None else np.take(self.answers_, values.astype(int))
        if self.long_columns_ is None:
            wide = pd.DataFrame(values.reshape(len(classes), -1), columns=self.times_)
            wide = wide.reindex(columns=reading.column_times(self.data_.columns))
            return wide.set_axis(self.data_.columns, axis=1), classes
        names = self.long_columns_["id"], self.long_columns_["time"], self._variable()
        columns = visits.people + 1, visits.times, values
        return pd.DataFrame(dict(zip(names, columns, strict=True))), classes[visits.people]

    # Results

    def _search(
        self, rows: Any, places: Ints, settings: Settings
    ) -> tuple[Candidate, Uncertainty | None]:
        best, found = super()._search(rows, places, settings)
        errors, self.curve_covariances_ = results.precision(best.model, best.maximum.point, found)
        self.parameter_errors_ = np.append(errors, self.parameter_errors_[errors.size :])
        self.notes_ += best.model.curves.notes(best.model.params(best.maximum.point))
        return best, found

    def _intervals(
        self, model: Any, point: Floats, found: Uncertainty, index: pd.Index
    ) -> pd.DataFrame:
        table, errors = (
            super()._intervals(model, point, found, index),
            results.precision(model, point, found)[0],
        )
        return results.in_own_units(table, self, model.params(point), errors.ravel())

    def _own_coefficients(self, rows: Any, posteriors: Floats) -> Floats:
        """People x terms, in each person's most probable class."""
        every = self._curves().own_coefficients(self._params(), rows)
        own = every[posteriors.argmax(axis=1), :, np.arange(len(rows))]
        return np.where(rows.empty[:, None], np.nan, own)

    def _curve_table(self, rows: Rows, posteriors: Floats, names: pd.Index) -> pd.DataFrame:
        block = self._curves()
        table = pd.DataFrame(
            block.raw_coefficients(self._own_coefficients(rows, posteriors)), names, block.terms
        )
        classes = pd.arrays.IntegerArray(posteriors.argmax(axis=1) + 1, rows.empty)
        table.insert(0, "class", pd.Series(classes, names))
        return table
