"""Puts stand-ins where a kernel looks for its samplers, for the length of a call."""

import contextlib
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from sraudit._draws.reach import slots_holding


class Swaps:
    """`patches` are the stand-ins for a module's attributes. `stand_in` gives one for any other object, or None."""

    def __init__(
        self, function: object, module: ModuleType, patches: dict[str, Any], stand_in: Callable[[Any], Any]
    ) -> None:
        self._namespace = vars(module)
        self._patches = patches
        # What `from module import name` has bound elsewhere.
        self._imported = {id(self._namespace[name]): patch for name, patch in patches.items()}
        self._for_others = stand_in
        self._slots = slots_holding(function, lambda value: self._stand_in(value) is not None)

    def _stand_in(self, value: Any) -> Any:
        return self._imported[id(value)] if id(value) in self._imported else self._for_others(value)

    @contextlib.contextmanager
    def made(self) -> Iterator[None]:
        originals = {name: self._namespace[name] for name in self._patches}
        swapped = []
        try:
            for slot in self._slots:
                original = slot.get()
                if (stand_in := self._stand_in(original)) is not None:
                    swapped.append((slot, original, stand_in))
                    slot.set(stand_in)
            self._namespace.update(self._patches)
            yield
        finally:
            self._namespace.update(originals)
            for slot, original, stand_in in swapped:
                # The kernel may have put a new generator there.
                if (value := slot.get()) is stand_in:
                    slot.set(original)
                elif hasattr(type(value), "stands_for"):
                    slot.set(type(value).stands_for(value))
