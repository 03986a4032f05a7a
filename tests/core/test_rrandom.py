"""Values printed by R 4.5 after ``set.seed(1)``."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixreg import InputError, RRandom
from mixreg_validation.session import RSession


def test_uniforms_and_normals():
    assert RRandom(1).runif(3) == pytest.approx(
        [0.2655086631421, 0.37212389963679, 0.572853363351896]
    )
    assert RRandom(1).rnorm(2).tolist() == [-0.6264538107423324, 0.18364332422208224]


def test_samples():
    assert RRandom(1).sample(10).tolist() == [9, 4, 7, 1, 2, 5, 3, 10, 6, 8]
    assert RRandom(1).sample(6, 8, replace=True).tolist() == [1, 4, 1, 2, 5, 3, 6, 2]
    assert RRandom(1).sample(150, 3).tolist() == [68, 129, 43]
    assert RRandom(1).sample(2 * 10**7, 2).tolist() == [10938497, 17633234]


@given(seed=st.integers(-1000, 1000), n=st.integers(1, 70_000), size=st.integers(0, 50))
def test_drawing_in_pieces_is_drawing_at_once(seed, n, size):
    whole, pieces = RRandom(seed), RRandom(seed)
    one_by_one = [pieces.sample(n, 1, replace=True)[0] for _ in range(size)]
    assert whole.sample(n, size, replace=True).tolist() == one_by_one
    assert whole.runif(1) == pieces.runif(1)


@pytest.mark.parametrize("seed", [1.5, "1", 2**32])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="seed"):
        RRandom(seed)


@pytest.mark.r
@pytest.mark.parametrize("seed", [0, 42, -7, 2**31 - 1])
def test_one_stream_follows_an_r_script(seed):
    with RSession() as r:
        expected = r.run(
            "set.seed(seed); c(sample(40000), rnorm(50), sample(2e7, 900), sample(33, 70, TRUE), "
            "sample(1), runif(3, -1, 5))",
            seed=seed,
        )
    s = RRandom(seed)
    drawn = [s.sample(40000), s.rnorm(50), s.sample(2 * 10**7, 900), s.sample(33, 70, True)]
    np.testing.assert_array_equal(
        np.concatenate([*drawn, s.sample(1), s.runif(3, -1, 5)]), expected
    )


@given(st.integers(0, 6), st.sampled_from([9, 16, 18, 150, 32_770, 2 * 10**7]), st.integers(0, 9))
def test_many_samples_at_once_are_those_drawn_one_by_one(count, n, size):
    whole, pieces = RRandom(n), RRandom(n)
    one_by_one = [pieces.sample(n, size).tolist() for _ in range(count)]
    assert whole.samples(count, n, size).tolist() == one_by_one
    assert whole.runif(1) == pieces.runif(1)
