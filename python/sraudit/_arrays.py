"""Moves bits between NumPy's unsigned integers and each library's arrays. Only `converted` changes any."""

import importlib
import re
import sys
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sraudit import _core

Bits: TypeAlias = NDArray[Any]
Extents: TypeAlias = tuple[int, ...]

_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


class Arrays(Protocol):
    """A library's arrays on one device."""

    may_copy: bool
    """Whether a write to an array can miss the bits that it was made from."""

    def device(self) -> str:
        """Where they are, for a result's provenance."""

    def dtype(self, name: str) -> Any:
        """The library's dtype, or None if it has none of that name."""

    def inputs(self, codes: Bits, dtype: Any) -> Any:
        """The array with these codes."""

    def converted(self, values: Bits, dtype: Any) -> Any:
        """The array with about these values."""

    def strided(self, array: Any, extents: Extents, strides: Extents, first: int) -> Any:
        """A view of a flat array that starts at its element `first`. Strides count elements."""

    def generator(self, seed: int) -> Any:
        """The library's generator, from a seed."""

    def words(self, words: Bits, bits: int) -> Any:
        """The array of these random words, in the library's usual integers."""

    def locked(self, array: Any) -> Any:
        """The same values in an array that raises when written to."""

    def write_back(self, array: Any, origin: Bits) -> None:
        """Makes what a kernel wrote to an array show in the bits that it was made from."""


def require(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ValueError(f"{purpose} needs the package {module}: install it ({error})") from error


class NumpyArrays:
    may_copy = False

    def __init__(self, device: str = "") -> None:
        if device not in ("", "cpu"):
            raise ValueError(f"NumPy has no device '{device}': use --array torch:{device} or jax:{device}")

    def device(self) -> str:
        return "cpu"

    def dtype(self, name: str) -> Any:
        # What a kernel is given must not depend on what is installed.
        is_narrow = re.fullmatch(r"bfloat16|float[468]_\w+|u?int[24]", name)
        kind = getattr(require("ml_dtypes", f"an array of {name}") if is_narrow else np, name, None)
        return kind and np.dtype(kind)

    def inputs(self, codes: Bits, dtype: Any) -> Any:
        return codes.view(dtype)

    def converted(self, values: Bits, dtype: Any) -> Any:
        return values.astype(dtype)

    def strided(self, array: Any, extents: Extents, strides: Extents, first: int) -> Any:
        size = array.itemsize
        return np.ndarray(extents, array.dtype, array.view(np.uint8), first * size, [step * size for step in strides])

    def generator(self, seed: int) -> Any:
        return np.random.default_rng(seed)

    def words(self, words: Bits, bits: int) -> Any:
        return words

    def locked(self, array: Any) -> Any:
        array.flags.writeable = False
        return array

    def write_back(self, array: Any, origin: Bits) -> None:
        """They share their memory."""


class TorchArrays:
    may_copy = True

    def __init__(self, device: str) -> None:
        self._torch = require("torch", "--array torch")
        self._device = self._torch.device(device or "cpu")
        self._is_host = self._device.type == "cpu"

    def device(self) -> str:
        is_gpu = self._device.type == "cuda"
        return f"{self._device} ({self._torch.cuda.get_device_name(self._device)})" if is_gpu else str(self._device)

    def dtype(self, name: str) -> Any:
        return getattr(self._torch, name, None)

    def inputs(self, codes: Bits, dtype: Any) -> Any:
        host = self._torch.from_numpy(codes.view(_SIGNED[codes.itemsize]))
        return (host if self._is_host else host.to(self._device)).view(dtype)

    def converted(self, values: Bits, dtype: Any) -> Any:
        return self._torch.from_numpy(values.copy()).to(dtype).to(self._device)

    def strided(self, array: Any, extents: Extents, strides: Extents, first: int) -> Any:
        return array.as_strided(extents, strides, first)

    def generator(self, seed: int) -> Any:
        return self._torch.Generator(self._device).manual_seed(seed)

    def words(self, words: Bits, bits: int) -> Any:
        # PyTorch has almost no arithmetic on unsigned integers.
        if bits == 32:
            words = words.astype(np.uint64)
        return self.inputs(words, self.dtype(f"int{8 * words.itemsize}"))

    def locked(self, array: Any) -> Any:
        with self._torch.inference_mode():
            return array.clone()

    def write_back(self, array: Any, origin: Bits) -> None:
        if not self._is_host or array.element_size() != origin.itemsize:
            origin[...] = tensor_bits(array)


class JaxArrays:
    may_copy = False

    def __init__(self, device: str) -> None:
        self._jax = require("jax", "--array jax")
        platform, _, index = device.partition(":")
        self._device = self._jax.devices(platform or None)[int(index or 0)]

    def device(self) -> str:
        return f"{self._device.platform}:{self._device.id} ({self._device.device_kind})"

    def dtype(self, name: str) -> Any:
        return NumpyArrays().dtype(name)

    def inputs(self, codes: Bits, dtype: Any) -> Any:
        array = self._jax.device_put(codes.view(dtype), self._device)
        if array.dtype != dtype:
            raise ValueError(f"JAX would narrow {dtype} to {array.dtype}: set JAX_ENABLE_X64=1")
        return array

    def words(self, words: Bits, bits: int) -> Any:
        return self.inputs(words, words.dtype)

    def converted(self, values: Bits, dtype: Any) -> Any:
        return self.inputs(values.astype(dtype), dtype)

    def strided(self, array: Any, extents: Extents, strides: Extents, first: int) -> Any:
        raise ValueError("JAX's arrays have no strides")

    def generator(self, seed: int) -> Any:
        raise ValueError("JAX has keys in place of generators: use --random key")

    def locked(self, array: Any) -> Any:
        return array

    def write_back(self, array: Any, origin: Bits) -> None:
        """They are immutable."""


_LIBRARIES: dict[str, Callable[[str], Arrays]] = {"numpy": NumpyArrays, "torch": TorchArrays, "jax": JaxArrays}


def open_arrays(name: str) -> Arrays:
    """From a name such as numpy, torch:cuda:1 or jax:cpu."""
    library, _, device = name.partition(":")
    if library not in _LIBRARIES:
        raise ValueError(f"--array takes numpy, torch or jax, then perhaps a device as in torch:cuda, not '{name}'")
    return _LIBRARIES[library](device)


def exported_bits(exporter: Any) -> tuple[str, Bits]:
    """The name of a DLPack array's dtype, and its elements as integers of their own size, on the host."""
    host = (1, 0)
    if exporter.__dlpack_device__()[0] == host[0]:
        return _core.from_dlpack(exporter)
    return _core.from_dlpack(exporter.__dlpack__(max_version=(1, 1), dl_device=host))


def tensor_bits(tensor: Any) -> Bits:
    """A PyTorch tensor's elements as integers of their own size, on the host."""
    torch = sys.modules["torch"]
    integers = {1: torch.int8, 2: torch.int16, 4: torch.int32}.get(tensor.element_size(), torch.int64)
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    # Integers carry no gradient.
    bits: Bits = tensor.contiguous().view(integers).cpu().numpy()
    return bits
