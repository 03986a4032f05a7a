import numpy as np

from mixreg.compute import lanes
from mixreg.compute.compiled import kernel


@kernel()
def elementwise(x, y):
    out = np.empty((5, len(x)))
    sums = np.zeros(lanes.PARTS)
    total, least = 0.0, np.inf
    for i in range(0, len(x), lanes.WIDTH):
        a, b = lanes.load(x, i), lanes.load(y, i)
        lanes.store(lanes.exp(a), out, 0, i)
        lanes.store(lanes.log(b), out, 1, i)
        lanes.store((a * b + 2 - a) / b, out, 2, i)
        lanes.store(lanes.if_less(a, 0.0, lanes.sqrt(b), lanes.absolute(1.0 - a)), out, 3, i)
        lanes.store(lanes.maximum(lanes.minimum(a, 3), -3), out, 4, i)
        lanes.add_products(a, a, sums, 0)
        total += lanes.total(a)
        least = min(least, lanes.smallest(a))
    return out, sums.sum(), total, least


def test_lanes_agree_with_numpy():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-689, 700, 3200), rng.normal(size=3200)])
    y = np.exp(rng.permutation(x) / 2)
    out, squares, total, least = elementwise(x, y)
    np.testing.assert_allclose(out[0], np.exp(x), rtol=5e-16)
    np.testing.assert_allclose(out[1], np.log(y), rtol=5e-16)
    np.testing.assert_array_equal(out[2], (x * y + 2 - x) / y)
    np.testing.assert_array_equal(out[3], np.where(x < 0, np.sqrt(y), np.abs(1 - x)))
    np.testing.assert_array_equal(out[4], np.clip(x, -3, 3))
    np.testing.assert_allclose([squares, total], [x @ x, x.sum()], rtol=1e-12)
    assert least == x.min()


def test_exp_is_zero_far_below_zero():
    x = np.repeat([-690.0, -800.0, -1e300, -np.inf], 8)
    assert not elementwise(x, np.ones(32))[0][0].any()


def test_strips_hold_columns_of_rows():
    values = np.arange(70.0).reshape(35, 2)
    strips = lanes.to_strips(values, padding=-1)
    assert strips.shape == (2, 2, 32)
    assert strips[0, 1].tolist() == values[:32, 1].tolist()
    assert strips[1, 0, :4].tolist() == [64, 66, 68, -1]


@kernel()
def short_rows(x, out):
    a = lanes.load_short(x, 1)
    lanes.store(lanes.fma(a, 2.0, lanes.full_short(1.0)) * a, out, 0)
    return lanes.total(a)


def test_short_lanes_touch_eight_floats():
    x, out = np.arange(10.0), np.zeros(10)
    assert short_rows(x, out) == 36
    assert out.tolist() == [3, 10, 21, 36, 55, 78, 105, 136, 0, 0]
    assert [lanes.padded(length) for length in (0, 1, 8, 9)] == [0, 8, 8, 16]


@kernel()
def powers_and_bounds(x, y):
    out = np.empty((2, len(x)))
    for i in range(0, len(x), lanes.WIDTH):
        lanes.store(lanes.exp2(lanes.load(x, i)), out, 0, i)
        lanes.store(lanes.log_below(lanes.load(y, i)), out, 1, i)
    return out


def test_powers_of_two_and_the_bound_on_logarithms():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-1021, 1023, 32_000), rng.normal(size=32_000)])
    powers, bounds = powers_and_bounds(x, np.exp2(x))
    np.testing.assert_allclose(powers, np.exp2(x), rtol=6e-16)
    assert ((slack := x * np.log(2) - bounds) > 1e-7).all()
    assert slack.max() < 2e-4
    x = np.repeat([0.0, -1023.0, -1e300, np.nan], 8)
    assert powers_and_bounds(x, np.ones(32))[0].tolist() == [1.0] * 8 + [0.0] * 24
