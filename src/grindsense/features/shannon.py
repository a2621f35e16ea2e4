"""Shannon's entropy, for a block of windows."""

import math

from grindsense.core.arrays import Floats
from grindsense.parallel.compiling import compiled, inlined
from grindsense.parallel.simd import Lanes, exponent, get, lanes, mantissa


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
        m = mantissa(x)
        s = (m - 1.0) / (m + 1.0)
        whole -= x * exponent(x)
    return whole * math.log(2.0) + (rest - x * s * _artanh_over(s * s)) * 2.0
