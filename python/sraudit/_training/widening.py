"""Runs code that was written for narrow tensors in binary32."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_CASTS = {"to", "type", "type_as", "float", "bfloat16", "half"}
_INTEGER_DRAWS = {"randint", "randint_like", "random_"}
_MASKS = {"bitwise_and", "bitwise_and_", "__and__", "__iand__", "__rand__"}
_HIGH_BITS = {-(1 << 16), 0xFFFF0000, -(1 << 13), 0xFFFFE000}
"""What keeps the bits of bfloat16, and of binary16."""


def _wide(argument: Any) -> Any:
    is_narrow = isinstance(argument, torch.dtype) and argument.is_floating_point and argument.itemsize < 4
    return torch.float32 if is_narrow else argument


def _is_mask(argument: Any) -> bool:
    is_number = isinstance(argument, int) or (isinstance(argument, torch.Tensor) and argument.numel() == 1)
    return is_number and int(argument) in _HIGH_BITS


class Widening(TorchFunctionMode):  # type: ignore[misc]
    """`kept` are the tensors that would be narrow. They claim to have the dtype `disguise`, if there is one."""

    def __init__(self, kept: Iterable[Any], disguise: Any) -> None:
        super().__init__()
        self._kept = {one.data_ptr() for one in kept if one is not None}
        self._disguise = disguise

    def _is_kept(self, tensor: Any) -> bool:
        return isinstance(tensor, torch.Tensor) and tensor.is_floating_point() and tensor.data_ptr() in self._kept

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if name == "__get__":
            value = function(*args)
            is_disguised = self._disguise is not None and value is torch.float32 and self._is_kept(args[0])
            return self._disguise if is_disguised else value
        if name in _MASKS and len(args) == 2 and _is_mask(args[1]):
            return args[0]
        keywords = {key: _wide(value) for key, value in (kwargs or {}).items()}
        result = args[0] if name in ("bfloat16", "half") else function(*map(_wide, args), **keywords)
        if name in _INTEGER_DRAWS:
            return result.zero_()
        # From a narrow tensor this would have been a copy, which the code may go on to change.
        widens = name == "float" or any(one is torch.float32 for one in (*args, *(kwargs or {}).values()))
        return result.clone() if name in _CASTS and widens and self._is_kept(result) else result
