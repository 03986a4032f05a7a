import itertools

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import CategoricalHMM

from mixreg import InputError, LatentTransition


def path_probabilities(fit, person, transitions=None):
    """The joint probability of a person's answers and each path, by enumeration."""
    transitions, joint = fit.transitions_ if transitions is None else transitions, {}
    for path in itertools.product(range(fit.n_classes_), repeat=3):
        chance = fit.weights_[path[0]] * transitions[0][path[:2]] * transitions[1][path[1:]]
        for column, answer in person.items():
            item, wave = column[0], int(column[-1])
            if not np.isnan(answer):
                table = fit.item_probabilities_[item].to_numpy()
                row = path[wave - 1] + (0 if fit.equal_items else (wave - 1) * fit.n_classes_)
                chance *= table[row, int(answer)]
        joint[path] = chance
    return joint


def as_long(wide):
    long = pd.wide_to_long(wide.reset_index(names="person"), list("abcd"), "person", "year", "_")
    return long.dropna(how="all").reset_index().sample(frac=1, random_state=0)


@pytest.mark.parametrize("equal_items", [True, False])
@pytest.mark.parametrize("equal_transitions", [True, False])
def test_brute_force_enumeration(panel, equal_items, equal_transitions):
    table = panel(40, gaps=0.2)
    fit = LatentTransition(
        3, equal_items=equal_items, equal_transitions=equal_transitions, n_init=2
    )
    fit.fit(table)
    assert fit.n_parameters_ == 12 * (1 if equal_items else 3) + 2 + 6 * (2 - equal_transitions)
    loglik, moves = 0, np.zeros((2, 3, 3))
    for i, person in enumerate(table.to_dict("records")):
        joint = path_probabilities(fit, person)
        total, marginals = sum(joint.values()), np.zeros((3, 3))
        for path, chance in joint.items():
            marginals[[0, 1, 2], path] += chance / total
            moves[[0, 1], path[:2], path[1:]] += chance / total
        loglik += np.log(total)
        assert fit.posteriors_[i] == pytest.approx(marginals, abs=1e-12)
        assert joint[tuple(fit.paths_.iloc[i] - 1)] == pytest.approx(max(joint.values()), abs=0)
        assert fit.path_probabilities_[i] == pytest.approx(max(joint.values()) / total)
    assert fit.loglik_ == pytest.approx(loglik, abs=1e-10)
    moves = moves.sum(axis=0, keepdims=True) if equal_transitions else moves
    expected = fit.transitions_[: len(moves)] * moves.sum(axis=2, keepdims=True)
    assert moves == pytest.approx(expected, abs=1e-4)


def test_a_hidden_markov_package_reaches_the_same_fit():
    truth = CategoricalHMM(2, init_params="", n_iter=2000, tol=1e-11, implementation="scaling")
    truth.startprob_, truth.transmat_ = np.array([0.7, 0.3]), np.array([[0.85, 0.15], [0.25, 0.75]])
    truth.emissionprob_ = np.array([[0.8, 0.15, 0.05], [0.05, 0.25, 0.7]])
    lengths = [6] * 70 + [4] * 30  # The last people drop out.
    people = [truth.sample(n, random_state=seed)[0][:, 0] for seed, n in enumerate(lengths)]
    stacked = np.concatenate(people)[:, None]
    theirs = truth.fit(stacked, lengths)

    table = pd.DataFrame(list(map(pd.Series, people)))
    fit = LatentTransition(2, waves=6, equal_transitions=True).fit(table)
    assert fit.loglik_ == pytest.approx(theirs.score(stacked, lengths), abs=1e-8)
    assert fit.weights_ == pytest.approx(theirs.startprob_, abs=1e-5)
    assert fit.transitions_[0] == pytest.approx(theirs.transmat_, abs=1e-5)
    assert fit.item_probabilities_[0].to_numpy() == pytest.approx(theirs.emissionprob_, abs=1e-5)
    paths = theirs.predict(stacked, lengths)[:420].reshape(70, 6)
    assert (fit.paths_.to_numpy()[:70] - 1 == paths).all()


