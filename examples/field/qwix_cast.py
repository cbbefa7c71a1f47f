"""Qwix's convert_to, with each of its kinds of noise."""

from functools import partial

import jax
from qwix._src.core.numerics import convert_to
from qwix._src.core.stochastic_rounding import low_bit_uniform_noise, uniform_noise


def to_int8(x: jax.Array, key: jax.Array) -> jax.Array:
    return convert_to(x, "int8", partial(uniform_noise, key))


def to_int8_low_bit(x: jax.Array, key: jax.Array) -> jax.Array:
    return convert_to(x, "int8", partial(low_bit_uniform_noise, key))
