"""Arithmetic on 32 floats at once, for use inside kernels.

A `Lanes` value holds one number for each of 32 rows, in vector registers. It takes ``+ - * /``
with another or with a scalar, so a kernel is written as the formula for one row. Each operator
rounds as its scalar form does; only `fma`, `add_products`, `exp`, `exp2` and `log`
may fuse operations.

    centred = lanes.load(strips, s, j) - mean[j]
    squares = lanes.fma(centred, centred, squares)

`load_short` and `full_short` give 8 lanes instead, for the rows of small matrices. These do not mix
with the others, and `exp`, `exp2` and `log` do not take them.
"""

# mypy: disable-error-code="empty-body"

import math
import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model

from mixreg.arrays import Floats
from mixreg.compute.compiled import declare, item_address

WIDTH = 32
"""Eight 256-bit registers: enough independent work to keep a core's multipliers busy."""
SHORT = 8
"""The number of lanes that `load_short` reads."""
PARTS = 4
"""The number of partial sums that `add_products` keeps."""


class Lanes(Protocol):
    """`WIDTH` floats. They exist only in compiled code."""

    def __add__(self, other: "Operand") -> "Lanes": ...
    def __radd__(self, other: float) -> "Lanes": ...
    def __sub__(self, other: "Operand") -> "Lanes": ...
    def __rsub__(self, other: float) -> "Lanes": ...
    def __mul__(self, other: "Operand") -> "Lanes": ...
    def __rmul__(self, other: float) -> "Lanes": ...
    def __truediv__(self, other: "Operand") -> "Lanes": ...
    def __rtruediv__(self, other: float) -> "Lanes": ...


Operand: TypeAlias = Lanes | float
Function = TypeVar("Function", bound=Callable[..., Any])


def to_strips(values: Floats, padding: float | Floats = 0.0) -> Floats:
    """An n x d table as ceil(n / WIDTH) x d x WIDTH, so that `load` takes a column of 32 rows."""
    n, d = values.shape
    whole = n // WIDTH
    size = -(-n // WIDTH) * d * WIDTH
    spare = np.empty(size + 8)
    skip = -spare.ctypes.data % 64 // 8  # Loads that straddle two cache lines are slower.
    strips = spare[skip : skip + size].reshape(-1, d, WIDTH)
    by_row = strips.transpose(0, 2, 1)
    by_row[:whole] = values[: whole * WIDTH].reshape(whole, WIDTH, d)
    by_row[whole:] = padding
    by_row[whole:, : n % WIDTH] = values[whole * WIDTH :]
    return strips


def padded(length: int) -> int:
    """The room that a row needs if it is read with `load_short`."""
    return -(-length // SHORT) * SHORT


_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, count: int) -> None:
        super().__init__(name)
        self.vector = ir.VectorType(ir.DoubleType(), count)


_LANES, _SHORT_LANES = _LanesType("lanes", WIDTH), _LanesType("short_lanes", SHORT)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _compile_as(
    function: Any, emit: Callable[..., Any], result: Any = _LANES, *patterns: tuple[Any, ...]
) -> None:
    """Teach Numba ``function``: ``emit(builder, *operands)`` writes its LLVM instructions.

    Scalars arrive repeated in every lane, and an array with its indices as one address.
    """

    def lanes_of(kinds: Any) -> Any:
        return _SHORT_LANES if _SHORT_LANES in (result, *kinds) else _LANES

    def result_type(kinds: Any) -> Any:
        if patterns and lanes_of(kinds) not in kinds:
            return None  # An operator on ordinary numbers.
        if _SHORT_LANES in kinds and _LANES in kinds:
            return None
        if any(isinstance(kind, types.Array) and not _is_loadable(kind) for kind in kinds):
            return None
        return lanes_of(kinds) if result == _LANES else result

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = []
        for place, (kind, value) in enumerate(zip(signature.args, values, strict=True)):
            if isinstance(kind, types.Array):
                operands.append(
                    item_address(context, builder, signature.args[place:], values[place:])
                )
                break
            if not isinstance(kind, _LanesType):
                scalar = context.cast(builder, value, kind, types.float64)
                value = _repeat(builder, scalar, lanes_of(signature.args).vector)
            operands.append(value)
        emitted = emit(builder, *operands)
        return context.get_dummy_value() if result == types.none else emitted

    declare(function, result_type)
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(lower)


def _emits(emit: Callable[..., Any], result: Any = _LANES) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        _compile_as(function, emit, result)
        return function

    return decorate


def _is_loadable(kind: Any) -> bool:
    return bool(kind.dtype == types.float64 and kind.layout == "C")


def _repeat(builder: Any, scalar: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(None), scalar, ir.IntType(32)(0))
    return _pick(builder, first, [0] * vector_type.count)


def _pick(builder: Any, vector: Any, places: Any) -> Any:
    mask = ir.VectorType(ir.IntType(32), len(places))(list(places))
    return builder.shuffle_vector(vector, vector, mask)


def _read(builder: Any, address: Any, vector_type: Any = _FLOATS) -> Any:
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=8)


