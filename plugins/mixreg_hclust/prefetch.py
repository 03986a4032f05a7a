"""Asks the processor for memory ahead of time. A column of a matrix is all cache misses."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mixreg.compiled import item_address


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """``prefetch(array, index)``, in a kernel. An index outside the array does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte, flag = ir.IntType(8), ir.IntType(32)
        item = item_address(context, builder, signature.args, values)
        address = builder.bitcast(item, byte.as_pointer())
        for_reading, every_cache, as_data = flag(0), flag(3), flag(1)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        declared = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(declared, [address, for_reading, every_cache, as_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


prefetch = intrinsic(_prefetch)
