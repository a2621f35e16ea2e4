"""A SIMD value for kernels: 64 bytes, as eight float64 lanes or sixteen float32 lanes.

A kernel reads like scalar code for one lane, which is a window or a column. Every lane runs the same instructions in
the same order, so a result does not depend on its lane or its neighbours, to the last bit. A plain number in an
operation stands in every lane. LLVM maps the lanes to the processor's vectors. No operation checks bounds.

Loops that numba vectorises by itself keep their sums in memory and fall back to scalars when they are short.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
LANES_32 = 16

Lanes: TypeAlias = Any


class _Vector(types.Type):  # type: ignore[misc]
    """numba's type for numbers, or for the truth values that comparing them gives."""

    def __init__(self, number: Any, element: Any, count: int) -> None:
        super().__init__(f"lanes({count} x {element})")
        self.number, self.llvm = number, ir.VectorType(element, count)


_FLOAT64, _FLOAT32 = _Vector(types.float64, ir.DoubleType(), LANES), _Vector(types.float32, ir.FloatType(), LANES_32)
_NUMBERS = {kind.number: kind for kind in (_FLOAT64, _FLOAT32)}
_TRUTHS = {number: _Vector(number, ir.IntType(1), kind.llvm.count) for number, kind in _NUMBERS.items()}
_INT64 = ir.VectorType(ir.IntType(64), LANES)

register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _numbers(*kinds: Any) -> Any:
    """The vector that goes with these arguments' arrays and vectors. None if their precisions differ."""
    found = {kind.number for kind in kinds if isinstance(kind, _Vector)}
    found |= {kind.dtype for kind in kinds if isinstance(kind, types.Array)}
    return _NUMBERS.get(found.pop()) if len(found) == 1 else None


def _truths(*kinds: Any) -> Any:
    return (numbers := _numbers(*kinds)) and _TRUTHS[numbers.number]


def _nothing(*kinds: Any) -> Any:
    return _numbers(*kinds) and types.none


def _spread(context: Any, builder: Any, vector: _Vector, kind: Any, value: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, vector.number)
    first = builder.insert_element(vector.llvm(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.llvm.count)(None))


def _define(function: Any, result: Callable[..., Any], emit: Callable[..., Any], *signatures: tuple[Any, ...]) -> None:
    """Teach numba `function` for these classes of arguments.

    `result(*types)` gives its type, and `emit(builder, *values)` writes its instructions. An array arrives as a pointer
    to its first vector, with its index as it is. Every other number arrives in all lanes.
    """

    def resolve(*kinds: Any) -> Any:
        fits = (len(wanted) == len(kinds) and all(map(isinstance, kinds, wanted)) for wanted in signatures)
        return result(*kinds) if any(fits) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args
        vector = _numbers(*kinds) or signature.return_type
        if kinds and isinstance(kinds[0], types.Array):
            data = context.make_array(kinds[0])(context, builder, values[0]).data
            start = builder.bitcast(data, vector.llvm.as_pointer())
            return emit(builder, start, *values[1:]) or context.get_dummy_value()
        return emit(builder, *(_spread(context, builder, vector, *pair) for pair in zip(kinds, values, strict=True)))

    # numba reads the number of arguments from the signature of the typer.
    typers = [lambda: resolve(), lambda a: resolve(a), lambda a, b: resolve(a, b), lambda a, b, c: resolve(a, b, c)]
    type_callable(function)(lambda context: typers[len(signatures[0])])
    for wanted in signatures:
        lower_builtin(function, *wanted)(lower)


def _primitive(
    result: Callable[..., Any], *signatures: tuple[Any, ...]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an emitter callable from kernels, without its `builder` argument."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        _define(emit, result, emit, *signatures)
        return emit

    return decorate


def _llvm(name: str, *flags: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        function = get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * len(values)), full_name)
        return builder.call(function, values, fastmath=flags)

    return emit


