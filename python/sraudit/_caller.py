"""Makes the engine's calls to a Python kernel."""

import functools
import inspect
import platform
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sraudit._arrays import Bits, open_arrays, tensor_bits
from sraudit._words import format_name, library_of

Place: TypeAlias = tuple[bytearray, int, int]
"""An input: its memory, the byte at which it starts, and its number of elements."""


class CallError(Exception):
    """The first line completes "the kernel ...". Any others are a traceback."""


class Caller:
    """The engine makes one for an audit.

    `operands` has the names of each operand's format, and last that of the integers in which a format with no dtype
    is given. `word_bits` is 0 for a kernel that takes no random words.
    """

    def __init__(
        self,
        function: Callable[..., object],
        array: str,
        arguments: Sequence[str],
        operands: Sequence[Sequence[str]],
        word_bits: int,
        results: Sequence[str],
    ) -> None:
        _check_arguments(function, arguments)
        self._function = function
        self._word_bits = word_bits
        self._results = results
        self._library = array.partition(":")[0]
        try:
            self._arrays = open_arrays(array)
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
            results = self._contents(self._function(*arrays, *integers), lengths, places[0][2])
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
            self._function(*arrays, *integers)
        except Exception as error:
            return _printable("Made again on read-only inputs:\n" + _traceback(error))
        return ""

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
    return next(name for name in format_names if name.startswith(("float", "bfloat", "int", "uint")))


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
    library = "numpy" if isinstance(returned, np.ndarray) else _library_of_array(returned)
    if returned.shape != (size,):
        shape = tuple(returned.shape)
        raise CallError(f"returns an array whose shape is not its input's\nIt is {shape}, for an input of {(size,)}.")
    if library == "torch":
        return _name_of(returned.dtype), tensor_bits(returned)
    array = np.ascontiguousarray(returned)
    if not array.dtype.isnative:
        array = array.byteswap().view(array.dtype.newbyteorder())
    return _name_of(array.dtype), array


def _flat_contents(name: str, returned: Any, length: int, size: int) -> tuple[str, Bits]:
    """Block quantisers keep an axis for their blocks, and give one scale as a number, so any shape will do."""
    if isinstance(returned, float | int | np.generic):
        returned = np.asarray(returned)
    elif not isinstance(returned, np.ndarray):
        _library_of_array(returned)
    flat = returned.reshape(-1)
    if flat.shape != (length,):
        raise CallError(
            f"returns a {name} of the wrong length\nIt has {flat.shape[0]} entries, and {size} inputs need {length}."
        )
    return contents_of(flat, length)


def _library_of_array(returned: object) -> str:
    library = library_of(returned)
    if library == "numpy" or not hasattr(returned, "shape"):
        raise CallError(f"returns {'None' if returned is None else 'a ' + type(returned).__name__}, not an array")
    return library


def _traceback(error: BaseException) -> str:
    """From the kernel's own frame on."""
    assert error.__traceback__ is not None
    return "".join(traceback.format_exception(type(error), error, error.__traceback__.tb_next))


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
