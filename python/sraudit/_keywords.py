"""The engine speaks of flags and commands. This turns them into the keywords and calls that a Python user types."""

import dataclasses
import functools
import json
import math
import re
import shlex
import time
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

from sraudit import _core
from sraudit._options import TAKES
from sraudit._result import Result

_Parameters = ParamSpec("_Parameters")

_FORMATS = {"from": "source", "to": "to"}
_OF_OPTIMIZERS = ("reference", "steps", "shapes", "dtype", "device", "apply")
_WORDS = _core.option_words()

# Quotes hold a command or the user's own text. A value does not take the punctuation that ends its clause.
_QUOTED_OR_FLAG = re.compile(
    r"""(?<!\w)'[^']*'(?!\w)
    | (?<![\w-]) --(?P<flag>[a-z][a-z0-9-]*) (?: (?P<joint>[ =]) (?!--|['"(]) (?P<value>\S*[^\s,.:;)])
      (?P<colon>:)? )?""",
    re.VERBOSE,
)

# The fields of a result that hold a command, or that the user or the kernel wrote.
_VERBATIM = {"kernel", "contract", "provenance", "replay", "traceback"}


def speaks_keywords(function: Callable[_Parameters, Result]) -> Callable[_Parameters, Result]:
    """Makes a function's results and its ValueErrors name keywords, and its results say how long it took."""

    @functools.wraps(function)
    def translated(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Result:
        start = time.perf_counter()
        try:
            result = function(*arguments, **keywords)
        except ValueError as error:
            raise ValueError(in_keywords(str(error))) from error.__cause__
        seconds = math.ceil(1000 * (time.perf_counter() - start)) / 1000
        return dataclasses.replace(_result_of(_translated(json.loads(result.to_json()))), seconds=seconds)

    return translated


def with_calls(result: Result) -> Result:
    """The result with a call in place of each command, for a kernel that the command could not load."""
    fields = json.loads(result.to_json())
    fields["provenance"]["command"] = _as_call(fields["provenance"]["command"])
    for check in fields["checks"]:
        for finding in check["findings"]:
            finding["replay"] = finding["replay"] and _as_call(finding["replay"])
    return _result_of(fields)


def in_keywords(text: str) -> str:
    """Turns "add --output code" into "add output='code'", and "raise --budget" into "raise budget="."""
    return _QUOTED_OR_FLAG.sub(_in_sentence, text)


def _result_of(fields: Any) -> Result:
    return Result.from_json(_core.to_json(json.dumps(fields)))


def _translated(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_translated, value))
    if isinstance(value, dict):
        # The message of a finding with Python's traceback quotes the kernel's exception.
        verbatim = _VERBATIM | ({"message"} if "Traceback" in value.get("traceback", "") else set())
        if re.fullmatch(r"(--\S+( (?!--)\S+)? )+", value.get("accept", "") + " "):
            value = value | {"accept": _arguments(_options_of(value["accept"].split()))}
        return {key: field if key in verbatim else _translated(field) for key, field in value.items()}
    return in_keywords(value) if isinstance(value, str) and "--" in value else value


def _in_sentence(found: re.Match[str]) -> str:
    name = (found["flag"] or "").replace("-", "_")
    if name not in (*TAKES, *_FORMATS, *_OF_OPTIMIZERS):
        return found[0]
    value, rest = found["value"] or "", found["colon"] or ""
    # The colon of a range that has no upper end is no punctuation.
    if TAKES.get(name) == "LO:HI" and ":" not in value and _is_value(name, value):
        value, rest = value + rest, ""
    is_flag = TAKES.get(name) == ""
    if found["joint"] == "=" or (value and not is_flag and _is_value(name, value)):
        return _argument(name, value) + rest
    return (_argument(name, None) if is_flag else f"{_FORMATS.get(name, name)}=") + (value and f" {value}") + rest


def _is_value(name: str, word: str) -> bool:
    """Whether the word after a flag is its value, and not the sentence going on."""
    is_plain_word = word.isalpha() and word.islower()
    return not is_plain_word or word in [*_WORDS.get(name.replace("_", "-"), []), *TAKES.get(name, "").split("|")]


def _argument(name: str, text: str | None) -> str:
    value: object = text
    if text is None or TAKES.get(name) == "yes|no":
        value = text != "no"
    elif re.fullmatch(r"[1-9][0-9]*", text):
        value = int(text)
    return f"{_FORMATS.get(name, name)}={value!r}"


def _arguments(options: dict[str, str | None]) -> str:
    return ", ".join(_argument(name, text) for name, text in options.items())


def _options_of(words: Sequence[str]) -> dict[str, str | None]:
    options: dict[str, str | None] = {}
    name = ""
    for word in words:
        if word.startswith("--"):
            flag, _, value = word.partition("=")
            name = flag[2:].replace("-", "_")
            options[name] = value or None
        else:
            options[name] = word
    return options


def _as_call(command: str) -> str:
    """A command `sraudit audit KERNEL --from F --to F ...` as the call that does the same to `kernel`."""
    options = _options_of(shlex.split(command)[3:])
    formats = f"{options.pop('from')!r}, {options.pop('to')!r}"
    return f"print(sraudit.audit(kernel, {formats}, {_arguments(options)}))"
