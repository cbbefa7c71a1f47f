"""What a function's parameters say: where each argument goes, how it gets its randomness, and whose arrays it takes."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

from sraudit._words import library_of

_NAMES = {
    "bits": ("bits",),
    "seed": ("seed",),
    "offset": ("offset",),
    "key": ("key", "rng_key", "prng_key", "rng"),
    "generator": ("generator", "rng", "gen"),
}
"""The parameters that stand for each kind of randomness."""

_LIBRARIES = {"jax": r"\b(jax|jaxlib|jnp)\.", "torch": r"\btorch\.", "numpy": r"\b(numpy|np)\."}
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Parameters:
    """Those of the function itself or, if it takes anything, of the one that it wraps."""

    def __init__(self, function: Callable[..., object]) -> None:
        if not callable(function):
            raise ValueError(f"{function!r} is no kernel: name a function")
        self._own = _signature(function, follow_wrapped=False)
        inner = function.forward if library_of(function) == "torch" and hasattr(function, "forward") else function
        takes_anything = self._own is None or all(one.kind in _VARIADIC for one in self._own.parameters.values())
        self._signature = (_signature(inner, follow_wrapped=True) if takes_anything else self._own) or Signature()
        bound = function.keywords if isinstance(function, functools.partial) else {}
        self._open = {
            name: one
            for name, one in self._signature.parameters.items()
            if one.kind not in _VARIADIC and name not in bound
        }

    def name_for(self, argument: str) -> str | None:
        """The parameter that is named for "bits", "seed", "offset", "key" or "generator"."""
        names = [name for name in _NAMES.get(argument, ()) if name in self._open]
        # With a number for its default, `bits` is a width.
        is_width = argument == "bits" and names and isinstance(self._open[names[0]].default, int)
        return names[0] if names and not is_width else None

    def required(self) -> list[str]:
        return [name for name, one in self._open.items() if one.default is Parameter.empty]

    def library(self) -> str | None:
        """The one that the annotation of x names, or else that of the randomness."""
        random = [name for name in map(self.name_for, _NAMES) if name]
        operands = [name for name in self._open if name not in random]
        for one in map(self._open.__getitem__, [*operands[:1], *random]):
            # An annotation of jaxtyping's holds the array's type.
            text = repr(getattr(one.annotation, "array_type", one.annotation))
            for library, pattern in _LIBRARIES.items():
                if re.search(pattern, text):
                    return library
        return None

    def takes_float(self, arguments: Sequence[str]) -> list[bool]:
        """For each argument, whether its parameter is annotated `float`."""
        names: list[str | None] = [*(self._named(arguments) or self._positional())]
        names += [None] * len(arguments)
        return [
            name is not None and self._open[name].annotation in (float, "float") for name in names[: len(arguments)]
        ]

    def order(self, arguments: Sequence[str]) -> tuple[Sequence[int], dict[str, int]]:
        """The places in `arguments` of what to pass by position and by keyword. Raises ValueError if they do not fit.

        Randomness goes to the parameter that is named for it, wherever that stands, and otherwise follows the operands.
        """
        if names := self._named(arguments):
            bound = self._signature.bind_partial()
            bound.arguments.update({name: names.index(name) for name in self._open if name in names})
            return bound.args, bound.kwargs
        try:
            if self._own is not None:
                self._own.bind(*arguments)
        except TypeError as error:
            raise ValueError(
                f"with these options the kernel is called as f({', '.join(arguments)}), but it takes {self._own}: "
                f"{error}"
            ) from None
        return range(len(arguments)), {}

    def _positional(self) -> list[str]:
        return [name for name, one in self._open.items() if one.kind != Parameter.KEYWORD_ONLY]

    def _named(self, arguments: Sequence[str]) -> list[str]:
        """Each argument's parameter. Empty unless one is found by its name, and the rest then fit."""
        found = [self.name_for(argument) for argument in arguments]
        others = [name for name in self._positional() if name not in found]
        if not any(found) or len(others) < found.count(None):
            return []
        names = [name or others.pop(0) for name in found]
        return names if set(self.required()) <= set(names) else []


def _signature(function: Any, follow_wrapped: bool) -> Signature | None:
    try:
        signature = inspect.signature(function, follow_wrapped=follow_wrapped)
    except (TypeError, ValueError):
        return None
    if not any(isinstance(one.annotation, str) for one in signature.parameters.values()):
        return signature
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped, eval_str=True)
    except Exception:
        # An annotation names what is imported only for a type checker.
        return signature
