"""An Optax transformation as a Run."""

import functools
import importlib
import pickle
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np

from sraudit._errors import InputError
from sraudit._parameters import Parameters
from sraudit._training.run import WEIGHTS, Floats, Recipe, Shapes, Stored, Width, is_transformation, pieces, short_names


@functools.lru_cache(maxsize=4)
def _compiled(update: Callable[..., Any], apply: Callable[..., Any] | None, narrow: str) -> Any:
    add = apply or importlib.import_module("optax").apply_updates
    takes_key = len(Parameters(add).required()) > 2
    info = jax.numpy.finfo(narrow)

    def step(weights: Any, state: Any, gradients: Any, key: Any, count: Any) -> Any:
        # XLA would drop a cast to the narrow dtype and back.
        rounded = jax.tree.map(
            lambda one, like: jax.lax.reduce_precision(one, info.nexp, info.nmant).astype(like.dtype),
            gradients,
            weights,
        )
        updates, state = update(rounded, state, weights)
        return add(weights, updates, *([jax.random.fold_in(key, count)] if takes_key else [])), state

    return jax.jit(step)


def _is_key(leaf: Any) -> bool:
    return bool(jax.dtypes.issubdtype(getattr(leaf, "dtype", bool), jax.dtypes.prng_key))


def _name_of(key: Any) -> Any:
    return next(getattr(key, field) for field in ("name", "key", "idx") if hasattr(key, field))


class OptaxRun:
    name = "Optax"

    def __init__(self, recipe: Recipe, shapes: Shapes, weights: Floats, seed: int, width: Width) -> None:
        if width > Width.WIDE_STATE:
            raise InputError("JAX's compiled code cannot be widened")
        self._shapes = shapes
        self._names = [f"parameter{place}" for place in range(len(shapes))]
        self._device = jax.devices(recipe.device)[0]
        dtype = recipe.dtype if width == Width.NARROW else "float32"
        parameters = jax.device_put(self._tree(weights.astype(recipe.dtype).astype(dtype)), self._device)
        made = recipe.make
        if not is_transformation(made):
            made = made(parameters) if Parameters(made).required() else made()
        if not is_transformation(made):
            raise InputError(f"make(params) should return an optimiser, and returns {type(made).__name__}")
        self._all = parameters, made.init(parameters)
        # In binary32 there is nothing for the user's rounding to do.
        self._step = _compiled(made.update, recipe.apply if width == Width.NARROW else None, recipe.dtype)
        self._key = jax.random.key(seed)
        self._steps = 0

    def _tree(self, values: Floats) -> dict[str, Floats]:
        return dict(zip(self._names, pieces(values, self._shapes), strict=True))

    def _stored(self) -> dict[tuple[int, str], int]:
        """The place of each among the leaves."""
        leaves = jax.tree.leaves_with_path(self._all)
        paths = [list(map(_name_of, path)) for path, _ in leaves]
        stored: dict[tuple[int, str], int] = {}
        for place, name in enumerate(self._names):
            size = np.prod(self._shapes[place])
            own = [k for k, path in enumerate(paths) if name in path and np.size(leaves[k][1]) == size]
            names = [WEIGHTS, *short_names([[key for key in paths[k][1:] if key != name] for k in own[1:]])]
            stored |= {(place, one): k for one, k in zip(names, own, strict=True)}
        return stored

    def _replace(self, new: dict[int, Any]) -> None:
        leaves, structure = jax.tree.flatten(self._all)
        for k, value in new.items():
            shaped = np.array(value, dtype=leaves[k].dtype).reshape(leaves[k].shape)
            leaves[k] = jax.device_put(shaped, self._device)
        self._all = jax.tree.unflatten(structure, leaves)

    def step(self, gradients: Floats) -> None:
        self._all = self._step(*self._all, self._tree(gradients.copy()), self._key, self._steps)
        self._steps += 1

    def read(self) -> list[Stored]:
        leaves = jax.tree.leaves(self._all)
        return [
            Stored(place, name, leaves[k].dtype.name, np.array(leaves[k], np.float32).ravel())
            for (place, name), k in self._stored().items()
        ]

    def write(self, tensors: Iterable[tuple[int, str, Floats]]) -> None:
        stored = self._stored()
        self._replace({stored[place, name]: values for place, name, values in tensors if (place, name) in stored})

    def follow(self, other: "OptaxRun") -> None:
        theirs = dict(jax.tree.leaves_with_path(other._all))
        self._replace(
            {
                k: theirs[path]
                for k, (path, leaf) in enumerate(jax.tree.leaves_with_path(self._all))
                if path in theirs and isinstance(leaf, jax.Array) and not _is_key(leaf)
            }
        )

    def save(self) -> bytes:
        return pickle.dumps((jax.tree.leaves(self._all), self._steps))

    def load(self, checkpoint: bytes, restores_generators: bool) -> None:
        leaves, self._steps = pickle.loads(checkpoint)
        self._all = jax.tree.unflatten(jax.tree.structure(self._all), leaves)
