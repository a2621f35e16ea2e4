"""Factors by SciPy's LAPACK, called through ctypes: SciPy's wrappers hold the GIL, and folds are threads."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

import numpy as np
from numpy.typing import DTypeLike

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.blas_threads import one_blas_thread

_LETTER = {"float32": "s", "float64": "d"}
_FIRST_EXTRA = {"float32": 1e-6, "float64": 1e-12}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Cholesky:
    """L, where L Lᵀ = matrix + diag(ridge). The ridge grows if rounding has left the sum indefinite.

    It is worked out in `dtype`. Fortran reads a C array as its transpose, so to LAPACK the lower triangle is the upper
    one.
    """

    def __init__(self, matrix: Floats, ridge: float | Floats, dtype: DTypeLike = np.float64) -> None:
        size = len(matrix)
        extra = 0.0
        for _ in range(12):
            self._lower = np.array(matrix, dtype, order="C")
            self._lower.flat[:: size + 1] += ridge + extra
            if _lapack("potrf", self._lower) and np.isfinite(self._lower.diagonal()).all():
                return
            extra = 10 * extra or _FIRST_EXTRA[self._lower.dtype.name] * (float(np.abs(matrix.diagonal()).max()) or 1.0)
        raise _unfit()

    @property
    def lower(self) -> Floats:
        return np.tril(self._lower)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._lower.diagonal()).sum())

    def whiten(self, b: Floats) -> Floats:
        """L⁻¹ b, for b [size, columns]."""
        return self._substitute(b, b"T")

    def unwhiten(self, b: Floats) -> Floats:
        """L⁻ᵀ b."""
        return self._substitute(b, b"N")

    def solve(self, b: Floats) -> Floats:
        """(L Lᵀ)⁻¹ b."""
        return self.unwhiten(self.whiten(b))

    def inverse_lower(self) -> Floats:
        """L⁻¹."""
        inverse = self.lower
        _lapack("trtri", inverse, b"N")
        return inverse

    def inverse(self) -> Floats:
        """(L Lᵀ)⁻¹."""
        inverse = self._lower.copy()
        _lapack("potri", inverse)
        np.copyto(inverse, inverse.T, where=~np.tri(len(inverse), dtype=bool))
        return inverse

    def _substitute(self, b: Floats, transposed: bytes) -> Floats:
        solution = np.array(b, self._lower.dtype, order="F")
        size, columns = solution.shape
        if size != len(self._lower):
            raise ValueError(f"{size} rows do not fit a factor of {len(self._lower)}")
        n, one = _int(size), np.ones(1, solution.dtype)
        _routine("trsm", solution.dtype.name)(
            b"L", b"U", transposed, b"N", n, _int(columns), one.ctypes, self._lower.ctypes, n, solution.ctypes, n
        )
        return solution


@one_blas_thread()
def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """Like `numpy.linalg.eigh`, but a float32 matrix is worked on in float32, which is twice as quick."""
    vectors, size = np.array(matrix, order="F"), len(matrix)
    values, info = np.empty(size, matrix.dtype), ctypes.c_int(0)
    work, places = np.empty(1 + 70 * size + 2 * size**2, matrix.dtype), np.empty(3 + 5 * size, np.intc)
    scratch = work.ctypes, _int(len(work)), places.ctypes, _int(len(places)), ctypes.byref(info)
    _routine("syevd", matrix.dtype.name)(
        b"V", b"L", _int(size), vectors.ctypes, _int(max(size, 1)), values.ctypes, *scratch
    )
    if info.value:
        raise _unfit()
    return values.astype(np.float64), vectors.astype(np.float64)


def _unfit() -> GrindsenseError:
    return GrindsenseError("cannot fit: the training data holds missing or huge values. Remove or scale them.")


def _lapack(name: str, triangle: Floats, *options: bytes) -> bool:
    """Run a routine in place on a square C array's lower triangle, and say whether it succeeded."""
    info, n = ctypes.c_int(0), _int(len(triangle))
    _routine(name, triangle.dtype.name)(b"U", *options, n, triangle.ctypes, n, ctypes.byref(info))
    return info.value == 0


def _int(value: int) -> object:
    return ctypes.byref(ctypes.c_int(value))


def _capsules(name: str) -> dict[str, object]:
    """The routines of one of SciPy's Cython modules. The rest of `scipy.linalg` takes ten times as long to import."""
    if (module := sys.modules.get(name)) is None:
        package = find_spec("scipy.linalg")
        spec = package and PathFinder.find_spec(name, package.submodule_search_locations)
        assert spec
        assert spec.loader
        spec.loader.exec_module(module := module_from_spec(spec))
        # Cython lists it as imported, and then a later import would not add it to its package.
        sys.modules.pop(name, None)
    return dict(module.__pyx_capi__)


_CAPSULES = _capsules("scipy.linalg.cython_blas") | _capsules("scipy.linalg.cython_lapack")


@cache
def _routine(name: str, dtype: str) -> Callable[..., None]:
    capsule = _CAPSULES[_LETTER[dtype] + name]
    return ctypes.CFUNCTYPE(None)(_capsule_address(capsule, _capsule_name(capsule)))
