"""AQT's fp_mantissa_round, which rounds the significand and leaves the exponent."""

from functools import partial

from aqt.jax.v2.numerics.fp8_numerics import fp_mantissa_round

to_bfloat16 = partial(fp_mantissa_round, mantissa_bits=7)
