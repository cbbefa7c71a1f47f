"""Reads what a kernel returns."""

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sraudit._arrays import Bits, exported_bits, tensor_bits
from sraudit._errors import CallError, MisshapenResultError, printable
from sraudit._words import format_name, library_of

Contents: TypeAlias = tuple[str, Bits]
"""The name of an array's dtype, and its elements on the host."""

# A dtype works out its name anew each time, which takes longer than a short kernel.
_name_of = functools.cache(format_name)


def contents_of(returned: Any, shape: tuple[int, ...]) -> Contents:
    """The elements of an array of that shape, in row-major order and in one piece of memory."""
    dtype, elements = on_host(returned)
    if elements.shape != shape:
        raise MisshapenResultError(
            f"returns an array whose shape is not its input's\nIt is {elements.shape}, for an input of {shape}."
        )
    return dtype, elements.ravel()


def contents_of_each(
    returned: Any, names: Sequence[str], lengths: Sequence[int], shape: tuple[int, ...]
) -> list[Contents]:
    """Block quantisers keep an axis for their blocks, and give one scale as a number, so any shapes will do."""
    if len(names) == 1:
        returned = (returned,)
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        what = f"{len(returned)} results" if isinstance(returned, tuple | list) else "no tuple"
        raise MisshapenResultError(f"returns {what}, where it should return ({', '.join(names)})")
    contents = []
    for name, one, length in zip(names, returned, lengths, strict=True):
        dtype, elements = on_host(np.asarray(one) if isinstance(one, float | int) else one)
        if elements.size != length:
            raise MisshapenResultError(
                f"returns a {name} of the wrong length\n"
                f"It has {elements.size} entries, and {' x '.join(map(str, shape or [math.prod(shape)]))} inputs "
                f"need {length}."
            )
        contents.append((dtype, elements.ravel()))
    return contents


def on_host(returned: Any) -> Contents:
    """With the array's own shape. A dtype that NumPy may lack comes as integers of its size."""
    if not isinstance(returned, np.ndarray | np.generic):
        library = library_of(returned) if hasattr(returned, "shape") else None
        if library == "torch":
            return _name_of(returned.dtype), tensor_bits(returned)
        if library != "jax":
            return _exported(returned)
    array = np.asarray(returned)
    if not array.dtype.isnative:
        array = array.byteswap().view(array.dtype.newbyteorder())
    return _name_of(array.dtype), array


def _exported(returned: Any) -> Contents:
    if not hasattr(returned, "__dlpack__"):
        raise CallError(f"returns {'None' if returned is None else 'a ' + type(returned).__name__}, not an array")
    try:
        return exported_bits(returned)
    except (BufferError, TypeError, ValueError) as error:
        raise CallError(printable(f"returns a {type(returned).__name__} that DLPack cannot read\n{error}")) from None
