"""A SIMD value for numba kernels: eight float64 lanes, each of which belongs to one window.

A kernel reads like scalar code for one window. Every lane runs the same instructions in the same order, so a window's
result does not depend on its lane or its neighbours, to the last bit. LLVM maps the lanes to the processor's vectors.
A block is a C-ordered float64 array [rows, LANES]; `get` and `put` move one row, unchecked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

from grindsense.core.arrays import Floats
from grindsense.core.jit import compiled, inlined

LANES = 8

Lanes: TypeAlias = Any

_DOUBLES, _INTEGERS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)


class _Vector(types.Type):  # type: ignore[misc]
    """Numbers, or the truth values that comparing them gives."""


_NUMBERS, _TRUTHS = _Vector("lanes"), _Vector("lane_truths")


def _model(manager: Any, kind: _Vector) -> Any:
    return models.PrimitiveModel(manager, kind, _DOUBLES if kind == _NUMBERS else ir.VectorType(ir.IntType(1), LANES))


register_model(_Vector)(_model)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(function: Any, result: Any, emit: Callable[..., Any], *signatures: tuple[Any, ...]) -> None:
    """Teach numba `function` for these classes of arguments. `emit(builder, *vectors)` writes its instructions."""

    def resolve(*kinds: Any) -> Any:
        fits = (len(wanted) == len(kinds) and all(map(isinstance, kinds, wanted)) for wanted in signatures)
        return result if any(fits) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = list(zip(signature.args, values, strict=True))
        if isinstance(signature.args[0], types.Array):
            data = context.make_array(signature.args[0])(context, builder, values[0]).data
            row = builder.gep(builder.bitcast(data, _DOUBLES.as_pointer()), [values[1]])
            return emit(builder, row, *values[2:]) or context.get_dummy_value()
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    # numba reads the number of arguments from the typer's own signature.
    typers = [lambda a: resolve(a), lambda a, b: resolve(a, b), lambda a, b, c: resolve(a, b, c)]
    type_callable(function)(lambda context: typers[len(signatures[0]) - 1])
    for wanted in signatures:
        lower_builtin(function, *wanted)(lower)


def _primitive(result: Any, *signatures: tuple[Any, ...]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an emitter callable from kernels, without its `builder` argument."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        _define(emit, result, emit, *signatures)
        return emit

    return decorate


def _llvm(name: str, *flags: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        shape = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(values))
        function = get_or_insert_function(builder.module, shape, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, values, fastmath=flags)

    return emit


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


_ONE = (_Vector,)
_TWO = ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector))
_ROW = ((types.Array, types.Integer), (types.Array, types.IntEnumMember))

for _name in ("add", "sub", "mul", "truediv"):
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_operator, _NUMBERS, _arithmetic(f"f{_name[-3:]}"), *_TWO)
_define(operator.lt, _TRUTHS, lambda builder, a, b: builder.fcmp_ordered("<", a, b), *_TWO)
_define(operator.gt, _TRUTHS, lambda builder, a, b: builder.fcmp_ordered(">", a, b), *_TWO)
# min and max are for lanes without NaN. A choice between two rows would become a masked store, which is slow on AMD.
_define(min, _NUMBERS, _llvm("minnum", "nnan", "nsz"), _TWO[0])
_define(max, _NUMBERS, _llvm("maxnum", "nnan", "nsz"), _TWO[0])
_define(abs, _NUMBERS, _llvm("fabs"), _ONE)
_define(math.sqrt, _NUMBERS, _llvm("sqrt"), _ONE)


@_primitive(_NUMBERS, (types.Number,))
def lanes(builder: Any, number: Any) -> Any:
    """One number in every lane."""
    return number


@_primitive(_NUMBERS, *_ROW)
def get(builder: Any, row: Any) -> Any:
    return builder.load(row, align=8)


@_primitive(types.none, *((*row, _Vector) for row in _ROW))
def put(builder: Any, row: Any, value: Any) -> None:
    builder.store(value, row, align=8)


@_primitive(_NUMBERS, *((_Vector, *pair) for pair in (*_TWO, (types.Number, types.Number))))
def where(builder: Any, truths: Any, a: Any, b: Any) -> Any:
    return builder.select(truths, a, b)


@_primitive(_NUMBERS, *_TWO)
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_primitive(_NUMBERS, *_TWO)
def greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_primitive(_NUMBERS, *_TWO)
def ratio(builder: Any, a: Any, b: Any) -> Any:
    """a / b where b is positive, else 0."""
    return builder.select(builder.fcmp_ordered(">", b, _DOUBLES(None)), builder.fdiv(a, b), _DOUBLES(None))


_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def _rebased(builder: Any, x: Any) -> Any:
    """The bits of x, shifted so that its exponent steps at √2 rather than at 2."""
    return builder.add(builder.bitcast(x, _INTEGERS), _INTEGERS([(1023 << 52) - _ROOT_HALF_BITS] * LANES))


@_primitive(_NUMBERS, _ONE)
def _mantissa(builder: Any, x: Any) -> Any:
    fraction = builder.and_(_rebased(builder, x), _INTEGERS([(1 << 52) - 1] * LANES))
    return builder.bitcast(builder.add(fraction, _INTEGERS([_ROOT_HALF_BITS] * LANES)), _DOUBLES)


@_primitive(_NUMBERS, _ONE)
def _exponent(builder: Any, x: Any) -> Any:
    # Placing an integer under the exponent of 2^52 converts it, which AVX2 has no instruction for.
    biased = builder.lshr(_rebased(builder, x), _INTEGERS([52] * LANES))
    number = builder.bitcast(builder.or_(biased, _INTEGERS([0x433 << 52] * LANES)), _DOUBLES)
    return builder.fsub(number, _DOUBLES([2.0**52 + 1023] * LANES))


@inlined
def _artanh_over(z: Lanes) -> Lanes:
    """artanh(s) / s for z = s², interpolated at Chebyshev nodes. It has 11 digits for |s| under 0.172."""
    square = z * z
    high = 0.20000192330213062 + z * 0.1426752584703407 + square * 0.11808173759751418
    return 1.0000000000041789 + z * 0.3333333262378269 + square * high


@compiled
def shannon(rows: Floats, count: int) -> Lanes:
    """-Σ x ln x over the first rows, for x ≥ 0. With x = m 2^e, ln x = e ln 2 + 2 artanh((m - 1) / (m + 1))."""
    whole = rest = x = s = lanes(0.0)
    for i in range(count):
        # The series runs one row behind, so that it never waits for the division.
        rest -= x * s * _artanh_over(s * s)
        x = get(rows, i)
        m = _mantissa(x)
        s = (m - 1.0) / (m + 1.0)
        whole -= x * _exponent(x)
    return whole * math.log(2.0) + (rest - x * s * _artanh_over(s * s)) * 2.0
