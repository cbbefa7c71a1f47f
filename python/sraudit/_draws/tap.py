"""What a library's hook reports a call's draws to."""

import threading
from typing import Any, NoReturn

from numpy.typing import NDArray

from sraudit._draws.sampler import Sampler
from sraudit._errors import CallError


class Tap:
    """This one lets the real samplers draw, and keeps what they gave."""

    def __init__(self) -> None:
        self.drawn: list[tuple[Sampler, NDArray[Any]]] = []
        self.objection = ""
        """Why the draws cannot be supplied, as in "it calls torch.randn"."""
        self.thread: int | None = threading.get_ident()
        """The one that calls the kernel, for as long as it does."""

    def is_open(self) -> bool:
        """The user's other threads, and any proxy that the kernel kept, go on drawing for real."""
        return self.thread == threading.get_ident()

    def take(self, sampler: Sampler, count: int) -> Any:
        """That many draws in a flat array, or None if the sampler is to make them."""
        return None

    def note(self, sampler: Sampler, draws: NDArray[Any]) -> None:
        self.drawn.append((sampler, draws.astype(sampler.dtype).ravel()))

    def object(self, objection: str) -> None:
        self.objection = self.objection or objection


class SupplyingTap(Tap):
    """Hands out one call's draws in turn."""

    def __init__(self, sampler: Sampler, draws: Any) -> None:
        super().__init__()
        self._sampler = sampler
        self._draws = draws
        self._used = 0

    def take(self, sampler: Sampler, count: int) -> Any:
        if sampler != self._sampler:
            self.object("it calls its sampler with other parameters")
        first, self._used = self._used, self._used + count
        if self._used > len(self._draws):
            self.object("it draws more than once for each element")
        return self._draws if count == len(self._draws) else self._draws[first : self._used]

    def object(self, objection: str) -> NoReturn:
        super().object(objection)
        raise CallError(f"draws otherwise than it did when it was watched: {self.objection}")

    def finish(self) -> None:
        """Raises CallError unless the call went as it should, even if the kernel caught the first one."""
        if self.objection or self._used != len(self._draws):
            self.object("it draws less than once for each element")