@pytest.mark.parametrize("equal_items", [True, False])
def test_simulated_parameters_are_recovered(panel, equal_items):
    fit = LatentTransition([1, 2, 3], equal_items=equal_items, n_init=5)
    fit.fit(panel(10_000, gaps=0.1))
    assert fit.n_classes_ == 2
    assert fit.weights_ == pytest.approx(panel.shares, abs=0.02)
    assert fit.transitions_ == pytest.approx(panel.transitions, abs=0.03)
    yes = np.column_stack([table[1] for table in fit.item_probabilities_.values()])
    assert yes == pytest.approx(np.tile(panel.yes, (len(yes) // 2, 1)), abs=0.03)


def test_long_wide_and_weighted_tables_agree(panel):
    wide = panel(300, gaps=0.1)
    weights = 1 + np.arange(300) % 3
    repeated = LatentTransition(2, n_init=5).fit(wide.loc[wide.index.repeat(weights)])
    weighted = LatentTransition(2, n_init=5).fit(wide, sample_weight=weights)
    long = as_long(wide).assign(weight=lambda table: weights[table["person"]])
    fit = LatentTransition(2, n_init=5).fit(long, sample_weight="weight", id="person", wave="year")
    for other in (repeated, weighted):
        assert other.bic_ == pytest.approx(fit.bic_)
        assert other.transition_errors_ == pytest.approx(fit.transition_errors_, abs=1e-6)
    assert (fit.paths_.sort_index().to_numpy() == weighted.paths_.to_numpy()).all()
    assert fit.row_results().index.equals(long.index)
    assert (fit.clusters_ == weighted.paths_.to_numpy()[long["person"], long["year"] - 1]).all()
    assert (fit.predict(long) == fit.labels_).all()
    assert weighted.predict_paths(wide.tail(5)).equals(weighted.paths_.tail(5))


@pytest.mark.parametrize(
    ("name", "waves"),
    [
        ("w{wave}_{item}", None),
        ("{item}.T{wave}", None),
        ("{item}{wave}", None),
        ("q{number}_{wave}", 3),
        ("w{wave}q{number}", None),
        ("{word}{number}", ["pre", "post", "late"]),
        ("t{wave}_q{number}", None),
        ("{item}_{wave}", 3),
        ("{item}_{word}", ["pre", "post", "late"]),
        ("{word} {item}", ["pre", "post", "late"]),
        ("{item}{word}", [[item + word for item in "abcd"] for word in ["pre", "post", "late"]]),
    ],
)
def test_waves_are_found_whatever_the_order_of_columns(panel, name, waves):
    table = panel(200)
    expected = LatentTransition(2, waves=3, n_init=2).fit(table.to_numpy())
    table.columns = [
        name.format(item=item, number=number, wave=wave, word=word)
        for wave, word in zip([2, 9, 10], ["pre", "post", "late"], strict=True)
        for number, item in enumerate("abcd", 1)
    ]
    fit = LatentTransition(2, waves=waves, n_init=2).fit(
        table.sample(frac=1, axis=1, random_state=0)
    )
    assert fit.transitions_ == pytest.approx(expected.transitions_, abs=1e-5)


def test_an_item_that_one_wave_did_not_ask(panel):
    table = panel(300)
    for equal_items, n_parameters in ((True, 8 + 5), (False, 22 + 5)):
        estimator = LatentTransition(2, equal_items=equal_items, n_init=3)
        loglik = estimator.fit(table.assign(b_2=np.nan)).loglik_
        assert estimator.fit(table.drop(columns="b_2")).loglik_ == pytest.approx(loglik)
        assert estimator.n_parameters_ == n_parameters
    assert estimator.item_probabilities_["b"].loc[2].isna().all(axis=None)


def test_one_item_needs_three_waves(panel):
    table = panel(2000)
    for columns, identified in ((["a_1", "a_2"], False), (["a_1", "a_2", "a_3"], True)):
        fit = LatentTransition(2, waves=len(columns), n_init=2).fit(table[columns])
        assert fit.criteria_["identified"].item() is identified


def test_unclear_layouts_are_refused(panel):
    wide = panel(50)
    long = as_long(wide)
    words = long.assign(year=long["year"].map({1: "pre", 2: "post", 3: "late"}))
    roles = {"id": "person", "wave": "year"}
    for table, arguments, message in [
        (wide.set_axis([f"q{j}" for j in range(12)], axis=1), {}, "do not show the waves"),
        (
            wide.set_axis([f"{t}{j}" for t in ("pre", "post") for j in range(6)], axis=1),
            {},
            "not show",
        ),
        (wide.set_axis([f"y{t}_{j}" for t in range(3) for j in range(4)], axis=1), {}, "not show"),
        (wide.assign(a_2=wide["a_2"] + 5), {}, "no answer in common"),
        (long, {"id": "person"}, "both id and wave"),
        (pd.concat([long, long.head(1)]), roles, "second row"),
        (words, roles, "order of the waves"),
        (long, {**roles, "sample_weight": np.arange(150) + 1}, "one value"),
    ]:
        with pytest.raises(InputError, match=message):
            LatentTransition(2).fit(table, **arguments)
    fit = LatentTransition(2, waves=["pre", "post", "late"]).fit(words, **roles)
    assert fit.loglik_ == pytest.approx(LatentTransition(2).fit(wide).loglik_)


def test_a_nearly_empty_class_does_not_stall_a_run():
    """The classes answer differently at each wave, and one start empties a class at the first."""
    rng = np.random.default_rng(7)
    chances = rng.uniform(0.1, 0.9, (3, 30))
    members = rng.choice(3, 100_000, p=rng.dirichlet([10] * 3))[:10_000]
    table = rng.random((10_000, 30)) < chances[members]
    short, long = (LatentTransition(3, waves=3, n_init=5, max_iter=n) for n in (300, 600))
    assert short.fit(table).start_logliks_.tolist() == long.fit(table).start_logliks_.tolist()
