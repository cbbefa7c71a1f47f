"""What the engine needs of an optimiser, whatever its framework."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sraudit._generators import seed_generators

Floats: TypeAlias = NDArray[np.float32]
Shapes: TypeAlias = Sequence[Sequence[int]]

WEIGHTS = "weights"


class Stored(NamedTuple):
    """A parameter's weights, or a tensor of its state that has as many elements."""

    parameter: int
    name: str
    dtype: str
    values: Floats


class Width(IntEnum):
    """How an optimiser is run. All but the first have binary32 parameters."""

    NARROW = 0
    AS_GIVEN = 1
    WIDE_STATE = 2
    """Its state is replaced by binary32 copies."""
    NO_NARROWING = 3
    """Casts to narrow formats do nothing either, nor does the bit trick that rounds to bfloat16."""
    DISGUISED = 4
    """Its tensors also claim to be narrow, for an optimiser that insists on it."""


class Run(Protocol):
    """One optimiser with its parameters. Values come as those of all parameters in a row."""

    name: str

    def step(self, gradients: Floats) -> None: ...

    def read(self) -> list[Stored]: ...

    def write(self, tensors: Iterable[tuple[int, str, Floats]]) -> None: ...

    def follow(self, other: Any) -> None:
        """Takes over the state that it shares with another run."""

    def save(self) -> bytes: ...

    def load(self, checkpoint: bytes, restores_generators: bool) -> None: ...


@dataclass(frozen=True)
class Recipe:
    """All that another process needs to make the optimiser."""

    make: Any
    library: str
    dtype: str
    device: str
    apply: Callable[..., Any] | None

    def start(self, shapes: Shapes, weights: Floats, seed: int, width: Width = Width.NARROW) -> Run:
        if self.library == "optax":
            from sraudit._training.optax_run import OptaxRun

            seed_generators(seed)
            return OptaxRun(self, shapes, weights, seed, width)
        from sraudit._training.torch_run import TorchRun

        seed_generators(seed, self.device)
        return TorchRun(self, shapes, weights, width)


def is_transformation(thing: object) -> bool:
    """Whether it is one of Optax's."""
    return hasattr(thing, "init") and hasattr(thing, "update")


def pieces(values: Floats, shapes: Shapes) -> list[Floats]:
    """Each parameter's part."""
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(values, ends[:-1]), shapes, strict=True)]


def short_names(paths: Sequence[Sequence[object]]) -> list[str]:
    """Paths into a state, without the numbers that tell none of them apart."""
    names = [".".join(str(key) for key in path if not isinstance(key, int)) for path in paths]
    return [
        name if name not in ("", WEIGHTS) and names.count(name) == 1 else ".".join(map(str, ["state", *path]))
        for name, path in zip(names, paths, strict=True)
    ]
