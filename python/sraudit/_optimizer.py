"""The audit of a whole optimiser."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sraudit import _core, _loading
from sraudit._keywords import speaks_keywords
from sraudit._options import option_words
from sraudit._result import Result
from sraudit._words import Format, Number, format_name


def _shapes_text(shapes: Any) -> str:
    """From a model, a tree or list of its parameters, or their shapes."""

    def each(node: Any) -> Iterable[Iterable[int]]:
        if hasattr(node, "shape"):
            return [node.shape]
        if callable(getattr(node, "parameters", None)):
            return each(node.parameters())
        parts = list(node.values() if isinstance(node, Mapping) else node)
        return [parts] if parts and isinstance(parts[0], int) else [shape for part in parts for shape in each(part)]

    texts = ("x".join(map(str, shape)) or "1" for shape in each(shapes))
    return ",".join(dict.fromkeys(texts))


@speaks_keywords
def audit_optimizer(
    make: Any,
    *,
    dtype: Format = "bfloat16",
    reference: Any = None,
    shapes: Any = None,
    apply: Callable[..., Any] | None = None,
    device: object = "cpu",
    steps: int | None = None,
    tolerance: Number | None = None,
    alpha: Number | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Result:
    """Audits an optimiser on parameters of a narrow `dtype`, with the hyperparameters that `make` gives it.

    `make(params)` returns a torch.optim.Optimizer. For Optax, give the transformation, and as `apply` any function
    `(params, updates)` or `(params, updates, key)` that you use in place of optax.apply_updates.

    It is compared with itself in binary32, or with what `reference` makes. `shapes` is a model, its parameters or
    their shapes. Raises ValueError if the audit cannot run, as when the optimiser raises.
    """
    from sraudit._generators import kept_generators
    from sraudit._training.subject import Subject

    frame = inspect.currentframe()
    functions = {"MAKE": make, "reference": reference, "apply": apply}
    names = {key: _loading.name_of(one, frame) for key, one in functions.items() if one is not None}
    options = {
        "dtype": format_name(dtype),
        "shapes": shapes if shapes is None or isinstance(shapes, str) else _shapes_text(shapes),
        "device": str(device),
        "steps": steps,
        "tolerance": tolerance,
        "alpha": alpha,
        "seed": seed,
    }
    own = names.pop("MAKE", None)
    words = ["optimizer", *option_words(options | names), own or "optimizer"]
    with kept_generators(f"torch:{device}"):
        report = _core.audit_optimizer(
            lambda format, extents: Subject(make, format, reference, extents, apply, str(device)),
            words,
            name or own or "",
            bool(own) and all(names.values()),
        )
    return Result.from_json(report)
