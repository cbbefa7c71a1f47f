"""Seeds that keep all their bits when JAX compiles a kernel. It would read an int as a signed integer, and overflow."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from sraudit._words import library_of


class Seed(int):
    """An int that becomes JAX's widest unsigned integer as it enters a compiled function."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        # NumPy gives only a plain int the type of the array beside it.
        return getattr(ufunc, method)(*(int(one) if isinstance(one, Seed) else one for one in operands), **keywords)


def seed_type(function: Callable[..., object], library: str, seed_bits: int, has_offset: bool) -> type[int]:
    """What a kernel's seeds are given as. Raises ValueError if they or the offsets could not reach it whole."""
    while isinstance(function, functools.partial):
        function = function.func
    is_compiled = library_of(function) == "jax"
    if not seed_bits or not (is_compiled or library == "jax"):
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
