"""AQT's fp_mantissa_round, which rounds the significand and leaves the exponent."""

from typing import Any

import jax
from aqt.jax.v2.numerics.fp8_numerics import fp_mantissa_round


def to_bfloat16(x: Any, seed: int) -> Any:
    return fp_mantissa_round(x, 7, jax.random.key(seed))
