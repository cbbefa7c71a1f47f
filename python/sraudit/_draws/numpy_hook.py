"""NumPy's samplers: the functions of numpy.random, and the methods of the generators that a kernel holds or makes."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from sraudit._draws.sampler import Sampler, float_sampler, integer_sampler
from sraudit._draws.swaps import Swaps
from sraudit._draws.tap import Tap

_DRAW_NOTHING = {"seed", "spawn", "get_state", "set_state", "bit_generator"}
_KINDS = (Generator, RandomState)
_METHOD: Any = type(np.random.rand)


class NumpyHook:
    def __init__(self, function: object) -> None:
        self._tap = Tap()
        self._tap.thread = None
        default_rng = np.random.default_rng
        patches = {name: method for name, one in vars(np.random).items() if (method := self._method_like(one))}
        for name in ("ranf", "sample"):
            patches[name] = patches["random_sample"]
        patches["default_rng"] = lambda *args, **kwargs: self.stand_in(default_rng(*args, **kwargs), keep=True)
        patches |= {kind.__name__: self._maker(kind) for kind in _KINDS}
        self._swaps = Swaps(function, np.random, patches, self.stand_in)

    @contextlib.contextmanager
    def on(self, tap: Tap) -> Iterator[None]:
        self._tap = tap
        with self._swaps.made():
            yield

    def stand_in(self, value: Any, keep: bool = False) -> Any:
        """For a generator or one of its methods. For anything else it is None, or with `keep` the value itself."""
        if type(value) in _KINDS:
            return _proxy_of(value, self._answer)
        return self._method_like(value) or (value if keep else None)

    def _method_like(self, value: Any) -> Any:
        is_method = type(value) is _METHOD and type(value.__self__) in _KINDS
        return functools.partial(self._answer, value) if is_method and value.__name__ not in _DRAW_NOTHING else None

    def _maker(self, kind: Any) -> type:
        """A class that `isinstance` takes for the generator's, and whose instances are proxies."""
        behaviour = {
            "__call__": lambda _, *args, **kwargs: self.stand_in(kind(*args, **kwargs)),
            "__instancecheck__": lambda _, instance: isinstance(instance, kind),
        }
        maker: type = type("Maker", (type,), behaviour)(kind.__name__, (), {})
        return maker

    def _answer(self, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        tap = self._tap
        if not tap.is_open():
            return method(*args, **kwargs)
        is_legacy = type(method.__self__) is RandomState
        name = f"numpy.random.{'' if is_legacy else 'Generator.'}{method.__name__}"
        read = _READERS.get(method.__name__)
        sampler, size, dtype = read(name, *args, **kwargs) if read else (None, None, None)
        if sampler is None:
            tap.object(f"it calls {name}" + (" with a range for each element" if read else ", which is not uniform"))
            return method(*args, **kwargs)
        shape = () if size is None else tuple(size) if np.iterable(size) else (size,)
        draws = tap.take(sampler, math.prod(shape))
        if draws is None:
            drawn = method(*args, **kwargs)
            tap.note(sampler, np.asarray(drawn))
            return drawn
        draws = draws.astype(dtype, copy=False).reshape(shape)
        # The single draws of these are Python's own numbers.
        return draws if size is not None else draws.item() if is_legacy or sampler.fraction_bits else draws[()]


_Reading = tuple[Sampler | None, Any, Any]
"""A call's sampler, and the `size` and `dtype` that it asks for."""


def _random(name: str, size: Any = None, dtype: Any = np.float64, out: Any = None) -> _Reading:
    sampler = float_sampler(name, np.dtype(dtype).name, 0, 1, np.finfo(dtype).nmant + 1)
    return sampler if out is None else None, size, dtype


def _uniform(name: str, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> _Reading:
    return None if np.ndim(low) or np.ndim(high) else float_sampler(name, "float64", low, high, 53), size, np.float64


def _integers(
    name: str, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
) -> _Reading:
    low, high = (0, low) if high is None else (low, high)
    if np.ndim(low) or np.ndim(high):
        return None, size, dtype
    return integer_sampler(name, np.dtype(dtype).name, low, int(high) + endpoint), size, dtype


_READERS: dict[str, Callable[..., _Reading]] = {
    "random": _random,
    "random_sample": _random,
    "rand": lambda name, *shape: _random(name, shape or None),
    "uniform": _uniform,
    "integers": _integers,
    "randint": _integers,
}


class _Proxy:
    """Everything goes to the real generator, and draws go there by way of `answer`."""

    parts: tuple[Any, Callable[..., Any]]

    def __getattribute__(self, name: str) -> Any:
        real, answer = object.__getattribute__(self, "parts")
        found = getattr(real, name)
        return found if name.startswith("_") or name in _DRAW_NOTHING else functools.partial(answer, found)

    def stands_for(self) -> Any:
        return object.__getattribute__(self, "parts")[0]


_PROXIES: dict[type, Any] = {kind: type(kind.__name__, (_Proxy, kind), {}) for kind in _KINDS}


def _proxy_of(real: Any, answer: Callable[..., Any]) -> Any:
    # Compiled code that takes it for a generator finds the real one's bits.
    proxy = _PROXIES[type(real)](real._bit_generator)
    proxy.parts = (real, answer)
    return proxy
