"""The audit of a random function's mean."""

from collections.abc import Callable
from typing import Any, Literal

from sraudit import _core
from sraudit._keywords import speaks_keywords
from sraudit._result import Result
from sraudit._words import Number, number_text


@speaks_keywords
def audit_unbiased(
    f: Callable[..., object],
    reference: Callable[..., object],
    *inputs: Any,
    random: Literal["seed", "key", "generator", "hidden"] | None = None,
    effort: Literal["quick", "standard"] | None = None,
    budget: Number | None = None,
    tolerance: Number | None = None,
    largest_error: float = 0,
    alpha: Number | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Result:
    """Audits whether the mean of `f(*inputs)` is `reference(*inputs)`, in every element.

    `f` may also take a `seed`, a `key` or a `generator`. Both return an array, or a tuple or dict of them.
    `tolerance` is a share of the reference. `largest_error` tells of an error that is possible, but so rare and so
    large that the draws would give no hint of it. Raises ValueError if the audit cannot run, as when `f` raises.
    """
    import numpy as np

    from sraudit._estimator import Estimator
    from sraudit._generators import kept_generators, seed_generators

    options = {"--effort": effort, "--budget": budget, "--tolerance": tolerance, "--alpha": alpha, "--seed": seed}
    given = {flag: number_text(value) for flag, value in options.items() if value is not None}
    estimator = Estimator(f, reference, inputs, random)
    # Other scales overflow on purpose, and a test run may have made warnings errors.
    with np.errstate(all="ignore"), kept_generators(f"torch:{estimator.device}"):
        seed_generators(hash(seed or 1) % 2**32, estimator.device)
        called = name or getattr(getattr(f, "func", f), "__name__", type(f).__name__)
        return Result.from_json(_core.audit_unbiased(estimator, given, called, largest_error))
