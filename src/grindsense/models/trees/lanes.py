"""Sixteen float32 values that numba keeps in SIMD registers, with + - * / and a few more operations.

Loops that numba vectorises by itself keep their sums in memory and fall back to scalars when short, and most loops in
a tree are short. LLVM lowers these vectors to whatever the processor has. No operation checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):  # type: ignore[misc]
    """The type that numba gives to a vector."""


_lanes = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, from one that takes the arguments' types and returns a signature and an emitter."""
    return cast(Callable[..., Any], intrinsic(typer))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.bitcast(cgutils.gep(builder, array.data, args[1]), _VECTOR.as_pointer())


@_operation
def load(_: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + LANES] of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), typ=_VECTOR, align=4)

    return _lanes(array, types.intp), emit


@_operation
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, value), emit


@_operation
def every(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), emit


@_operation
def counting(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return _lanes(), lambda *_: _VECTOR([float(lane) for lane in range(LANES)])


@_operation
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then` if a > b, else `otherwise`. NaN is above nothing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return _lanes(a, b, then, otherwise), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @_operation
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
