"""Judges results that are already in arrays."""

from typing import Any, Unpack

from sraudit import _core
from sraudit._audit import Options, words_of
from sraudit._result import Result
from sraudit._words import Format


def verify(x: Any, y: Any, source: Format, to: Format, bits: Any = None, **options: Unpack[Options]) -> Result:
    """Judges the results `y` of rounding the inputs `x`, which are arrays of one shape.

    `bits` holds each element's random word, and then `random="bits:N"` gives its width. Without it the draws are taken
    as hidden. Raises ValueError if the arrays or the options do not fit.
    """
    import numpy as np

    from sraudit._caller import CallError, contents_of

    if (bits is not None) != options.setdefault("random", "hidden").lower().startswith("bits:"):
        raise ValueError('give both the words and their width, as in bits=words, random="bits:16", or neither')
    arrays = {"x": x, "y": y} | ({} if bits is None else {"bits": bits})
    contents = {}
    for name, array in arrays.items():
        try:
            if hasattr(array, "shape") and tuple(array.shape) != tuple(x.shape):
                raise ValueError(f"{name} has the shape {tuple(array.shape)}, and x has {tuple(x.shape)}")
            contents[name] = contents_of(array.reshape(-1), int(np.prod(x.shape)))
        except (AttributeError, CallError):
            raise ValueError(f"{name} is a {type(array).__name__}: give a NumPy, PyTorch or JAX array") from None
    (x_dtype, inputs), (y_dtype, results) = contents["x"], contents["y"]
    words_dtype, words = contents.get("bits", ("uint64", np.empty(0, np.uint64)))
    if not words_dtype.startswith(("int", "uint")):
        raise ValueError(f"bits holds {words_dtype}: give integers")
    arguments = ["audit", *words_of(source, to, options), "capture"]
    # A signed word stands for its bits, as PyTorch has no wide unsigned integers.
    unsigned = words.view(f"u{words.itemsize}").astype(np.uint64)
    report = _core.verify(
        inputs.size, x_dtype, inputs.tobytes(), y_dtype, results.tobytes(), unsigned.tobytes(), arguments
    )
    return Result.from_json(report)