def _read_short(builder: Any, address: Any) -> Any:
    # The loops of a kernel on small matrices run a few times, so unrolling only slows them.
    builder.function.attributes.add("optsize")
    return _read(builder, address, _SHORT_LANES.vector)


def _write(builder: Any, vector: Any, address: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=8)


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        signature = ir.FunctionType(kind, [kind] * len(operands))
        declared = builder.module.declare_intrinsic(f"llvm.{name}.v{kind.count}f64", fnty=signature)
        return builder.call(declared, operands)

    return emit


_fma = _intrinsic("fmuladd")


def _if_less(builder: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), then, otherwise)


def _smaller(builder: Any, x: Any, y: Any) -> Any:
    return _if_less(builder, x, y, x, y)


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            low, high = _pick(builder, x, range(half)), _pick(builder, x, range(half, 2 * half))
            x = combine(builder, low, high)
        return builder.extract_element(x, ir.IntType(32)(0))

    return emit


def _add_products(builder: Any, x: Any, y: Any, address: Any) -> None:
    pairs = [
        [_pick(builder, factor, range(start, start + PARTS)) for factor in (x, y)]
        for start in range(0, x.type.count, PARTS)
    ]
    # Two chains, because each step of one must wait for the step before.
    chains = [_read(builder, address, pairs[0][0].type), builder.fmul(*pairs[0])]
    for step, pair in enumerate(pairs[1:]):
        chains[step % 2] = _fma(builder, *pair, chains[step % 2])
    _write(builder, builder.fadd(*chains), address)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = _fma(builder, value, x, x.type(coefficient))
    return value


_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in the low bits.
# The polynomial of degree 10 nearest to eʳ for abs(r) ≤ ½ ln 2, by Remez's exchange: off by 2e-16.
_EXP_TERMS = [
    *(1.0, 1.0000000000000067, 0.49999999999997297, 0.16666666666556093, 0.04166666666841235),
    *(0.008333333385165677, 0.0013888888503440534, 0.00019841170822930575),
    *(2.480191277326453e-05, 2.763997818821441e-06, 2.749029984051582e-07),
]


