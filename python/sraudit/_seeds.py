"""What a seed reaches a kernel as: an int, a key or a generator."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sraudit._arrays import Arrays, require
from sraudit._words import library_of


class Seed(int):
    """An int that becomes JAX's widest unsigned integer as it enters compiled code, where a plain one overflows."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        # NumPy gives only a plain int the type of the array beside it.
        return getattr(ufunc, method)(*(int(one) if isinstance(one, Seed) else one for one in operands), **keywords)


def is_jitted(function: Callable[..., object]) -> bool:
    """Whether it is itself under jax.jit."""
    while isinstance(function, functools.partial):
        function = function.func
    return library_of(function) == "jax"


def seed_carrier(
    function: Callable[..., object], arrays: Arrays, library: str, arguments: Sequence[str], seed_bits: int
) -> Callable[[int], Any]:
    """What makes a kernel's argument of a seed. Raises ValueError if seeds or offsets could not reach it whole."""
    if "generator" in arguments:
        arrays.generator(0)
        return arrays.generator
    if "key" in arguments:
        key = require("jax", "--random key").random.key
        return lambda seed: key(np.uint32(seed))
    is_compiled, has_offset = is_jitted(function), "offset" in arguments
    if "seed" not in arguments or not (is_compiled or library == "jax"):
        return int
    _register()
    widest = 8 * _widest_unsigned().itemsize
    if is_compiled and widest < 64 and (seed_bits > widest or has_offset):
        raise ValueError(
            f"JAX would narrow {'an offset' if has_offset else 'a seed'} of 64 bits to 32: set JAX_ENABLE_X64=1, or "
            "split it in a function that is not compiled"
        )
    return Seed if seed_bits == widest else int


def _widest_unsigned() -> Any:
    return importlib.import_module("jax").dtypes.canonicalize_dtype(np.uint64)


@functools.cache
def _register() -> None:
    importlib.import_module("jax").tree_util.register_pytree_node(
        Seed, lambda seed: ([_widest_unsigned().type(int(seed))], None), lambda _, leaves: leaves[0]
    )
