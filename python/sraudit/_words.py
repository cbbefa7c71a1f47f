"""Python's numbers, dtypes and keywords as the words of a command line, which the engine alone interprets."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

Number: TypeAlias = int | float | Fraction | Decimal | str
"""A number, taken exactly. Text is as on the command line: "1/3", "0x1.5p2", "2^-16"."""

Format: TypeAlias = object
"""A format's name, or a NumPy, ml_dtypes, PyTorch or JAX dtype."""


def library_of(thing: object) -> str:
    """The library that an array or a dtype is from: "torch", "jax" or, for anything else, "numpy"."""
    packages = {kind.__module__.partition(".")[0] for kind in type(thing).__mro__}
    return "torch" if "torch" in packages else "jax" if packages & {"jax", "jaxlib"} else "numpy"


def format_name(format: Format) -> str:
    if isinstance(format, str):
        return format
    if library_of(format) == "torch":
        return str(format).removeprefix("torch.")
    import numpy as np

    if not isinstance(format, type | np.dtype):
        raise TypeError(f"{format!r} is neither a format's name nor a dtype")
    return np.dtype(format).name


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


def _value_text(value: object) -> str:
    is_dtype = isinstance(value, type) or any(kind.__name__ == "dtype" for kind in type(value).__mro__)
    return format_name(value) if is_dtype else number_text(value)


def option_words(options: Mapping[str, object]) -> list[str]:
    """mean_tolerance=x as --mean-tolerance=x. True is a bare flag; None and False are left out."""
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, list | tuple):
            words.append(f"{flag}={','.join(map(_value_text, value))}")
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={_value_text(value)}")
    return words


def _options_of(words: Sequence[str]) -> dict[str, str | bool]:
    options: dict[str, str | bool] = {}
    keyword = ""
    for word in words:
        if word.startswith("--"):
            flag, _, value = word.partition("=")
            keyword = flag[2:].replace("-", "_")
            options[keyword] = value or True
        else:
            options[keyword] = word
    return options


def _keywords(options: Mapping[str, str | bool]) -> str:
    return ", ".join(f"{keyword}={value!r}" for keyword, value in options.items())


def as_keywords(flags: str) -> str:
    """--expect fastest:3 as expect='fastest:3'. Text that is more than flags stays as it is."""
    is_flags = re.fullmatch(r"(--\S+( (?!--)\S+)? )+", flags + " ")
    return _keywords(_options_of(flags.split())) if is_flags else flags


def as_python_call(command: str) -> str:
    """A command `sraudit audit KERNEL --from F --to F ...` as the call that does the same to `kernel`."""
    options = _options_of(shlex.split(command)[3:])
    formats = f"{options.pop('from')!r}, {options.pop('to')!r}"
    return f"print(sraudit.audit(kernel, {formats}, {_keywords(options)}))"
