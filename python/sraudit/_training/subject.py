"""The optimiser under audit, as the engine sees it."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from sraudit import _loading
from sraudit._arrays import require
from sraudit._errors import InputError, summary_of
from sraudit._parameters import Parameters
from sraudit._training import rehearsal
from sraudit._training.run import Floats, Recipe, Run, Shapes, Width, is_transformation
from sraudit._training.twin import Trial

_DTYPES = {"bfloat16": "bfloat16", "binary16": "float16", "binary32": "float32"}
_USUAL_SHAPES: Shapes = [(128, 64), (8192,)]
_MOST_TRIED = 1 << 14
_CALLS = {
    "torch": "make(params) gets a list of tensors, and step() no closure",
    "optax": "give a transformation such as optax.adamw(1e-4), and --apply gets (params, updates) and perhaps a key",
}


def _library_of(make: Any, dtype: str) -> str:
    if is_transformation(make):
        return "optax"
    if not callable(make):
        raise InputError(
            f"a {type(make).__name__} makes no optimiser: give a function of the parameters, as in "
            "lambda params: torch.optim.AdamW(params, lr=1e-4)"
        )
    if "optax" in sys.modules and ("torch" not in sys.modules or not Parameters(make).required()):
        return "optax"
    torch = require("torch", "an optimiser of PyTorch's")
    if "optax" not in sys.modules:
        return "torch"
    try:
        made = make([torch.nn.Parameter(torch.ones(2, 2, dtype=getattr(torch, dtype)))])
    except Exception:
        # The trial will report it.
        return "torch"
    return "optax" if is_transformation(made) else "torch"


def _small(shape: Sequence[int]) -> list[int]:
    extents = list(shape) or [1]
    while np.prod(extents) > _MOST_TRIED:
        extents[int(np.argmax(extents))] //= 2
    return extents


class Subject:
    """Raises InputError unless the optimiser runs, and there is something to compare it with."""

    def __init__(
        self,
        make: Any,
        format: str,
        reference: Any,
        shapes: Shapes | None,
        apply: Callable[..., Any] | None,
        device: str,
    ) -> None:
        if format not in _DTYPES:
            raise InputError(f"--dtype takes bfloat16, float16 or float32, not '{format}'")
        self.dtype = _DTYPES[format]
        library = _library_of(make, self.dtype)
        if apply is not None and library != "optax":
            raise InputError("a PyTorch optimiser applies its own updates: leave out --apply")
        self._recipe = Recipe(make, library, self.dtype, device, apply)
        # Before it has run, and changed anything that it keeps outside its state.
        self._packed = rehearsal.packed(self._recipe)
        self._reference = reference and Recipe(reference, _library_of(reference, "float32"), self.dtype, device, None)
        trial = self._try(shapes)
        self._width = trial.best_width()
        self.has_twin, self.has_reference = self._width is not None, reference is not None
        if not self.has_twin and not self.has_reference:
            example = "optax.adamw(...)" if library == "optax" else "lambda params: torch.optim.AdamW(params, ...)"
            raise InputError(
                f"with binary32 parameters the optimiser {trial.refusal}: give --reference, an optimiser that does "
                f"in binary32 what this one should, such as {example}"
            )
        self.provenance = {
            "backend": "Python",
            "optimizer": trial.name,
            "arrays": f"{library} on {device}",
            **_loading.versions(),
        }

    def _try(self, given: Shapes | None) -> Trial:
        errors = []
        # Some optimisers take only matrices.
        for shapes in [given] if given else [_USUAL_SHAPES, _USUAL_SHAPES[:1]]:
            self.shapes = shapes
            largest = {len(shape): shape for shape in sorted(shapes, key=np.prod)}
            try:
                return Trial(self._recipe, list(map(_small, largest.values())))
            except InputError:
                raise
            except Exception as error:
                errors.append(error)
        raise InputError(
            f"on {self.dtype} parameters the optimiser raises {summary_of(errors[0])}: "
            f"{_CALLS[self._recipe.library]}; --dtype, --shapes and --device choose other parameters"
        ) from errors[0]

    def start(self, role: int, shapes: Shapes, weights: Floats, seed: int) -> Run:
        """The roles are the optimiser itself, its twin in binary32, and the reference."""
        width = (Width.NARROW, self._width or Width.AS_GIVEN, Width.AS_GIVEN)[role]
        return (self._reference if role == 2 else self._recipe).start(shapes, weights, seed, width)

    def rehearse(self, is_fresh: bool, *fields: Any) -> list[rehearsal.Ending]:
        script = rehearsal.Script(*fields)
        return rehearsal.rehearse_afresh(self._packed, script) if is_fresh else rehearsal.rehearse(self._recipe, script)


def subject_named(options: Mapping[str, str], format: str, shapes: Shapes) -> Subject:
    """From the options of `sraudit optimizer`."""
    make, reference, apply = (
        _loading.load(options[key]) if key in options else None for key in ("MAKE", "--reference", "--apply")
    )
    return Subject(make, format, reference, shapes, apply, options.get("--device", "cpu"))