def _arithmetic(instruction: str) -> Callable[..., Any]:
    """Only float64 may fuse a product with a sum. In float32, trees would then differ between processors."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"] if a.type == _FLOAT64.llvm else [])

    return emit


_ONE = (_Vector,)
_TWO = ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector))
_PLACE = ((types.Array, types.Integer), (types.Array, types.IntEnumMember))

for _name in ("add", "sub", "mul", "truediv"):
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, _numbers, _arithmetic(f"f{_name[-3:]}"), *_TWO)
_define(operator.lt, _truths, lambda builder, a, b: builder.fcmp_ordered("<", a, b), *_TWO)
_define(operator.gt, _truths, lambda builder, a, b: builder.fcmp_ordered(">", a, b), *_TWO)
# min and max are for lanes without NaN. A choice between two rows would become a masked store, which is slow on AMD.
_define(min, _numbers, _llvm("minnum", "nnan", "nsz"), _TWO[0])
_define(max, _numbers, _llvm("maxnum", "nnan", "nsz"), _TWO[0])
_define(abs, _numbers, _llvm("fabs"), _ONE)
_define(math.sqrt, _numbers, _llvm("sqrt"), _ONE)


@_primitive(lambda number: _FLOAT64, (types.Number,))
def lanes(builder: Any, number: Any) -> Any:
    """One number in every float64 lane."""
    return number


@_primitive(lambda number: _FLOAT32, (types.Number,))
def lanes_32(builder: Any, number: Any) -> Any:
    """One number in every float32 lane."""
    return number


@_primitive(lambda: _FLOAT32, ())
def counting_32(builder: Any) -> Any:
    """0, 1, 2 and so on."""
    return _FLOAT32.llvm([float(lane) for lane in range(LANES_32)])


@_primitive(_numbers, *_PLACE)
def get(builder: Any, start: Any, row: Any) -> Any:
    """One row of a C-ordered array [rows, lanes]."""
    return builder.load(builder.gep(start, [row]), align=4)


@_primitive(_numbers, *_PLACE)
def get_flat(builder: Any, start: Any, first: Any) -> Any:
    """array.flat[first : first + lanes] of a C-ordered array."""
    number = builder.gep(builder.bitcast(start, start.type.pointee.element.as_pointer()), [first])
    return builder.load(builder.bitcast(number, start.type), align=4)


@_primitive(_nothing, *((*place, _Vector) for place in _PLACE))
def put(builder: Any, start: Any, row: Any, value: Any) -> None:
    """The reverse of `get`."""
    builder.store(value, builder.gep(start, [row]), align=4)


@_primitive(_numbers, *((_Vector, *pair) for pair in (*_TWO, (types.Number, types.Number))))
def where(builder: Any, truths: Any, a: Any, b: Any) -> Any:
    """Lane by lane, `a` where the comparison holds, else `b`. None holds for NaN."""
    return builder.select(truths, a, b)


@_primitive(_numbers, *_TWO)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    """`b` if either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_primitive(_numbers, *_TWO)
def greater(builder: Any, a: Any, b: Any) -> Any:
    """`b` if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_primitive(_numbers, *_TWO)
def ratio(builder: Any, a: Any, b: Any) -> Any:
    """a / b where b is positive, else 0."""
    return builder.select(builder.fcmp_ordered(">", b, b.type(None)), builder.fdiv(a, b), b.type(None))


_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def _rebased(builder: Any, x: Any) -> Any:
    """The bits of x, shifted so that its exponent steps at √2 rather than at 2."""
    return builder.add(builder.bitcast(x, _INT64), _INT64([(1023 << 52) - _ROOT_HALF_BITS] * LANES))


@_primitive(_numbers, _ONE)
def mantissa(builder: Any, x: Any) -> Any:
    """The m of x = m 2^e, between √½ and √2. For float64."""
    fraction = builder.and_(_rebased(builder, x), _INT64([(1 << 52) - 1] * LANES))
    return builder.bitcast(builder.add(fraction, _INT64([_ROOT_HALF_BITS] * LANES)), _FLOAT64.llvm)


@_primitive(_numbers, _ONE)
def exponent(builder: Any, x: Any) -> Any:
    """The e that goes with `mantissa`."""
    # Placing an integer under the exponent of 2^52 converts it, which AVX2 has no instruction for.
    biased = builder.lshr(_rebased(builder, x), _INT64([52] * LANES))
    number = builder.bitcast(builder.or_(biased, _INT64([0x433 << 52] * LANES)), _FLOAT64.llvm)
    return builder.fsub(number, _FLOAT64.llvm([2.0**52 + 1023] * LANES))
