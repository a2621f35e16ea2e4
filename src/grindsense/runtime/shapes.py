"""Kernel shapes and trend bases, on inputs that are already divided by their length scales."""

import math
from typing import Literal, TypeAlias, get_args

import numpy as np

from grindsense.core.arrays import Floats

Shape: TypeAlias = Literal["squared_exponential", "exponential", "matern32", "matern52", "rational_quadratic"]
Basis: TypeAlias = Literal["constant", "linear", "quadratic"]

SHAPES: tuple[Shape, ...] = get_args(Shape)
BASES: tuple[Basis, ...] = get_args(Basis)
"""A basis's place in this tuple is its highest power."""


def squared_norms(z: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", z, z)
    return norms


def squared_distances(a: Floats, b: Floats, b_norms: Floats | None = None) -> Floats:
    """|a - b|² for each pair of rows, by one matrix product. Accurate when the rows lie around the origin."""
    r2: Floats = (-2 * a) @ b.T
    r2 += squared_norms(a)[:, None]
    r2 += squared_norms(b) if b_norms is None else b_norms
    return np.abs(r2, out=r2)


def correlation(shape: Shape, r2: Floats, power: float = 1.0) -> Floats:
    """The kernel at squared distances `r2`, which it overwrites.

    exp(-r²/2); exp(-r); (1 + √3 r) exp(-√3 r); (1 + √5 r + 5r²/3) exp(-√5 r); (1 + r²/2α)^-α, with α = `power`.
    """
    if shape == "squared_exponential":
        r2 *= -0.5
        return np.exp(r2, out=r2)
    if shape == "rational_quadratic":
        r2 *= 0.5 / power
        r2 += 1
        np.log(r2, out=r2)
        r2 *= -power
        return np.exp(r2, out=r2)
    minus_r = np.sqrt(r2, out=r2)
    minus_r *= -({"exponential": 1, "matern32": 3, "matern52": 5}[shape] ** 0.5)
    if shape == "exponential":
        return np.exp(minus_r, out=r2)
    factor = 1 - minus_r if shape == "matern32" else (minus_r / 3 - 1) * minus_r + 1
    np.exp(minus_r, out=r2)
    r2 *= factor
    return r2


def kernel_values(shape: Shape | Literal["polynomial"], a: Floats, b: Floats, b_norms: Floats, power: float) -> Floats:
    """The kernel for each pair of rows. The polynomial one is (1 + a · b)^power."""
    if shape != "polynomial":
        return correlation(shape, squared_distances(a, b, b_norms), power)
    # Products are many times quicker than pow.
    return np.asarray(math.prod([1 + a @ b.T] * int(power)))


def basis_terms(basis: Basis, z: Floats) -> Floats:
    """1, [1, z] or [1, z, z²]."""
    return np.hstack([np.ones((len(z), 1)), *(z**power for power in range(1, BASES.index(basis) + 1))])
