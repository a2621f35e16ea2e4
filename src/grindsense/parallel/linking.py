"""Declared types, and calls between kernels that were compiled apart."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import is_null
from numba.extending import lower_builtin, type_callable


def argument_types(text: str) -> tuple[Any, ...]:
    """numba's types for words such as `i8`, a number, `f4[]`, a vector, and `f8[,]!`, a read-only matrix in C order."""

    def of(word: str) -> Any:
        code, is_array, rest = word.partition("[")
        number = numba.from_dtype(np.dtype(code))
        return types.Array(number, rest.count(",") + 1, "C", readonly=rest.endswith("!")) if is_array else number

    return tuple(map(of, text.split()))


def link(function: Any, signature: Callable[[], Any]) -> ctypes.c_void_p:
    """Let kernels call `function` at the address that is put into the returned pointer.

    Their machine code finds the pointer by its name, so it holds no address and can be stored.
    """
    pointer, name = ctypes.c_void_p(), f"{function.__module__}.{function.__name__}.address"
    binding.add_symbol(name, ctypes.addressof(pointer))

    @type_callable(function)  # type: ignore[untyped-decorator]
    def _type(context: Any) -> Any:
        def typer(*given: Any) -> Any:
            wanted = signature()
            fits = len(given) == len(wanted.args) and all(map(context.can_convert, given, wanted.args))
            return wanted if fits else None

        typer.pysig = inspect.signature(function.py_func)  # type: ignore[attr-defined]
        return typer

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def _call(context: Any, builder: Any, wanted: Any, values: Any) -> Any:
        kind = ir.FunctionType(context.get_value_type(wanted.return_type), [value.type for value in values])
        holder = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, kind.as_pointer(), name)
        address = builder.load(holder)
        with builder.if_then(is_null(builder, address), likely=False):
            context.call_conv.return_user_exc(builder, RuntimeError, (f"{function.__name__} was not prepared",))
        return builder.call(address, values)

    return pointer
