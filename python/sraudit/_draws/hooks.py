"""Calls a kernel with a tap on its libraries' samplers."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any, Protocol

from sraudit._caller import Caller
from sraudit._draws.numpy_hook import NumpyHook
from sraudit._draws.tap import Tap


class Hook(Protocol):
    def on(self, tap: Tap) -> contextlib.AbstractContextManager[None]:
        """Inside it the library's samplers report to the tap. It leaves all as it was, however it ends."""


class Hooks:
    """Those of the named libraries that are loaded."""

    def __init__(self, caller: Caller, libraries: Sequence[str], unjitted: bool) -> None:
        self._caller = caller
        self._numpy = NumpyHook(caller.function) if "numpy" in libraries else None
        self._hooks: list[Hook] = [self._numpy] if self._numpy else []
        if "jax" in libraries and "jax" in sys.modules:
            from sraudit._draws.jax_hook import JaxHook

            self._hooks.append(JaxHook(caller.function, unjitted))
        if "torch" in libraries and "torch" in sys.modules:
            from sraudit._draws.torch_hook import TorchHook

            self._hooks.append(TorchHook())

    def invoke(self, tap: Tap, arguments: list[Any]) -> object:
        if self._numpy:
            arguments = [self._numpy.stand_in(one, keep=True) for one in arguments]
        try:
            with contextlib.ExitStack() as stack:
                for hook in self._hooks:
                    stack.enter_context(hook.on(tap))
                return self._caller.invoke(arguments)
        finally:
            tap.thread = None
