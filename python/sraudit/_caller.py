"""Makes the engine's calls to a Python kernel."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sraudit._arrays import Bits, open_arrays
from sraudit._compiling import Compilations, eagerly
from sraudit._contents import Contents, contents_of, contents_of_each
from sraudit._errors import CallError, InputError, WouldCompileError, summary_of, traceback_of
from sraudit._loading import versions
from sraudit._parameters import Parameters
from sraudit._seeds import is_jitted, seed_carrier

Layout: TypeAlias = tuple[tuple[int, ...], tuple[int, ...] | None, int]
"""A tensor's extents and, unless it is contiguous, its strides and its first element's place, both in elements."""

Place: TypeAlias = tuple[bytearray, int, int, Layout | None]
"""An input: its memory, the byte at which that starts, its room in elements, and its layout unless it is flat."""

Frame: TypeAlias = tuple[Sequence[Place], Sequence[int], tuple[int, ...], Sequence[int], int]
"""A call: its inputs, its seed and offset, its shape, each result's length, and a bit for each scalar operand."""

Answer: TypeAlias = tuple[list[Contents], bool]
"""The results, and whether they were read from x because the kernel returned None."""

Runner: TypeAlias = Callable[[list[Any]], object]
"""Calls the kernel on its arguments."""


class Caller:
    """The engine makes one for an audit.

    `operands` has the names of each operand's format, and last that of the integers in which a format with no dtype
    is given. `random_bits` is the width of the words or of the seed. An empty `array` goes by the parameters.
    """

    def __init__(
        self,
        function: Callable[..., object],
        array: str,
        arguments: Sequence[str],
        operands: Sequence[Sequence[str]],
        random_bits: int,
        results: Sequence[str],
        is_packed: bool,
        has_fixed_shape: bool,
    ) -> None:
        parameters = Parameters(function)
        self._positions, self._keywords = parameters.order(arguments)
        self._takes_float = parameters.takes_float(arguments)
        self.function = function
        self.results = results
        self._is_plain = len(results) == 1 and not is_packed
        self._word_bits = random_bits if "bits" in arguments else 0
        self._compilations = Compilations(function, has_fixed_shape)
        array = array or parameters.library() or ("jax" if "key" in arguments else "numpy")
        self._library = array.partition(":")[0]
        self.takes_strides = self._library != "jax"
        self.compiles_each_shape = self._library == "jax" or is_jitted(function) or "key" in arguments
        try:
            self.arrays = open_arrays(array)
            self._seed = seed_carrier(function, self.arrays, self._library, arguments, random_bits)
            self.dtypes = [self.arrays.dtype(_dtype_name(names)) or self.arrays.dtype(names[-1]) for names in operands]
            self._code_types = [np.dtype(f"u{dtype.itemsize}") for dtype in self.dtypes]
            self._code_types += [word_type(self._word_bits)] * (self._word_bits > 0)
            # A device that is missing is no fault of the kernel's, and one that is slow to start is no hang.
            self._inputs([(bytearray(8), 0, 1, None)] * len(self._code_types), 0)
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(f"cannot make arrays for --array {array}: {error}") from error
        self.integer_count = len(arguments) - len(self._code_types)

    def provenance(self) -> dict[str, str]:
        return {**versions(), "arrays": f"{self._library} on {self.arrays.device()}"}

    def call(self, frame: Frame, run: Runner | None = None) -> Answer:
        """Raises one of the errors that the engine knows."""
        places, integers, shape, lengths, scalars = frame
        inputs, wholes = self._inputs(places, scalars)
        try:
            arguments = self.arguments(inputs, integers)
            if run is None:
                returned = self._compilations.run((shape, places[0][3]), lambda: self.invoke(arguments))
            else:
                returned = run(arguments)
            # On a device, the kernel's errors show only when its results are read.
            if self._is_plain:
                results = [contents_of(inputs[0] if returned is None else returned, shape)]
            else:
                results = contents_of_each(returned, self.results, lengths, shape)
            if self.arrays.may_copy:
                for whole, origin in wholes:
                    self.arrays.write_back(whole, origin)
        except (CallError, InputError, WouldCompileError):
            raise
        except (Exception, SystemExit) as error:
            raise CallError(f"raises {summary_of(error)}\n{traceback_of(error)}") from None
        return results, returned is None

    def trace_write(self, frame: Frame) -> str:
        """Makes a call that wrote to its inputs again, on read-only ones. Returns the traceback, if that raises."""
        places, integers, _, _, scalars = frame
        inputs = [
            one if isinstance(one, float) else self.arrays.locked(one) for one in self._inputs(places, scalars)[0]
        ]
        try:
            with eagerly():
                self.invoke(self.arguments(inputs, integers))
        except Exception as error:
            return "Made again on read-only inputs:\n" + traceback_of(error)
        return ""

    def arguments(self, inputs: list[Any], integers: Sequence[int]) -> list[Any]:
        """The operands, then the words or else the seed, in its carrier, and the offset."""
        return [*inputs, self._seed(integers[0]), *integers[1:]] if integers else inputs

    def invoke(self, arguments: list[Any]) -> object:
        keywords = {name: arguments[place] for name, place in self._keywords.items()}
        return self.function(*[arguments[place] for place in self._positions], **keywords)

    def trial_inputs(self, values: Bits, scalars: Sequence[int] = (), lanes: int = 1) -> list[Any]:
        """x with about these values, further operands with the same in another order, and any words."""
        inputs = [
            self.arrays.converted(np.full(1, 1.3) if place in scalars else np.roll(values, place), dtype)
            for place, dtype in enumerate(self.dtypes)
        ]
        for place in scalars:
            if place < len(inputs) and self._takes_float[place]:
                inputs[place] = float(inputs[place].item())
        if self._word_bits:
            shape = (*values.shape[:-1], values.shape[-1] // lanes)
            words = np.random.default_rng(0).integers(2**self._word_bits, size=shape, dtype=self._code_types[-1])
            inputs.append(self.arrays.words(words, self._word_bits))
        return inputs

    def _inputs(self, places: Sequence[Place], scalars: int) -> tuple[list[Any], list[tuple[Any, Bits]]]:
        """What the kernel gets; and the array of each input's whole memory, with the bits that it was made from."""
        inputs, wholes = [], []
        for place, ((memory, start, room, layout), kind) in enumerate(zip(places, self._code_types, strict=True)):
            is_scalar = scalars >> place & 1
            # An empty call has no entry to take a scalar from.
            codes = np.zeros(1, kind) if is_scalar and not room else np.frombuffer(memory, kind, room, start)
            extents, strides, first = layout or (None, None, 0)
            if extents is not None and strides is None:
                codes = codes.reshape(extents)
            if place < len(self.dtypes):
                array = self.arrays.inputs(codes, self.dtypes[place])
            else:
                array = self.arrays.words(codes, self._word_bits)
            wholes.append((array, codes))
            if extents is not None and strides is not None:
                array = self.arrays.strided(array, extents, strides, first)
            inputs.append(float(array.item()) if is_scalar and self._takes_float[place] else array)
        return inputs, wholes


def word_type(bits: int) -> np.dtype[Any]:
    return np.dtype(np.uint64 if bits > 32 else np.uint32)


def _dtype_name(format_names: Sequence[str]) -> str:
    if format_names[0] == "tf32":
        return "float32"
    return next(name for name in format_names if re.fullmatch(r"(b?float|u?int)\d+(_e\d+m\d+[a-z0-9]*)?", name))