def _exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ exp(r), with n the integer nearest x / ln 2."""
    rounded = _fma(builder, x, _FLOATS(1 / math.log(2)), _FLOATS(_ROUNDER))
    n = builder.fsub(rounded, _FLOATS(_ROUNDER))
    r = _fma(builder, n, _FLOATS(-_LN2_LOW), _fma(builder, n, _FLOATS(-_LN2_HIGH), x))
    series = _polynomial(builder, r, _EXP_TERMS)
    exponent = builder.shl(builder.bitcast(rounded, _BITS), _BITS(52))
    value = builder.bitcast(builder.add(builder.bitcast(series, _BITS), exponent), _FLOATS)
    return _if_less(builder, _FLOATS(-690.0), x, value, _FLOATS(0.0))


def _exp2(builder: Any, whole: Any) -> Any:
    """2ˣ = 2ⁿ 2ʳ, with n the integer nearest x. One half at a time fits in the registers."""
    halves = []
    for start in (0, WIDTH // 2):
        x = _pick(builder, whole, range(start, start + WIDTH // 2))
        bits, rounder = ir.VectorType(ir.IntType(64), x.type.count), x.type(_ROUNDER + 1023)
        x = _if_less(builder, x.type(-1023.0), x, x, x.type(-1023.0))  # The bits of 2⁻¹⁰²³ are 0.
        rounded = builder.fadd(x, rounder)
        r = builder.fsub(x, builder.fsub(rounded, rounder))
        series = _polynomial(builder, r, [c * math.log(2) ** j for j, c in enumerate(_EXP_TERMS)])
        power = builder.bitcast(builder.shl(builder.bitcast(rounded, bits), bits(52)), x.type)
        halves.append(builder.fmul(series, power))
    return builder.shuffle_vector(*halves, ir.VectorType(ir.IntType(32), WIDTH)([*range(WIDTH)]))


def _split(builder: Any, x: Any) -> tuple[Any, Any]:
    """The n and m of x = 2ⁿ m, with m between √½ and √2."""
    bits = builder.bitcast(x, _BITS)
    one, root_half, rounder = np.array([1, math.sqrt(0.5), _ROUNDER]).view(np.int64).tolist()
    biased = builder.lshr(builder.add(bits, _BITS(one - root_half)), _BITS(52))
    n = builder.bitcast(builder.add(biased, _BITS(rounder)), _FLOATS)
    m = builder.add(builder.sub(bits, builder.shl(biased, _BITS(52))), _BITS(one))
    return builder.fsub(n, _FLOATS(_ROUNDER + 1023)), builder.bitcast(m, _FLOATS)


def _log(builder: Any, x: Any) -> Any:
    """log(2ⁿ m) = n ln 2 + 2 atanh((m − 1) / (m + 1))"""
    n, m = _split(builder, x)
    s = builder.fdiv(builder.fsub(m, _FLOATS(1.0)), builder.fadd(m, _FLOATS(1.0)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / (2 * j + 1) for j in range(10)])
    return _fma(builder, n, _FLOATS(math.log(2)), builder.fmul(s, series))


def _log_below(builder: Any, x: Any) -> Any:
    """With the polynomial of degree 4 nearest to log m, lowered by its error."""
    n, m = _split(builder, x)
    series = _polynomial(builder, m, [-2.088419, 3.989759, -2.939907, 1.264828, -0.226291])
    return _fma(builder, n, _FLOATS(math.log(2)), series)


for _operators, _instruction in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv, operator.itruediv), ir.IRBuilder.fdiv),
):
    for _operator in _operators:
        _patterns = (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)
        _compile_as(_operator, _instruction, _LANES, *_patterns)


@_emits(lambda builder, x: x)
def full(x: float) -> Lanes:
    """x in every lane."""


@_emits(_read)
def load(array: Floats, i: int, j: int = 0, k: int = 0) -> Lanes:
    """The `WIDTH` floats that begin at ``array[i, j, k]``. Omitted indices are 0.

    The array is C-contiguous. Nothing checks that they lie inside it.
    """


@_emits(lambda builder, x: x, _SHORT_LANES)
def full_short(x: float) -> Lanes:
    """x in each of `SHORT` lanes."""


@_emits(_read_short, _SHORT_LANES)
def load_short(array: Floats, i: int, j: int = 0, k: int = 0) -> Lanes:
    """As `load`, but `SHORT` floats."""


@_emits(_write, types.none)
def store(x: Operand, array: Floats, i: int, j: int = 0, k: int = 0) -> None:
    """Write where `load` reads."""


@_emits(_fma)
def fma(x: Operand, y: Operand, z: Operand) -> Lanes:
    """x·y + z, with one rounding where the processor can."""


@_emits(_add_products, types.none)
def add_products(x: Operand, y: Operand, sums: Floats, i: int, j: int = 0, k: int = 0) -> None:
    """Add Σ x·y to the `PARTS` partial sums that begin at ``sums[i, j, k]``."""


@_emits(_if_less)
def if_less(x: Operand, y: Operand, then: Operand, otherwise: Operand) -> Lanes:
    """``then if x < y else otherwise``, lane by lane."""


@_emits(_smaller)
def minimum(x: Operand, y: Operand) -> Lanes:
    """The smaller of x and y; y if either is NaN."""


@_emits(lambda builder, x, y: _if_less(builder, y, x, x, y))
def maximum(x: Operand, y: Operand) -> Lanes:
    """The larger of x and y; y if either is NaN."""


@_emits(_intrinsic("fabs"))
def absolute(x: Lanes) -> Lanes:
    """The size of x."""


@_emits(_intrinsic("sqrt"))
def sqrt(x: Lanes) -> Lanes:
    """The correctly rounded square root."""


@_emits(_exp)
def exp(x: Lanes) -> Lanes:
    """eˣ to 5e-16 relative, for x below 709. It is 0 from −690 down, and for NaN."""


@_emits(_exp2)
def exp2(x: Lanes) -> Lanes:
    """2ˣ to 6e-16 relative, for x from −1021 to 1023; quicker than `exp`. It is 0 from −1023 down,
    and for NaN."""


@_emits(_log)
def log(x: Lanes) -> Lanes:
    """The natural logarithm to 5e-16 relative, for finite x above 1e-307."""


@_emits(_log_below)
def log_below(x: Lanes) -> Lanes:
    """A quick lower bound on `log`, within 2e-4 of it."""


@_emits(_folding(ir.IRBuilder.fadd), types.float64)
def total(x: Lanes) -> float:
    """The sum of the lanes, in a fixed order."""


@_emits(_folding(_smaller), types.float64)
def smallest(x: Lanes) -> float:
    """The least of the lanes."""
