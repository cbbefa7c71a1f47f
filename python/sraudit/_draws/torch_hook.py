"""PyTorch's samplers, as the operators that every way of calling them ends in."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from sraudit._compiling import noticing_compiled_code
from sraudit._draws.sampler import Sampler, float_sampler, integer_sampler
from sraudit._draws.tap import Tap

_UNIFORM = {"rand", "rand_like", "uniform_"}
_INTEGER = {"randint", "randint_like", "random_"}


class TorchHook:
    @contextlib.contextmanager
    def on(self, tap: Tap) -> Iterator[None]:
        with noticing_compiled_code(tap.object), _Mode(tap):
            yield


class _Mode(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, tap: Tap) -> None:
        super().__init__()
        self._tap = tap

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = _seeded_name(operator)
        if name is None:
            return operator(*args, **kwargs)
        given = dict(zip((one.name for one in operator._schema.arguments), args, strict=False)) | kwargs
        sampler = _sampler(name, given)
        if sampler is None:
            self._tap.object(f"it calls {_public(name)}, which is no plain uniform sampler")
            return operator(*args, **kwargs)
        shape = given["size"] if "size" in given else given["self"].shape
        draws = self._tap.take(sampler, math.prod(shape))
        if draws is not None:
            return _holding(torch.from_numpy(draws).view(shape), name, given)
        drawn = operator(*args, **kwargs)
        self._tap.note(sampler, drawn.detach().to("cpu", getattr(torch, sampler.dtype)).numpy())
        return drawn


@functools.cache
def _seeded_name(operator: Any) -> str | None:
    return operator.overloadpacket.__name__ if torch.Tag.nondeterministic_seeded in operator.tags else None


def _public(name: str) -> str:
    return f"torch.Tensor.{name}" if name.endswith("_") else f"torch.{name}"


def _dtype(name: str, given: dict[str, Any]) -> Any:
    if given.get("dtype") is not None:
        return given["dtype"]
    return given["self"].dtype if "self" in given else torch.int64 if name in _INTEGER else torch.get_default_dtype()


def _sampler(name: str, given: dict[str, Any]) -> Sampler | None:
    dtype = _dtype(name, given)
    if name not in _UNIFORM | _INTEGER or "out" in given or dtype.is_complex:
        return None
    dtype_name = str(dtype).removeprefix("torch.")
    low, high = given.get("low", given.get("from", 0)), given.get("high", given.get("to"))
    if name in _INTEGER:
        if high is None and (dtype.is_floating_point or dtype == torch.bool):
            return None
        return integer_sampler(_public(name), dtype_name, low, torch.iinfo(dtype).max + 1 if high is None else high)
    device = given.get("device") or (given["self"].device if "self" in given else torch.device("cpu"))
    is_curand = device.type == "cuda" and dtype == torch.float32
    bits = 32 if is_curand else 1 - round(math.log2(torch.finfo(dtype).eps))
    return float_sampler(_public(name), dtype_name, low, 1 if high is None else high, bits, is_curand)


def _holding(draws: Any, name: str, given: dict[str, Any]) -> Any:
    """The tensor that the operator would return, with these draws in it."""
    if "self" not in given:
        return draws.to(given.get("device") or "cpu", _dtype(name, given))
    if name.endswith("_"):
        return given["self"].copy_(draws)
    like = {key: given[key] for key in ("dtype", "device", "memory_format") if given.get(key) is not None}
    return torch.empty_like(given["self"], **like).copy_(draws)
