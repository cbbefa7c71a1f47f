"""Makes the engine's calls to a Python kernel."""

import functools
import inspect
import platform
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sraudit._arrays import Bits, exported_bits, open_arrays, tensor_bits
from sraudit._seeds import seed_type
from sraudit._words import format_name, library_of

Place: TypeAlias = tuple[bytearray, int, int]
"""An input: its memory, the byte at which it starts, and its number of elements."""


class CallError(Exception):
    """The first line completes "the kernel ...". Any others are a traceback."""


class Caller:
    """The engine makes one for an audit.

    `operands` has the names of each operand's format, and last that of the integers in which a format with no dtype
    is given. `word_bits` and `seed_bits` are 0 for a kernel that takes no random words, or no seed.
    """

    def __init__(
        self,
        function: Callable[..., object],
        array: str,
        arguments: Sequence[str],
        operands: Sequence[Sequence[str]],
        word_bits: int,
        seed_bits: int,
        has_offset: bool,
        results: Sequence[str],
    ) -> None:
        _check_arguments(function, arguments)
        self._function = function
        self._word_bits = word_bits
        self._results = results
        self._library = array.partition(":")[0]
        try:
            self._arrays = open_arrays(array)
            self._seed = seed_type(function, self._library, seed_bits, has_offset)
            self._dtypes = [
                self._arrays.dtype(_dtype_name(names)) or self._arrays.dtype(names[-1]) for names in operands
            ]
            self._code_types = [np.dtype(f"u{dtype.itemsize}") for dtype in self._dtypes]
            self._code_types += [np.dtype(np.uint64 if word_bits > 32 else np.uint32)] * (word_bits > 0)
            # A device that is missing is no fault of the kernel's, and one that is slow to start is no hang.
            self._inputs(self._codes([(bytearray(8), 0, 1)] * len(self._code_types)))
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(f"cannot make arrays for --array {array}: {error}") from error

    def provenance(self) -> dict[str, str]:
        """Python, the arrays, and the version of each array library that is loaded."""
        loaded = [name for name in ("numpy", "ml_dtypes", "torch", "triton", "jax", "jaxlib") if name in sys.modules]
        return {
            "python": platform.python_version(),
            "arrays": f"{self._library} on {self._arrays.device()}",
            **{name: str(getattr(sys.modules[name], "__version__", "unknown")) for name in loaded},
        }

    def call(self, places: Sequence[Place], integers: Sequence[int], lengths: Sequence[int]) -> list[tuple[str, Bits]]:
        """Returns the name of each result's dtype, and its elements in one piece of memory."""
        codes = self._codes(places)
        arrays = self._inputs(codes)
        try:
            # On a device, the kernel's errors show only when its results are read.
            results = self._contents(self._run(arrays, integers), lengths, places[0][2])
            if self._arrays.may_copy:
                for array, origin in zip(arrays, codes, strict=True):
                    self._arrays.write_back(array, origin)
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            summary = f"{type(error).__name__}: {error}".partition("\n")[0].removesuffix(": ")
            raise CallError(_printable(f"raises {summary}\n{_traceback(error)}")) from None
        return results

    def trace_write(self, places: Sequence[Place], integers: Sequence[int], lengths: Sequence[int]) -> str:
        """Makes a call that wrote to its inputs again, on read-only ones. Returns the traceback, if that raises."""
        arrays = map(self._arrays.locked, self._inputs(self._codes(places)))
        try:
            self._run(arrays, integers)
        except Exception as error:
            return _printable("Made again on read-only inputs:\n" + _traceback(error))
        return ""

    def _run(self, arrays: Iterable[Any], integers: Sequence[int]) -> object:
        return self._function(*arrays, *map(self._seed, integers[:1]), *integers[1:])

    def _codes(self, places: Sequence[Place]) -> list[Bits]:
        return [
            np.frombuffer(memory, kind, length, start)
            for (memory, start, length), kind in zip(places, self._code_types, strict=True)
        ]

    def _inputs(self, codes: Sequence[Bits]) -> list[Any]:
        arrays = list(map(self._arrays.inputs, codes, self._dtypes))
        if self._word_bits:
            arrays.append(self._arrays.words(codes[-1], self._word_bits))
        return arrays

    def _contents(self, returned: Any, lengths: Sequence[int], size: int) -> list[tuple[str, Bits]]:
        if len(lengths) == 1 and lengths[0] == size:
            return [contents_of(returned, size)]
        if len(lengths) == 1:
            returned = (returned,)
        if not isinstance(returned, tuple | list) or len(returned) != len(lengths):
            what = f"{len(returned)} results" if isinstance(returned, tuple | list) else "no tuple"
            raise CallError(f"returns {what}, where it should return ({', '.join(self._results)})")
        return [_flat_contents(*result, size) for result in zip(self._results, returned, lengths, strict=True)]


def _dtype_name(format_names: Sequence[str]) -> str:
    if format_names[0] == "tf32":
        return "float32"
    return next(name for name in format_names if re.fullmatch(r"(b?float|u?int)\d+(_e\d+m\d+[a-z0-9]*)?", name))


def _check_arguments(function: Callable[..., object], names: Sequence[str]) -> None:
    if not callable(function):
        raise ValueError(f"{function!r} is no kernel: name a function")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return
    try:
        signature.bind(*names)
    except TypeError as error:
        raise ValueError(
            f"with these options the kernel is called as f({', '.join(names)}), but it takes {signature}: {error}"
        ) from None


# A dtype works out its name anew each time, which takes longer than a short kernel.
_name_of = functools.cache(format_name)


def contents_of(returned: Any, size: int) -> tuple[str, Bits]:
    """The name of an array's dtype, and its elements in one piece of host memory."""
    dtype, elements = _on_host(returned)
    if elements.shape != (size,):
        raise CallError(
            f"returns an array whose shape is not its input's\nIt is {elements.shape}, for an input of {(size,)}."
        )
    return dtype, np.ascontiguousarray(elements)


def _flat_contents(name: str, returned: Any, length: int, size: int) -> tuple[str, Bits]:
    """Block quantisers keep an axis for their blocks, and give one scale as a number, so any shape will do."""
    dtype, elements = _on_host(np.asarray(returned) if isinstance(returned, float | int | np.generic) else returned)
    if elements.size != length:
        raise CallError(
            f"returns a {name} of the wrong length\nIt has {elements.size} entries, and {size} inputs need {length}."
        )
    return dtype, elements.ravel()


def _on_host(returned: Any) -> tuple[str, Bits]:
    """The name of an array's dtype, and a NumPy array with its shape and its bits."""
    if not isinstance(returned, np.ndarray):
        library = library_of(returned) if hasattr(returned, "shape") else None
        if library == "torch":
            return _name_of(returned.dtype), tensor_bits(returned)
        if library != "jax":
            return _exported(returned)
    array = np.asarray(returned)
    if not array.dtype.isnative:
        array = array.byteswap().view(array.dtype.newbyteorder())
    return _name_of(array.dtype), array


def _exported(returned: Any) -> tuple[str, Bits]:
    if not hasattr(returned, "__dlpack__"):
        raise CallError(f"returns {'None' if returned is None else 'a ' + type(returned).__name__}, not an array")
    try:
        return exported_bits(returned)
    except (BufferError, TypeError, ValueError) as error:
        raise CallError(_printable(f"returns a {type(returned).__name__} that DLPack cannot read\n{error}")) from None


def _traceback(error: BaseException) -> str:
    """From the kernel's own frame on."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
