"""A random function of arrays with its reference, as the engine sees it."""

import numbers
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sraudit import _loading
from sraudit._arrays import open_arrays
from sraudit._errors import CallError, InputError, summary_of
from sraudit._parameters import Parameters
from sraudit._seeds import seed_carrier
from sraudit._words import library_of

Estimate = tuple[str, tuple[int, ...], NDArray[np.float64], str]
"""A result's name, shape, values and dtype."""

_KINDS = ("seed", "generator", "key")


def _dtype_of(array: Any) -> str:
    return str(getattr(array, "dtype", type(array).__name__)).removeprefix("torch.")


def _holds_floats(thing: Any) -> bool:
    return hasattr(thing, "shape") and "float" in _dtype_of(thing)


def _is_narrow(dtype: str) -> bool:
    return "float" in dtype and dtype not in ("float32", "float64", "float128")


def _doubles(array: Any) -> NDArray[np.float64]:
    if library_of(array) == "torch":
        array = array.detach().double().cpu().numpy()
    return np.ascontiguousarray(array, np.float64).reshape(-1)


def _estimates(result: Any, name: str = "y") -> Iterator[Estimate]:
    is_sequence = isinstance(result, tuple | list) and not all(isinstance(one, numbers.Real) for one in result)
    if is_sequence or isinstance(result, Mapping):
        for key, part in sorted(result.items()) if isinstance(result, Mapping) else enumerate(result):
            yield from _estimates(part, f"{name}.{key}")
        return
    array = result if hasattr(result, "dtype") else np.asarray(result)
    dtype = _dtype_of(array)
    if not any(kind in dtype for kind in ("float", "int", "bool")):
        raise CallError(f"returns {type(result).__name__} of {dtype}: return arrays of real numbers")
    yield name, tuple(array.shape), _doubles(array), dtype


def _copy(thing: Any, factor: float, widens: bool) -> Any:
    """A function may write to its inputs, so each call has its own."""
    widens = widens and _holds_floats(thing) and _is_narrow(_dtype_of(thing))
    if library_of(thing) == "torch" and hasattr(thing, "requires_grad"):
        own = thing.detach().clone() if factor == 1 else (thing.detach().double() * factor).to(thing.dtype)
        return (own.float() if widens else own).requires_grad_(thing.requires_grad)
    if factor != 1:
        scaled = (np.asarray(thing, np.float64) * factor).astype(thing.dtype)
        thing = sys.modules["jax"].numpy.asarray(scaled) if library_of(thing) == "jax" else scaled
    if widens:
        return thing.astype(np.float32)
    return thing.copy(order="K") if isinstance(thing, np.ndarray) else thing


def _described(name: str, thing: Any) -> tuple[str, str, int, float]:
    """Its name, its dtype, its elements, and its largest magnitude if it can be scaled."""
    size = int(np.prod(thing.shape)) if hasattr(thing, "shape") else 1
    largest = float(np.abs(_doubles(thing)).max(initial=0)) if _holds_floats(thing) else 0.0
    return name, _dtype_of(thing), size, largest


class Estimator:
    def __init__(
        self,
        function: Callable[..., object],
        reference: Callable[..., object],
        inputs: Sequence[Any],
        random: str | None,
    ) -> None:
        if not callable(function) or not callable(reference):
            raise InputError("give the function and its reference, such as lambda x: x, and then the inputs")
        self._function, self._reference, self._inputs = function, reference, inputs
        parameters = Parameters(function)
        first = next((one for one in inputs if library_of(one) != "numpy"), None)
        library = library_of(first) if first is not None else parameters.library() or "numpy"
        self.device = str(getattr(first, "device", "cpu")) if library == "torch" else "cpu"
        self.random = random or self._randomness(parameters, library)
        if self.random not in (*_KINDS, "hidden"):
            raise InputError(f"--random takes seed, key, generator or hidden, not '{random}'")
        own = [] if self.random == "hidden" else [self.random]
        self._order = parameters.order([*(f"x{place + 1}" for place in range(len(inputs))), *own])
        arrays = open_arrays(f"torch:{self.device}" if library == "torch" else library)
        self._carrier = seed_carrier(function, arrays, library, own, 31)
        names = [name for name in parameters.required() if name != parameters.name_for(self.random)]
        names += [f"input {place + 1}" for place in range(len(names), len(inputs))]
        self.inputs = list(map(_described, names, inputs))
        self.provenance = {"backend": "Python", "arrays": f"{library} on {self.device}", **_loading.versions()}

    def _randomness(self, parameters: Parameters, library: str) -> str:
        required = parameters.required()
        spare = len(required) > len(self._inputs)
        # A parameter that an input fills is no seed, whatever it is called.
        for kind in sorted(
            _KINDS, key=lambda one: (parameters.name_for(one) not in required, one == "generator" and library == "jax")
        ):
            name = parameters.name_for(kind)
            if name and (spare or name not in required):
                return kind
        if spare and library != "jax":
            raise InputError(
                f"the function needs '{required[len(self._inputs)]}': give another input or, if that is its "
                "randomness, add --random seed, --random key or --random generator"
            )
        return "key" if spare else "hidden"

    def _scaled(self, place: int, factor: float, widens: bool = False) -> list[Any]:
        return [_copy(one, factor if k == place else 1, widens) for k, one in enumerate(self._inputs)]

    @staticmethod
    def _call(function: Callable[..., object], *arguments: Any, **keywords: Any) -> list[Estimate]:
        try:
            return list(_estimates(function(*arguments, **keywords)))
        except CallError:
            raise
        except Exception as error:
            raise CallError(f"raises {summary_of(error)}") from error

    def draw(self, place: int, factor: float, seed: int) -> list[Estimate]:
        arguments = [*self._scaled(place, factor), *([] if self.random == "hidden" else [self._carrier(seed)])]
        positions, keywords = self._order
        named = {name: arguments[k] for name, k in keywords.items()}
        return self._call(lambda: self._function(*(arguments[k] for k in positions), **named))

    def reference(self, place: int, factor: float) -> list[Estimate]:
        """In binary32 where it can be, as a narrow one's own rounding would hide a bias of that size."""
        results = self._call(self._reference, *self._scaled(place, factor))
        if not any(_is_narrow(dtype) for *_, dtype in results):
            return results
        try:
            wider = self._call(self._reference, *self._scaled(place, factor, widens=True))
        except CallError:
            return results
        return wider if [one[:2] for one in wider] == [one[:2] for one in results] else results
