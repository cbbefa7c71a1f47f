"""A torch.optim.Optimizer as a Run."""

import contextlib
import io
import random
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from sraudit._errors import InputError
from sraudit._training.run import WEIGHTS, Floats, Recipe, Shapes, Stored, Width, short_names
from sraudit._training.widening import Widening

Path = tuple[Any, ...]


def _leaves(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Each value in nested dicts and lists, with its path and its container."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, dict | list | tuple):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value, node


def _is_coded(tensor: Any) -> bool:
    """As an 8-bit state is, whose dtype is that of the values that it stands for."""
    return hasattr(tensor, "__tensor_flatten__")


def _floats(tensor: Any) -> Any:
    plain = tensor.dequantize() if _is_coded(tensor) else tensor.detach()
    return plain.to(torch.float32, copy=True)


class TorchRun:
    def __init__(self, recipe: Recipe, shapes: Shapes, weights: Floats, width: Width) -> None:
        self._device = torch.device(recipe.device)
        self._shapes = [tuple(shape) for shape in shapes]
        self._sizes = [int(np.prod(shape)) for shape in shapes]
        self._narrow = getattr(torch, recipe.dtype)
        self._dtype = self._narrow if width == Width.NARROW else torch.float32
        self._width = width
        self._steps = 0
        self._parameters = [torch.nn.Parameter(one) for one in self._tensors(weights)]
        self._optimizer: Any = None
        with self._widened():
            self._optimizer = recipe.make(list(self._parameters))
        if not hasattr(self._optimizer, "step"):
            raise InputError(f"make(params) should return an optimiser, and returns {type(self._optimizer).__name__}")
        self.name = type(self._optimizer).__name__
        # A schedule-free optimiser refuses to step otherwise.
        if hasattr(self._optimizer, "train"):
            with self._widened():
                self._optimizer.train()

    def _tensors(self, values: Floats) -> list[Any]:
        parts = torch.tensor(values).to(self._device, self._narrow).split(self._sizes)
        return [part.view(shape).to(self._dtype, copy=True) for part, shape in zip(parts, self._shapes, strict=True)]

    def _state(self, parameter: Any) -> Any:
        return getattr(self._optimizer, "state", {}).get(parameter, {})

    def _stored(self) -> dict[tuple[int, str], Any]:
        stored: dict[tuple[int, str], Any] = {}
        for place, parameter in enumerate(self._parameters):
            own = {
                path: value
                for path, value, _ in _leaves(self._state(parameter))
                if isinstance(value, torch.Tensor) and value.numel() == self._sizes[place]
            }
            names = [WEIGHTS, *short_names(list(own))]
            stored |= {(place, name): one for name, one in zip(names, [parameter, *own.values()], strict=True)}
        return stored

    @contextlib.contextmanager
    def _widened(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            # Only the optimiser under audit needs to run as it ships.
            if self._width != Width.NARROW:
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            if self._width >= Width.NO_NARROWING:
                kept = [*self._stored().values(), *(one.grad for one in self._parameters)]
                stack.enter_context(Widening(kept, self._narrow if self._width == Width.DISGUISED else None))
            yield

    def _widen_state(self) -> None:
        for parameter in self._parameters:
            for path, value, holder in _leaves(self._state(parameter)):
                is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
                if is_float and (_is_coded(value) or value.element_size() < 4) and not isinstance(holder, tuple):
                    holder[path[-1]] = _floats(value)

    def step(self, gradients: Floats) -> None:
        for parameter, gradient in zip(self._parameters, self._tensors(gradients), strict=True):
            parameter.grad = gradient
        with self._widened():
            self._optimizer.step()
        self._steps += 1
        if self._width >= Width.WIDE_STATE and self._steps <= 2:
            self._widen_state()

    def read(self) -> list[Stored]:
        return [
            Stored(
                place,
                name,
                type(tensor).__name__ if _is_coded(tensor) else str(tensor.dtype).removeprefix("torch."),
                _floats(tensor).cpu().numpy().ravel(),
            )
            for (place, name), tensor in self._stored().items()
        ]

    def write(self, tensors: Iterable[tuple[int, str, Floats]]) -> None:
        stored = self._stored()
        with torch.no_grad():
            for place, name, values in tensors:
                if (tensor := stored.get((place, name))) is not None:
                    tensor.copy_(torch.tensor(values).view(tensor.shape).to(tensor.device))

    def _everything(self) -> Any:
        # Some keep their step in their groups, or an estimate of the learning rate.
        groups = getattr(self._optimizer, "param_groups", [])
        return [self._parameters, [self._state(one) for one in self._parameters], groups]

    def follow(self, other: "TorchRun") -> None:
        theirs = {path: value for path, value, _ in _leaves(other._everything()) if "params" not in path}
        with torch.no_grad():
            for path, own, holder in _leaves(self._everything()):
                value: Any = theirs.get(path)
                if isinstance(own, torch.Tensor) and isinstance(value, torch.Tensor) and own.shape == value.shape:
                    own.copy_(_floats(value) if _is_coded(value) else value)
                elif type(own) in (int, float) and type(value) is type(own) and not isinstance(holder, tuple):
                    holder[path[-1]] = value

    def _generator_modules(self) -> list[Any]:
        return [torch] if self._device.type == "cpu" else [torch, torch.get_device_module(self._device)]

    def save(self) -> bytes:
        generators = [module.get_rng_state() for module in self._generator_modules()]
        file = io.BytesIO()
        weights = [one.detach() for one in self._parameters]
        torch.save((weights, self._optimizer.state_dict(), generators, np.random.get_state(), random.getstate()), file)
        return file.getvalue()

    def load(self, checkpoint: bytes, restores_generators: bool) -> None:
        weights, state, generators, of_numpy, of_python = torch.load(io.BytesIO(checkpoint), weights_only=False)
        for parameter, values in zip(self._parameters, weights, strict=True):
            parameter.detach().copy_(values)
        self._optimizer.load_state_dict(state)
        if restores_generators:
            for module, generator in zip(self._generator_modules(), generators, strict=True):
                module.set_rng_state(generator)
            np.random.set_state(of_numpy)
            random.setstate(of_python)
