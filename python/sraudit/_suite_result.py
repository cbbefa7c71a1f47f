"""A suite's result, read from the engine's JSON."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

from sraudit import _core
from sraudit._result import Fields, Report, Result, Verdict, declared


class Deviation(NamedTuple):
    """A failure that the suite knows of."""

    check: str
    reason: str
    occurred: bool


@dataclass(frozen=True)
class SuiteCase:
    """A case that could not run has an error and no result."""

    name: str
    kernel: str
    column: str
    outcome: Literal["pass", "deviates", "stale", "fail", "inconclusive", "error"]
    deviations: list[Deviation]
    error: str
    result: Result | None

    @classmethod
    def _read(cls, fields: Fields) -> Self:
        deviations = [Deviation(known["check"], known["reason"], known["occurred"]) for known in fields["deviations"]]
        result = fields["result"] and Result.from_json(json.dumps(fields["result"]))
        return cls(**declared(cls, fields, deviations=deviations, result=result))


@dataclass(frozen=True, repr=False)
class SuiteResult(Report):
    """`str()` gives the report, and `bool()` whether the suite passed."""

    verdict: Verdict
    name: str
    cases: list[SuiteCase]
    provenance: dict[str, str] = field(compare=False)
    _json: str = field(compare=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Reads what `sraudit suite --json` wrote. Raises ValueError on any other text."""
        if not _core.is_suite(text):
            raise ValueError("not the result of a suite: it is that of an audit, which Result reads")
        fields = json.loads(text)
        return cls(**declared(cls, fields, cases=[SuiteCase._read(case) for case in fields["cases"]], _json=text))

    def __repr__(self) -> str:
        return f"<SuiteResult of {self.name}: {self.verdict}>"


def combine(results: Iterable[Report] | Mapping[str, Result], name: str = "") -> SuiteResult:
    """One report of several results. In a mapping, each key is what the report calls that result's kernel."""
    if not isinstance(results, Iterable):
        raise TypeError("give the results in a list, as in combine([first, second], name)")
    if isinstance(results, Mapping):
        texts = [json.dumps({**json.loads(one.to_json()), "kernel": str(key)}) for key, one in results.items()]
    else:
        texts = [one.to_json() for one in results]
    if not texts:
        raise ValueError("there are no results to combine")
    return SuiteResult.from_json(_core.combine(texts, name))
