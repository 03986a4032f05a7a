"""R's default random numbers: Mersenne-Twister, inversion for normals, rejection for indices."""

from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from mixreg.arrays import Floats, Ints
from mixreg.errors import InputError
from mixreg.settings import is_whole

_HASHING_ABOVE = 10**7
# R scrambles a seed by word → 69069 word + 1 (mod 2³²), and keeps the 624 words after the 51st.
_POWERS = np.cumprod([1] + [69069] * (51 + 624), dtype=np.uint32)
_MULTIPLIERS, _INCREMENTS = _POWERS[52:], _POWERS.cumsum(dtype=np.uint32)[51:-1]


class _Unseeded(ISeedSequence):
    """For a state that is about to be replaced. NumPy's own seeding is slow."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words


class RRandom:
    """The stream that follows ``set.seed(seed)`` in R.

    Pass one as ``random_state`` to several calls, and they share it as the lines of a script do.
    """

    def __init__(self, seed: int = 1) -> None:
        if not is_whole(seed) or not -(2**31) < seed < 2**32:
            raise InputError(f"A seed must be a whole number that fits in 32 bits, not {seed!r}.")
        self.seed = int(seed)
        words = _MULTIPLIERS * np.uint32(self.seed % 2**32) + _INCREMENTS
        self._twister = np.random.MT19937(_Unseeded())  # type: ignore[arg-type]
        self.state = [624, *words.tolist()]

    @property
    def state(self) -> list[int]:
        """R's ``.Random.seed[-1]``, unsigned: a position, and the 624 words."""
        state = self._twister.state["state"]
        return [state["pos"], *state["key"].tolist()]

    @state.setter
    def state(self, state: list[int]) -> None:
        words: Any = {"key": state[1:], "pos": state[0]}
        self._twister.state = {"bit_generator": "MT19937", "state": words}

    def __repr__(self) -> str:
        return f"RRandom({self.seed})"

    def runif(self, n: int, low: float = 0.0, high: float = 1.0) -> Floats:
        """R's ``runif(n, low, high)``."""
        if low == high:
            return np.full(n, float(low))
        words = self._twister.random_raw(n).astype(np.float64)
        return low + (high - low) * np.maximum(words * 2.0**-32, 0.5 / (2**32 - 1))

    def rnorm(self, n: int, mean: float = 0.0, sd: float = 1.0) -> Floats:
        """R's ``rnorm(n, mean, sd)``."""
        if sd == 0:
            return np.full(n, float(mean))
        coarse, fine = self.runif(2 * n).reshape(n, 2).T
        levels = (np.floor(2**27 * coarse) + fine) / 2**27
        # SciPy's ndtri differs from R in the last bits; this is the same algorithm, AS 241.
        return mean + sd * np.fromiter(map(NormalDist().inv_cdf, levels.tolist()), np.float64, n)

    def sample(self, n: int, size: int | None = None, replace: bool = False) -> Ints:
        """R's ``sample.int(n, size, replace)``: numbers from 1 to n, as in R."""
        return self.samples(1, n, n if size is None else size, replace).reshape(-1)

    def samples(self, count: int, n: int, size: int, replace: bool = False) -> Ints:
        """The results of ``count`` calls of `sample`, as the rows of a table."""
        n, size = int(n), int(size)
        if size < 0 or (size > n and not (replace and n > 0)):
            raise InputError(
                f"Cannot draw {size} of {n} items; use a smaller size or replace=True."
            )
        if replace:
            drawn = self._indices_below(n, count * size)
        elif n > _HASHING_ABOVE and size <= n / 2:
            drawn = np.array([self._distinct_by_redrawing(n, size) for _ in range(count)], np.int64)
        else:
            drawn = self._distinct_from_pool(n, size, count)
        return drawn.reshape(count, size) + 1

    def generator(self) -> np.random.Generator:
        """A NumPy generator seeded from this stream, for draws that R need not repeat."""
        return np.random.default_rng(self._twister.random_raw(4))

    def _attempts(self, bits: int, count: int) -> Ints:
        """Numbers of ``bits`` bits, each built from the top halves of ``bits // 16 + 1`` words."""
        n_digits = bits // 16 + 1
        digits = self._twister.random_raw(count * n_digits).view(np.int64) >> 16
        numbers: Ints = digits[::n_digits]
        for place in range(1, n_digits):
            numbers = (numbers << 16) | digits[place::n_digits]
        return numbers & ((1 << bits) - 1)

    def _indices_below(self, n: int, size: int) -> Ints:
        # Each round makes only as many attempts as are surely needed, to stop where R stops.
        rounds = [np.empty(0, np.int64)]
        while size:
            attempts = self._attempts((n - 1).bit_length(), size)
            rounds.append(attempts[attempts < n])
            size -= len(rounds[-1])
        return np.concatenate(rounds)

    def _distinct_by_redrawing(self, n: int, size: int) -> Ints:
        drawn: dict[int, None] = {}
        while len(drawn) < size:
            drawn.update(dict.fromkeys(self._indices_below(n, size - len(drawn)).tolist()))
        return np.array(list(drawn), dtype=np.int64)

    def _distinct_from_pool(self, n: int, size: int, count: int) -> Ints:
        drawn: list[int] = []
        moved: dict[int, int] = {}  # The places in the pool that no longer hold their own number.
        left, one_width = n, (n - 1).bit_length() == (n - size).bit_length()
        while needed := count * size - len(drawn):
            bits = (left - 1).bit_length()
            at_this_width = needed if one_width else left - max(2**bits // 2, n - size)
            for place in self._attempts(bits, at_this_width).tolist():
                if place < left:
                    left -= 1
                    drawn.append(moved.get(place, place))
                    moved[place] = moved.get(left, left)
                    if left == n - size:
                        left, moved = n, {}
        return np.array(drawn, dtype=np.int64)


Seed: TypeAlias = int | RRandom | np.random.RandomState | None


def random_stream(random_state: Seed) -> RRandom:
    """The stream for an estimator's ``random_state``. ``None`` gives an unrepeatable one."""
    if isinstance(random_state, RRandom):
        return random_state
    if isinstance(random_state, np.random.RandomState):
        return RRandom(random_state.randint(2**31 - 1))
    if random_state is None:
        return RRandom(int(np.random.default_rng().integers(2**31)))
    return RRandom(random_state)
