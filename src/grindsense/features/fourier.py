"""The squared magnitude of the DFT, for a block of windows. A complex number takes two rows: real, then imaginary."""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.compiling import branch, compiled, inlined
from grindsense.parallel.simd import Lanes, get, lanes, put


@branch("f8[,] i8 f8[,,] f8[,] f8[,]")
def of_odd(c: Floats, n: int, turns: Floats, folded: Floats, power: Floats) -> None:
    """From the definition, with the cosines and sines `turns` [bin, sample, 2].

    Samples j and n - j share a cosine and have opposite sines, so their sum and difference halve the work.
    """
    half = n // 2
    for j in range(1, half + 1):
        a, b = get(c, j), get(c, n - j)
        put(folded, 2 * j, a + b)
        put(folded, 2 * j + 1, a - b)
    # Two bins at a time share their loads. `power` and `turns` have a row to spare.
    for k in range(1, half + 1, 2):
        real = next_real = get(c, 0)
        imaginary = next_imaginary = lanes(0.0)
        for j in range(1, half + 1):
            total, difference = get(folded, 2 * j), get(folded, 2 * j + 1)
            real += total * turns[k, j, 0]
            imaginary += difference * turns[k, j, 1]
            next_real += total * turns[k + 1, j, 0]
            next_imaginary += difference * turns[k + 1, j, 1]
        put(power, k, real * real + imaginary * imaginary)
        put(power, k + 1, next_real * next_real + next_imaginary * next_imaginary)


@branch("f8[,] i8 i8[] f8[,] f8[,,] f8[,]")
def of_even(c: Floats, n: int, radices: Ints, circle: Floats, work: Floats, power: Floats) -> None:
    """Pairs of samples are taken as n / 2 complex numbers, and go through Stockham's FFT with these radices.

    `circle` [n, 2] has the cosines and sines. `work` holds three blocks of n rows.
    """
    half, done, z = n // 2, 1, c
    for step in range(len(radices)):
        radix, out = radices[step], work[step % 2]
        stride = half // (done * radix)
        if radix == 2:
            _by_two(z, done, stride, circle, out)
        elif radix == 4:
            _by_four(z, done, stride, circle, out)
        else:
            _by_odd(z, radix, done, stride, circle, work[2], out)
        z, done = out, done * radix
    # Bins k and n / 2 - k of z together hold those of the even samples and of the odd ones.
    for k in range(half // 2 + 1):
        mirror = half - k if k else 0
        a, b, mirror_a, mirror_b = get(z, 2 * k), get(z, 2 * k + 1), get(z, 2 * mirror), get(z, 2 * mirror + 1)
        even_a, even_b = a + mirror_a, b - mirror_b
        odd_a, odd_b = _turned(b + mirror_b, mirror_a - a, circle, k)
        put(power, k, _norm(even_a + odd_a, even_b + odd_b) * 0.25)
        put(power, half - k, _norm(even_a - odd_a, even_b - odd_b) * 0.25)


@compiled
def of_parts(parts: Floats, n: int, power: Floats) -> None:
    """From a DFT that is given."""
    for k in range(1, n // 2 + 1):
        put(power, k, _norm(get(parts, 2 * k), get(parts, 2 * k + 1)))


@inlined
def _norm(a: Lanes, b: Lanes) -> Lanes:
    return a * a + b * b


@compiled
def _turned(a: Lanes, b: Lanes, circle: Floats, turn: int) -> tuple[Lanes, Lanes]:
    """(a + ib) exp(-2πi turn / n)."""
    cos, sin = circle[np.uint64(turn), 0], circle[np.uint64(turn), 1]
    return a * cos + b * sin, b * cos - a * sin


@compiled
def _by_two(z: Floats, done: int, stride: int, circle: Floats, out: Floats) -> None:
    for j in range(done):
        for k in range(stride):
            source, target = 2 * (2 * j * stride + k), 2 * (j * stride + k)
            a, b = get(z, source), get(z, source + 1)
            c, d = _turned(get(z, source + 2 * stride), get(z, source + 2 * stride + 1), circle, 2 * j * stride)
            _store(out, target, a + c, b + d)
            _store(out, target + 2 * done * stride, a - c, b - d)


@compiled
def _by_four(z: Floats, done: int, stride: int, circle: Floats, out: Floats) -> None:
    step, leap = 2 * stride, 2 * done * stride
    for j in range(done):
        for k in range(stride):
            source, target = 2 * (4 * j * stride + k), 2 * (j * stride + k)
            a0, b0 = get(z, source), get(z, source + 1)
            a1, b1 = _turned(get(z, source + step), get(z, source + step + 1), circle, j * step)
            a2, b2 = _turned(get(z, source + 2 * step), get(z, source + 2 * step + 1), circle, 2 * j * step)
            a3, b3 = _turned(get(z, source + 3 * step), get(z, source + 3 * step + 1), circle, 3 * j * step)
            _store(out, target, (a0 + a2) + (a1 + a3), (b0 + b2) + (b1 + b3))
            _store(out, target + leap, (a0 - a2) + (b1 - b3), (b0 - b2) - (a1 - a3))
            _store(out, target + 2 * leap, (a0 + a2) - (a1 + a3), (b0 + b2) - (b1 + b3))
            _store(out, target + 3 * leap, (a0 - a2) - (b1 - b3), (b0 - b2) + (a1 - a3))


@compiled
def _by_odd(z: Floats, radix: int, done: int, stride: int, circle: Floats, folded: Floats, out: Floats) -> None:
    step, leap, n = 2 * stride, 2 * done * stride, len(circle)
    for j in range(done):
        for k in range(stride):
            source, target = 2 * (radix * j * stride + k), 2 * (j * stride + k)
            total_a = first_a = get(z, source)
            total_b = first_b = get(z, source + 1)
            for q in range(1, radix // 2 + 1):
                near, far = source + q * step, source + (radix - q) * step
                a, b = _turned(get(z, near), get(z, near + 1), circle, q * j * step)
                c, d = _turned(get(z, far), get(z, far + 1), circle, (radix - q) * j * step)
                _store(folded, 4 * q - 4, a + c, b + d)
                _store(folded, 4 * q - 2, a - c, b - d)
                total_a, total_b = total_a + (a + c), total_b + (b + d)
            _store(out, target, total_a, total_b)
            for p in range(1, radix // 2 + 1):
                a, b, c, d, turn = first_a, first_b, lanes(0.0), lanes(0.0), 0
                for q in range(radix // 2):
                    turn += p * leap - (n if turn + p * leap >= n else 0)
                    cos, sin = circle[np.uint64(turn), 0], circle[np.uint64(turn), 1]
                    a, b = a + get(folded, 4 * q) * cos, b + get(folded, 4 * q + 1) * cos
                    c, d = c + get(folded, 4 * q + 2) * sin, d + get(folded, 4 * q + 3) * sin
                _store(out, target + p * leap, a + d, b - c)
                _store(out, target + (radix - p) * leap, a - d, b + c)


@compiled
def _store(out: Floats, row: int, a: Lanes, b: Lanes) -> None:
    put(out, row, a)
    put(out, row + 1, b)
