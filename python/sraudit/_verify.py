"""Judges results that are already in arrays."""

from typing import Any, Unpack

from sraudit import _core
from sraudit._keywords import speaks_keywords
from sraudit._options import words_of
from sraudit._result import Result
from sraudit._typed_options import Options
from sraudit._words import Format


@speaks_keywords
def verify(
    x: Any,
    y: Any,
    source: Format,
    to: Format,
    bits: Any = None,
    *,
    seeds: Any = None,
    offsets: Any = None,
    calls: Any = None,
    indices: Any = None,
    **options: Unpack[Options],
) -> Result:
    """Judges the results `y` of rounding the inputs `x`, which are arrays of one shape.

    `bits` holds each element's random word, and then `random="bits:N"` gives its width. `seeds` and `offsets` hold
    those of each element's call. Without any of them the draws are taken as hidden. `calls` and `indices` say which
    call each element was part of, and where, so that dependence can be judged; without them it is looked for along
    each axis of `x`. All of these are integer arrays of the
    shape of `x`. Raises ValueError if the arrays or the options do not fit.
    """
    import numpy as np

    from sraudit._contents import contents_of
    from sraudit._errors import CallError

    usual = "hidden" if seeds is None else "seed:64" if offsets is None else "seed:64+offset"
    if (bits is not None) != options.setdefault("random", usual).lower().startswith("bits:"):
        raise ValueError('give both the words and their width, as in bits=words, random="bits:16", or neither')
    further = {"bits": bits, "seeds": seeds, "offsets": offsets, "calls": calls, "indices": indices}
    arrays = {"x": x, "y": y} | {name: array for name, array in further.items() if array is not None}
    contents = {}
    for name, array in arrays.items():
        try:
            if hasattr(array, "shape") and tuple(array.shape) != tuple(x.shape):
                raise ValueError(f"{name} has the shape {tuple(array.shape)}, and x has {tuple(x.shape)}")
            contents[name] = contents_of(array.reshape(-1), (int(np.prod(x.shape)),))
        except (AttributeError, CallError):
            raise ValueError(f"{name} is a {type(array).__name__}: give a NumPy, PyTorch or JAX array") from None
    (x_dtype, inputs), (y_dtype, results) = contents.pop("x"), contents.pop("y")
    numbers = {}
    for name, (dtype, integers) in contents.items():
        if not dtype.startswith(("int", "uint")):
            raise ValueError(f"{name} holds {dtype}: give integers")
        # A signed integer stands for its bits, as PyTorch has no wide unsigned ones.
        numbers[name] = integers.view(f"u{integers.itemsize}").astype(np.uint64).tobytes()
    arguments = ["audit", *words_of(source, to, options), "capture"]
    report = _core.verify(tuple(x.shape), x_dtype, inputs.tobytes(), y_dtype, results.tobytes(), numbers, arguments)
    return Result.from_json(report)
