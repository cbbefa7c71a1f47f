"""Watches a few of a kernel's calls, and decides whether its draws can be supplied."""

import math
import random
from typing import Any, NamedTuple

import numpy as np

from sraudit._caller import Answer, Caller, Frame
from sraudit._compiling import noticing_compiled_code
from sraudit._contents import Contents
from sraudit._draws.hooks import Hooks
from sraudit._draws.sampler import Sampler
from sraudit._draws.supplier import Supplier
from sraudit._draws.tap import Tap
from sraudit._errors import CallError, summary_of

_LIBRARIES = ("numpy", "torch", "jax")


class _Watched(NamedTuple):
    frame: Frame
    tap: Tap
    results: list[Contents]

    @property
    def size(self) -> int:
        return math.prod(self.frame[2])

    @property
    def draw_count(self) -> int:
        return sum(draws.size for _, draws in self.tap.drawn)


class Watcher:
    """It takes a Caller's frames."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._calls: list[_Watched] = []
        self._objection = ""
        self._unjitted = False

    def call(self, frame: Frame) -> Answer:
        """Makes the call as it is, which also does any set-up of the kernel's, and then again with a tap."""
        kept = _copied(frame)
        with noticing_compiled_code(self._object):
            results, is_x = self._caller.call(frame, self._caller.invoke)
        answer = _kept(results), is_x
        if not self._objection:
            try:
                self._watch(kept, answer[0])
            except CallError as error:
                self._object(f"with its samplers watched it {_first_line(error)}")
            except (AttributeError, ImportError) as error:
                self._object(f"this version of its library cannot be watched ({summary_of(error)})")
        return answer

    def trace_write(self, frame: Frame) -> str:
        return self._caller.trace_write(frame)

    def supply(self) -> tuple[Supplier | None, str]:
        """The supplied kernel and the name of its sampler, or None and why."""
        objection = self._objection or self._objection_to_draws()
        if objection:
            return None, objection
        sampler = self._calls[0].tap.drawn[0][0]
        supplier = Supplier(self._caller, sampler, self._unjitted)
        try:
            if all(_are_same(_replayed(supplier, sampler, call), call.results) for call in self._calls):
                return supplier, sampler.name
        except CallError as error:
            return None, f"with its draws supplied it {_first_line(error)}"
        return None, f"its results depend on more than its draws from {sampler.name}"

    def _object(self, objection: str) -> None:
        self._objection = self._objection or objection

    def _watch(self, frame: Frame, real_results: list[Contents]) -> None:
        state = random.getstate()
        call = self._tapped(frame)
        # Only a seed can show that a jitted function does the same when it is not jitted.
        has_seed = self._caller.integer_count > 0
        if not call.tap.drawn and has_seed and not self._unjitted and self._caller.compiles_each_shape:
            self._unjitted = True
            call = self._tapped(frame)
        self._object(call.tap.objection)
        if random.getstate() != state:
            self._object("it draws from Python's own generator")
        if has_seed and call.tap.drawn and not _are_same(call.results, real_results):
            self._object("its results change when its samplers are watched")
        if call.size:
            self._calls.append(call)

    def _tapped(self, frame: Frame) -> _Watched:
        tap, hooks = Tap(), Hooks(self._caller, _LIBRARIES, self._unjitted)
        results, _ = self._caller.call(_copied(frame), lambda arguments: hooks.invoke(tap, arguments))
        return _Watched(frame, tap, _kept(results))

    def _objection_to_draws(self) -> str:
        samplers = {sampler for call in self._calls for sampler, _ in call.tap.drawn}
        if not samplers:
            return "it was not seen to call a sampler of NumPy, PyTorch or JAX"
        for call in self._calls:
            if call.draw_count == 2 * call.size:
                return "it draws twice for each element"
            if call.draw_count != call.size:
                return f"it makes {call.draw_count:,} draw{'s' * (call.draw_count != 1)} for {call.size:,} elements"
        if len(samplers) > 1:
            return "it calls its samplers with several ranges or dtypes"
        (sampler,) = samplers
        if not sampler.bits:
            return f"its range of {sampler.name}, from {sampler.low} to {sampler.high}, is no power of two"
        if not sampler.explains(np.concatenate([_draws_of(call) for call in self._calls])):
            return f"the draws of {sampler.name} are not those of uniform words of {sampler.bits} bits"
        return ""


def _draws_of(call: _Watched) -> Any:
    return np.concatenate([draws for _, draws in call.tap.drawn])


def _replayed(supplier: Supplier, sampler: Sampler, call: _Watched) -> list[Contents]:
    places, _, shape, lengths, scalars = _copied(call.frame)
    words = (bytearray(sampler.words(_draws_of(call)).tobytes()), 0, call.size, None)
    return supplier.call(([*places, words], (), shape, lengths, scalars))[0]


def _copied(frame: Frame) -> Frame:
    """A kernel may overwrite its inputs. The copies keep their alignment."""
    places = []
    for memory, start, room, layout in frame[0]:
        copy = bytearray(len(memory) + 64)
        shift = (_address(memory) - _address(copy)) % 64
        copy[shift : shift + len(memory)] = memory
        places.append((copy, start + shift, room, layout))
    return places, *frame[1:]


def _address(memory: bytearray) -> int:
    return np.frombuffer(memory, np.uint8).ctypes.data


def _kept(results: list[Contents]) -> list[Contents]:
    """A kernel may return the same memory from each call."""
    return [(dtype, elements.copy()) for dtype, elements in results]


def _are_same(one: list[Contents], other: list[Contents]) -> bool:
    return [(dtype, bits.tobytes()) for dtype, bits in one] == [(dtype, bits.tobytes()) for dtype, bits in other]


def _first_line(error: CallError) -> str:
    return str(error).partition("\n")[0]
