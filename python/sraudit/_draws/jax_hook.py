"""JAX's samplers, as the functions of jax.random."""

import contextlib
import functools
import inspect
import math
from collections.abc import Iterator
from typing import Any

import jax
import jax.extend.core
import numpy as np

from sraudit._draws.sampler import Sampler, float_sampler, integer_sampler
from sraudit._draws.swaps import Swaps
from sraudit._draws.tap import Tap

_DEFAULT_DTYPES = {"bits": np.uint64, "randint": np.int64, "uniform": np.float64}
_DRAW_NOTHING = {"clone", "fold_in", "key", "key_data", "key_dtype", "key_impl", "PRNGKey", "split", "wrap_key_data"}

_trace_state = getattr(jax.extend.core, "get_opaque_trace_state", None) or jax.core.get_opaque_trace_state


class JaxHook:
    """With `unjitted`, jitted functions run as they were written, so their draws show and their caches stay clean."""

    def __init__(self, function: object, unjitted: bool) -> None:
        self._unjitted = unjitted
        self._tap = Tap()
        self._tap.thread = None
        patches = {
            name: functools.partial(self._answer, name, one, inspect.signature(one))
            for name, one in vars(jax.random).items()
            if inspect.isfunction(one) and not name.startswith("_") and name not in _DRAW_NOTHING
        }
        self._swaps = Swaps(function, jax.random, patches, lambda _: None)

    @contextlib.contextmanager
    def on(self, tap: Tap) -> Iterator[None]:
        self._tap = tap
        with self._swaps.made(), jax.disable_jit() if self._unjitted else contextlib.nullcontext():
            self._trace = _trace_state()
            yield

    def _answer(self, name: str, sample: Any, signature: inspect.Signature, /, *args: Any, **kwargs: Any) -> Any:
        tap = self._tap
        if not tap.is_open():
            return sample(*args, **kwargs)
        # A trace would keep supplied draws as its constants, or give the same ones to each row of a vmap.
        if _trace_state() != self._trace:
            tap.object("it draws inside a JAX transformation")
            return sample(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = bound.arguments
        if name not in _DEFAULT_DTYPES or np.ndim(given.get("minval", 0)) or np.ndim(given.get("maxval", 0)):
            tap.object(f"it calls jax.random.{name}, which is no plain uniform sampler")
            return sample(*args, **kwargs)
        dtype = jax.dtypes.canonicalize_dtype(_DEFAULT_DTYPES[name] if given["dtype"] is None else given["dtype"])
        sampler = _sampler(name, dtype, given)
        shape = tuple(given["shape"]) if np.iterable(given["shape"]) else (given["shape"],)
        draws = tap.take(sampler, math.prod(shape))
        if draws is None:
            drawn = sample(*args, **kwargs)
            tap.note(sampler, np.asarray(drawn))
            return drawn
        draws = draws.reshape(shape).astype(dtype)
        return jax.device_put(draws) if isinstance(draws, np.ndarray) else draws


def _sampler(name: str, dtype: Any, given: dict[str, Any]) -> Sampler:
    public = f"jax.random.{name}"
    if name == "uniform":
        return float_sampler(public, dtype.name, given["minval"], given["maxval"], jax.numpy.finfo(dtype).nmant)
    return integer_sampler(public, dtype.name, given.get("minval", 0), given.get("maxval", 256**dtype.itemsize))
