"""Calls a kernel before its options are all known, to see what it returns."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sraudit import _core
from sraudit._compiling import eagerly
from sraudit._contents import Contents, on_host
from sraudit._errors import CallError, summary_of
from sraudit._words import library_of

_SHAPING = ("--from", "--to", "--random", "--array", "--op", "--from2", "--from3", "--block", "--scale-format")
"""The options that decide what a kernel is called with."""

_MATRIX = (768, 1536)
"""Every usual block divides it, and none is as long as a side."""


class TrialError(Exception):
    """It completes "the kernel ..."."""


class Trial:
    """The first call that the kernel takes, flat or on a matrix, with magnitudes from 1 to 7 or else in its range.

    Raises TrialError.
    """

    def __init__(self, function: Callable[..., object], options: Mapping[str, str]) -> None:
        shaping = {"--to": "int8"} | {name: options[name] for name in _SHAPING if name in options}
        if options.get("--op", "").lower() == "quantise" and "--zero-point" in options:
            shaping["--zero-point"] = options["--zero-point"]
        self.caller = _core.caller(function, ["audit", *(f"{name}={value}" for name, value in shaping.items()), "-"])
        self._lanes = int(options.get("--lanes", "1"), 0) if options["--random"].lower().startswith("bits") else 1
        self._scalars = [{"x2": 1, "x3": 2}.get(name, 0) for name in re.findall(r"x\d?", options.get("--per-call", ""))]
        if options.get("--op", "").lower() == "quantise":
            self._scalars = list(range(1, len(self.caller.dtypes)))

        low, high = _core.range_ends(options.get("--range", "0:"))
        self.least = max(low, min(1, high / 7))
        self._most = min(7 * self.least, high)

        extents = tuple(map(int, re.findall(r"\d+", options.get("--shape", ""))))
        multiple = options.get("--multiple-of", "1")
        columns = math.lcm(_MATRIX[1], int(multiple) if multiple.isdecimal() else 1)
        self.matrix = extents or (_MATRIX[0], columns)
        flat = [] if extents or options.get("--shape", "").lower() == "matrix" else [(columns,)]
        errors = []
        for shape in [*flat, self.matrix]:
            try:
                self._try(shape)
                return
            except TrialError as error:
                errors.append(error)
        raise errors[0]

    def results_on(self, values: NDArray[Any]) -> list[Contents]:
        """What it returns on these inputs, or x if it returns nothing."""
        return self._call(values)[0]

    def _try(self, shape: tuple[int, ...]) -> None:
        generator = np.random.default_rng(0)
        self.values = generator.uniform(self.least, self._most, shape) * generator.choice([-1, 1], shape)
        self.results, returned = self._call(self.values)
        self.x = on_host(self.caller.trial_inputs(self.values)[0])
        self.is_in_place = returned is None
        self.is_tuple = isinstance(returned, tuple | list)
        self.library = library_of(returned[0] if self.is_tuple else returned)

    def _call(self, values: NDArray[Any]) -> tuple[list[Contents], Any]:
        inputs = self.caller.trial_inputs(values, self._scalars, self._lanes)
        try:
            with eagerly():
                returned = self.caller.invoke(self.caller.arguments(inputs, (1, 0)[: self.caller.integer_count]))
            each = returned if isinstance(returned, tuple | list) else [inputs[0] if returned is None else returned]
            results = [on_host(np.float32(one) if isinstance(one, float | int) else one) for one in each]
        except (Exception, SystemExit) as error:
            raise TrialError(
                str(error).partition("\n")[0] if isinstance(error, CallError) else f"raises {summary_of(error)}"
            ) from None
        if not results:
            raise TrialError("returns no result")
        return results, returned
