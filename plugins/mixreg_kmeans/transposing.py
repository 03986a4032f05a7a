"""Turns a small square of a table in vector registers. Cell by cell, it is a third of predict."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mixreg.compiled import item_address

SIDE = 4
_LINE = ir.VectorType(ir.DoubleType(), SIDE)


def _turn(typing_context: Any, source: Any, i: Any, j: Any, target: Any, place: Any) -> Any:
    """``turn(source, i, j, target, place)``, in a kernel, for tables of floats:
    ``target[j : j + 4, place : place + 4] = source[i : i + 4, j : j + 4].T``, unchecked."""

    def by_cell(source: Any, i: int, j: int, target: Any, place: int) -> None:
        for row in range(SIDE):
            for column in range(j, j + SIDE):
                target[column, place + row] = source[i + row, column]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if source.layout != "C":
            return context.compile_internal(builder, by_cell, signature, values)

        def lines(kind: Any, value: Any, row: Any, column: Any) -> list[Any]:
            starts = ([value, builder.add(row, row.type(step)), column] for step in range(SIDE))
            kinds = kind, types.intp, types.intp
            cells = (item_address(context, builder, kinds, at) for at in starts)
            return [builder.bitcast(cell, _LINE.as_pointer()) for cell in cells]

        def mixed(x: Any, y: Any, *picks: int) -> Any:
            return builder.shuffle_vector(x, y, ir.VectorType(ir.IntType(32), SIDE)(list(picks)))

        a, b, c, d = (builder.load(line, align=8) for line in lines(source, *values[:3]))
        pairs = [(mixed(a, b, *p), mixed(c, d, *p)) for p in ((0, 4, 2, 6), (1, 5, 3, 7))]
        columns = [mixed(*pair, *p) for p in ((0, 1, 4, 5), (2, 3, 6, 7)) for pair in pairs]
        for column, line in zip(
            columns, lines(target, values[3], values[2], values[4]), strict=True
        ):
            builder.store(column, line, align=8)
        return context.get_dummy_value()

    return types.void(source, types.intp, types.intp, target, types.intp), emit


turn = intrinsic(_turn)
