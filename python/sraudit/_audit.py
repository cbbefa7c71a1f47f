"""Audits as function calls."""

import inspect
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, TypedDict, Unpack

from sraudit import _core, _loading
from sraudit._result import Result
from sraudit._words import Format, Number, as_keywords, as_python_call, format_name, library_of, option_words

Kernel: TypeAlias = Callable[..., object] | str


class Options(TypedDict, total=False):
    """The options of `sraudit audit`, which `sraudit audit --help` describes."""

    random: str
    array: str
    output: Literal["value", "code"]
    effort: Literal["quick", "standard", "sweep", "complete"]
    expect: str
    layout: str
    tolerance: Number
    mean_tolerance: Number
    overflow: Literal["saturate", "inf", "nan"]
    flush_to_zero: bool | Literal["before", "after", "unbounded", "inputs", "gap"]
    zero_sign: Literal["keep", "positive"]
    below_range: Literal["saturate", "nan"]
    nan_gives: str
    inf_gives: str
    top_gap: Literal["reported", "rounded", "overflows"]
    unjudged: str | Sequence[str]
    shared_bits: bool
    reserved_bits: int | str
    contract_name: str
    lanes: int
    pack: Literal["low-first", "high-first"]
    op: Literal["cast", "add", "sub", "mul", "div", "fma", "sqrt", "axpy", "quantise", "block"]
    from2: Format
    from3: Format
    intermediate: Format
    sum_length: int | str
    block: int
    scale_format: Format
    zero_point: bool
    tensor_scale: bool
    second_output: str
    scale_rule: str
    allow_clipping: bool
    alpha: Number
    certify: Number
    seed: int | str
    budget: int | str
    at: Number
    at2: Number
    at3: Number
    word: int | str
    scalar: bool
    threads: int
    timeout: Number
    checkpoint: str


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


def words_of(source: Format, to: Format, options: Options) -> list[str]:
    """The options as the command takes them."""
    takes = {name.replace("-", "_"): kind for name, kind in _core.option_names().items()}
    values: dict[str, object] = {"from": format_name(source), "to": format_name(to), **options}
    for name, value in options.items():
        if name not in takes:
            raise ValueError(f"there is no option {name}: use one of {', '.join(takes)}")
        if isinstance(value, bool) and takes[name] == "yes|no":
            values[name] = "yes" if value else "no"
        elif value is True and takes[name]:
            raise ValueError(f"{name} takes a value, not {value}")
    return option_words(values)


def audit(kernel: Kernel, source: Format, to: Format, **options: Unpack[Options]) -> Result:
    """Audits a kernel that rounds from the format `source` to the format `to`.

    A function is `f(x, bits)` with `random="bits:N"`, `f(x, seed)` with `random="seed"` or `f(x)` with
    `random="hidden"`, on one-dimensional arrays. Further operands follow `x`, and further results come in a tuple.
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
    if "checkpoint" in options:
        raise ValueError("only the command keeps a checkpoint: name the function as 'file.py:function'")
    if "timeout" in options:
        raise ValueError("a function runs in this process, where no timeout can stop it: name it as 'file.py:function'")
    return _audit_here(kernel, words)


def assert_conforms(kernel: Kernel, source: Format, to: Format, **options: Unpack[Options]) -> Result:
    """As `audit`, but raises ConformanceError, an AssertionError, unless the verdict is a pass."""
    __tracebackhide__ = True
    result = audit(kernel, source, to, **options)
    if not result.passed:
        raise ConformanceError(result)
    return result


def _audit_here(function: Callable[..., object], words: list[str]) -> Result:
    import numpy as np

    name = _loading.name_of(function, inspect.currentframe())
    # The audit sends NaN and infinity on purpose, and a test run may have made warnings errors.
    with np.errstate(all="ignore"):
        report = _core.audit(function, ["audit", *words, name or getattr(function, "__name__", "kernel")])
    return _in_python(report, replays_too=name is None)


def _in_python(report: str, replays_too: bool) -> Result:
    """The result, with the flags that it advises as keywords, and perhaps its commands as calls."""
    fields = json.loads(report)
    if replays_too:
        fields["provenance"]["command"] = as_python_call(fields["provenance"]["command"])
    for check in fields["checks"]:
        for finding in check["findings"]:
            finding["accept"] = finding["accept"] and as_keywords(finding["accept"])
            if replays_too:
                finding["replay"] = finding["replay"] and as_python_call(finding["replay"])
    return Result.from_json(json.dumps(fields, indent=2) + "\n")


def _audit_by_command(name: str, words: list[str]) -> Result:
    command = [sys.executable, "-m", "sraudit", "audit", *words, "--json=-", "--", name]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if not done.stdout:
        complaint = done.stderr.rpartition("sraudit: ")[2].strip()
        raise ValueError(complaint or f"the audit ended with status {done.returncode}")
    sys.stderr.write(done.stderr)
    return _in_python(done.stdout, replays_too=False)
