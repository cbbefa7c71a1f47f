"""A kernel as one that takes its draws as words."""

import sys
from typing import Any

import numpy as np

from sraudit._caller import Answer, Caller, Frame, word_type
from sraudit._draws.hooks import Hooks
from sraudit._draws.sampler import Sampler
from sraudit._draws.tap import SupplyingTap
from sraudit._seeds import is_jitted

_SEED_AND_OFFSET = (0x5EED, 0)
"""What a seeded kernel is given. Its results do not depend on them."""


class Supplier:
    """It takes a Caller's frames with the words as their last input, and without a seed."""

    def __init__(self, caller: Caller, sampler: Sampler, unjitted: bool) -> None:
        self.bits = sampler.bits
        self._caller = caller
        self._sampler = sampler
        self._hooks = Hooks(caller, [sampler.name.partition(".")[0]], unjitted)
        self._invoke = self._with_draws
        if unjitted and is_jitted(caller.function):
            # XLA then fuses it as it does the real one.
            self._invoke = sys.modules["jax"].jit(self._with_draws)

    def call(self, frame: Frame) -> Answer:
        memory, start, count, _ = frame[0][-1]
        draws = self._sampler.draws(np.frombuffer(memory, word_type(self.bits), count, start))
        return self._caller.call(self._own(frame), lambda arguments: self._invoke(arguments, draws))

    def trace_write(self, frame: Frame) -> str:
        return self._caller.trace_write(self._own(frame))

    def _own(self, frame: Frame) -> Frame:
        places, _, shape, lengths, scalars = frame
        return places[:-1], _SEED_AND_OFFSET[: self._caller.integer_count], shape, lengths, scalars

    def _with_draws(self, arguments: list[Any], draws: Any) -> object:
        tap = SupplyingTap(self._sampler, draws)
        returned = self._hooks.invoke(tap, arguments)
        tap.finish()
        return returned
