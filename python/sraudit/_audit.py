"""Audits as function calls."""

import contextlib
import inspect
import subprocess
import sys
from collections.abc import Callable
from typing import TypeAlias, Unpack

from sraudit import _core, _loading
from sraudit._keywords import speaks_keywords, with_calls
from sraudit._options import words_of
from sraudit._result import Result
from sraudit._typed_options import Options
from sraudit._words import Format, library_of

Kernel: TypeAlias = Callable[..., object] | str


class ConformanceError(AssertionError):
    """An audit did not pass. The first line is its first finding, and the whole report follows."""

    # The name that pytest prints.
    __module__ = "sraudit"

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        checks = self.result.checks.values()
        reasons = [f"{check.id}: {finding.message}" for check in checks for finding in check.findings]
        reasons += [
            f"{check.id}: {check.verdict}: {check.summary}" for check in checks if check.verdict == self.result.verdict
        ]
        return f"{reasons[0]}\n\n{self.result}"


@speaks_keywords
def audit(kernel: Kernel, source: Format = None, to: Format = None, **options: Unpack[Options]) -> Result:
    """Audits a kernel that rounds from the format `source` to the format `to`.

    A function is `f(x)`, `f(x, seed)`, `f(x, key)`, `f(x, generator)` or, with `random="bits:N"`, `f(x, bits)`. Further
    operands follow `x`, and further results come in a tuple. Where they are left out, `source` is float32, and `to`,
    `random` and `array` are inferred from the function's parameters and from a trial.

    It runs in this process. A name, such as "cast.py:f", "./libcast.so:f" or "exec:./simulator", is audited by the
    command, which outlives a kernel that crashes or hangs.

    A kernel's faults, its exceptions among them, are in the result. Raises ValueError if the audit cannot run.
    """
    if not callable(kernel) and not isinstance(kernel, str):
        raise ValueError(f"{kernel!r} is no kernel: give a function, or a name such as 'file.py:function'")
    if "array" not in options and library_of(source) != "numpy" and (callable(kernel) or ".py:" in kernel):
        options["array"] = library_of(source)
    words = words_of(source, to, options)
    if isinstance(kernel, str):
        return _audit_by_command(kernel, words)
    if options.get("checkpoint") is not None:
        raise ValueError("only the command keeps a checkpoint: name the function as 'file.py:function'")
    if options.get("timeout") is not None:
        raise ValueError("a function runs in this process, where no timeout can stop it: name it as 'file.py:function'")
    return _audit_here(kernel, words, (options.get("array") or "").lower())


def assert_conforms(kernel: Kernel, source: Format = None, to: Format = None, **options: Unpack[Options]) -> Result:
    """As `audit`, but raises ConformanceError, an AssertionError, unless the verdict is a pass."""
    __tracebackhide__ = True
    result = audit(kernel, source, to, **options)
    if not result.passed:
        raise ConformanceError(result)
    return result


def _audit_here(function: Callable[..., object], words: list[str], array: str) -> Result:
    import numpy as np

    from sraudit._generators import kept_generators

    name = _loading.name_of(function, inspect.currentframe())
    # The audit sends NaN and infinity on purpose, and a test run may have made warnings errors.
    with np.errstate(all="ignore"), kept_generators(array):
        report = _core.audit(function, ["audit", *words, name or getattr(function, "__name__", "kernel")])
    result = Result.from_json(report)
    return result if name else with_calls(result)


def _audit_by_command(name: str, words: list[str]) -> Result:
    command = [sys.executable, "-m", "sraudit", "audit", *words, "--json=-", "--", name]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if not done.stdout:
        complaint = done.stderr.rpartition("sraudit: ")[2].strip()
        raise ValueError(complaint or f"the audit ended with status {done.returncode}")
    # What the kernel printed is not worth the result.
    if sys.stderr is not None:
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(done.stderr)
    return Result.from_json(done.stdout)
