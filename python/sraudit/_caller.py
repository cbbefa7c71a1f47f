"""Makes the engine's calls to a Python kernel."""

import functools
import inspect
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sraudit._arrays import Bits, open_arrays, tensor_bits
from sraudit._words import format_name, library_of


class CallError(Exception):
    """The first line completes "the kernel ...". Any others are a traceback."""


class Caller:
    """The engine makes one for an audit. `word_bits` is 0 for a kernel that takes no random words."""

    def __init__(
        self, function: Callable[..., object], array: str, source: Sequence[str], word_bits: int, has_seed: bool
    ) -> None:
        _check_arguments(function, ["x", *["bits"] * (word_bits > 0), *["seed"] * has_seed])
        self._function = function
        self._word_bits = word_bits
        self._word_type = np.dtype(np.uint64 if word_bits > 32 else np.uint32)
        self._has_seed = has_seed
        try:
            self._arrays = open_arrays(array)
            name = _dtype_name(source)
            self._dtype = name and self._arrays.dtype(name)
            if not self._dtype:
                raise ValueError(f"{array} has no dtype for {source[0]}: give --from the format of the kernel's array")
            self._code_type = np.dtype(f"u{self._dtype.itemsize}")
            # A device that is missing is no fault of the kernel's, and one that is slow to start is no hang.
            self._inputs(1, bytearray(8), 0, bytearray(8), 0)
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(f"cannot make arrays for --array {array}: {error}") from error

    def call(self, size: int, x: bytearray, x_at: int, words: bytearray, words_at: int, seed: int) -> tuple[str, Bits]:
        """Returns the name of the results' dtype, and the results in one piece of memory."""
        arrays = self._inputs(size, x, x_at, words, words_at)
        try:
            returned = self._function(*arrays, seed) if self._has_seed else self._function(*arrays)
            # On a device, the kernel's errors show only now.
            results = contents_of(returned, size)
            if self._arrays.may_copy:
                self._arrays.write_back(arrays[0], np.frombuffer(x, self._code_type, size, x_at))
                if self._word_bits:
                    self._arrays.write_back(arrays[1], np.frombuffer(words, self._word_type, size, words_at))
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            summary = f"{type(error).__name__}: {error}".partition("\n")[0].removesuffix(": ")
            raise CallError(_printable(f"raises {summary}\n{_traceback(error)}")) from None
        return results

    def trace_write(self, size: int, x: bytearray, x_at: int, words: bytearray, words_at: int, seed: int) -> str:
        """Makes a call that wrote to its inputs again, on read-only ones. Returns the traceback, if that raises."""
        arrays = map(self._arrays.locked, self._inputs(size, x, x_at, words, words_at))
        try:
            self._function(*arrays, *[seed] * self._has_seed)
        except Exception as error:
            return _printable("Made again on read-only inputs:\n" + _traceback(error))
        return ""

    def _inputs(self, size: int, x: bytearray, x_at: int, words: bytearray, words_at: int) -> tuple[Any, ...]:
        inputs = self._arrays.inputs(np.frombuffer(x, self._code_type, size, x_at), self._dtype)
        if not self._word_bits:
            return (inputs,)
        return inputs, self._arrays.words(np.frombuffer(words, self._word_type, size, words_at), self._word_bits)


def _dtype_name(format_names: Sequence[str]) -> str | None:
    if format_names[0] == "tf32":
        return "float32"
    return next((name for name in format_names if name.startswith(("float", "bfloat", "int", "uint"))), None)


def _check_arguments(function: Callable[..., object], names: list[str]) -> None:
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
            f"with this --random the kernel is called as f({', '.join(names)}), but it takes {signature}: {error}"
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
