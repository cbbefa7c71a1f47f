"""Python's numbers and dtypes as the words of a command line, which the engine alone interprets."""

import functools
import math
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

Number: TypeAlias = int | float | Fraction | Decimal | str
"""A number, taken exactly. Text is as on the command line: "1/3", "0x1.5p2", "2^-16"."""

Format: TypeAlias = object
"""A format's name, or a dtype of NumPy, ml_dtypes, PyTorch, JAX, Triton or any library that names its own."""


def library_of(thing: object) -> str:
    """The library that an array or a dtype is from: "torch", "jax" or, for anything else, "numpy"."""
    own: type = type(thing)
    return _library_of_type(own)


@functools.lru_cache
def _library_of_type(own: type) -> str:
    packages = {str(kind.__module__).partition(".")[0] for kind in own.__mro__}
    return "torch" if "torch" in packages else "jax" if packages & {"jax", "jaxlib"} else "numpy"


def format_name(format: Format) -> str:
    if isinstance(format, str):
        return format
    if library_of(format) == "torch":
        return str(format).removeprefix("torch.")
    import numpy as np

    name = np.dtype(format).name if isinstance(format, type) else getattr(format, "name", None)
    if not isinstance(name, str):
        raise TypeError(f"{format!r} is neither a format's name nor a dtype")
    return name


def number_text(number: object) -> str:
    if isinstance(number, str | int | Fraction | Decimal) or not hasattr(number, "__float__"):
        return str(number)
    if hasattr(number, "__index__"):
        return str(number)
    # A float, or a scalar of NumPy or ml_dtypes. Its shortest decimal is not always its value.
    value = float(number)
    if value != number and hasattr(number, "as_integer_ratio") and not math.isnan(value):
        return str(Fraction(*number.as_integer_ratio()))
    return repr(value) if not math.isfinite(value) or Fraction(repr(value)) == value else value.hex()
