"""An audit's result, read from the engine's JSON."""

import dataclasses
import html
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from sraudit import _core

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive", "not-applicable"]
Fields: TypeAlias = Mapping[str, Any]


def declared(cls: Any, fields: Fields, **converted: object) -> Fields:
    """The fields that a class declares. The JSON may have more."""
    merged = {**fields, **converted}
    return {field.name: merged[field.name] for field in dataclasses.fields(cls) if field.name in merged}


@dataclass(frozen=True)
class Witness:
    """The simplest case that shows a fault. `x` is the input's code, and `bits` its random word."""

    x: int
    value: str
    bits: int | None
    seed: int | None
    index: int | None
    length: int | None
    offset: int | None
    operands: list[int]
    line: int | None
    shape: list[int] = field(default_factory=list)
    """In a tensor: its extents, its inputs' `strides` in elements, and the element's `indices`."""
    strides: list[int] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)

    @classmethod
    def _read(cls, fields: Fields) -> Self:
        codes = {key: int(fields[key], 16) for key in ("x", "bits", "seed", "offset") if fields[key]}
        return cls(**declared(cls, fields, operands=[int(code, 16) for code in fields["operands"]], **codes))


@dataclass(frozen=True)
class Finding:
    """One cause of a failed check. Texts that do not apply are empty."""

    message: str
    witness: Witness | None
    expected: str
    observed: str
    extent: str
    exponents: list[int]
    fix: str
    accept: str
    replay: str
    traceback: str
    cause: str
    """An id from `sraudit list causes`."""
    regions: list[str]
    matters: str
    """What it does to a sum or to a training run."""
    correlation: float | None

    @classmethod
    def _read(cls, fields: Fields) -> Self:
        # A result of version 0.1.0 has none of these.
        fields = {"cause": "", "regions": [], "matters": "", "correlation": None, **fields}
        return cls(**declared(cls, fields, witness=fields["witness"] and Witness._read(fields["witness"])))


@dataclass(frozen=True)
class Check:
    """A check that fails for another check's cause has no findings of its own."""

    id: str
    verdict: Verdict
    evidence: Literal["sampled", "probed", "sweep", "complete"]
    summary: str
    findings: list[Finding]

    @classmethod
    def _read(cls, fields: Fields) -> Self:
        return cls(**declared(cls, fields, findings=[Finding._read(finding) for finding in fields["findings"]]))


class Identified(NamedTuple):
    """A rule's name or "ideal", and the random bits that have an effect."""

    rule: str
    bits: int


def _identified(fields: Fields | None) -> Identified | None:
    return Identified(fields["rule"], fields["bits"]) if fields else None


@dataclass(frozen=True)
class Bias:
    """Errors against ideal SR, in gaps and of the magnitude. A Fraction is exact, and a float an estimate."""

    mean: Fraction | float | None
    worst: Fraction | float | None
    limited_random_bits: Fraction | None = None
    limited_precision_inputs: Fraction | None = None
    estimated: bool = False
    mean_interval: list[float] | None = None
    worst_interval: list[float] | None = None
    derived: bool = False
    """The figures are those of a rule that was named from draws, and were not measured."""

    @classmethod
    def _read(cls, fields: Fields) -> Self:
        own = declared(cls, fields)
        return cls(**declared(cls, fields, **{k: Fraction(v) for k, v in own.items() if isinstance(v, str)}))


@dataclass(frozen=True)
class Region:
    """What the kernel does in one part of the range."""

    region: str
    behaves_as: str
    identified: Identified | None
    signed: bool
    layout: str
    bias: Bias

    @classmethod
    def _read(cls, fields: Fields) -> Self:
        return cls(
            **declared(cls, fields, identified=_identified(fields["identified"]), bias=Bias._read(fields["bias"]))
        )


class Fact(NamedTuple):
    """Something found that is no verdict. Its value is a name, an exact fraction as text, or an estimate."""

    id: str
    text: str
    value: str | float | None


class Covered(NamedTuple):
    """How far an audit's calls went. A figure is 0 where nothing was tested."""

    longest_call: int = 0
    limited_by: str = ""
    period: int = 0
    seed_differences: int = 0
    tensors: str = ""
    """The tensors that were run, and those that the kernel `refused`, in words."""
    refused: str = ""
    untested: str = ""


class Report(ABC):
    """What the results of an audit and of a suite have in common."""

    verdict: Verdict
    _json: str

    @classmethod
    @abstractmethod
    def from_json(cls, text: str) -> Self: ...

    def to_json(self) -> str:
        return self._json

    def to_html(self) -> str:
        return _core.to_html(self._json)

    def to_markdown(self) -> str:
        return _core.to_markdown(self._json)

    def to_junit(self) -> str:
        return _core.to_junit(self._json)

    def with_fields(self, **own: object) -> Self:
        """The same result with fields of your own in its provenance, as `--field` adds them."""
        fields = json.loads(self._json)
        fields["provenance"] |= {f"user.{key}": str(value) for key, value in own.items()}
        return self.from_json(_core.to_json(json.dumps(fields)))

    def _repr_html_(self) -> str:
        # A frame keeps the two style sheets apart. Without a base, its links would lead to the notebook's address.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 44em; border: 0; resize: vertical"
        return f'<iframe title="sraudit report" sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return _core.to_text(self._json)


@dataclass(frozen=True, repr=False)
class Result(Report):
    """`str()` gives the report, and `bool()` whether it passed. `identified` and `bias` describe the normal range."""

    verdict: Verdict
    kernel: str
    evaluations: int
    checks: dict[str, Check]
    identified: Identified | None
    bias: Bias
    regions: list[Region]
    operation: str
    matches: list[str]
    facts: list[Fact]
    notes: list[str]
    covered: Covered
    provenance: dict[str, str] = field(compare=False)
    _json: str = field(compare=False)
    range: str = ""
    """The magnitudes that were run, where the contract has a range."""
    matters: str = ""
    """Whether it matters, in a sentence."""
    seconds: float | None = field(default=None, compare=False)
    """How long it took by the clock, unless it was read from JSON. Only `to_junit` shows it."""

    def to_junit(self) -> str:
        fields = json.loads(self._json)
        if self.seconds is not None:
            fields["provenance"]["seconds"] = f"{self.seconds:.3f}"
        return _core.to_junit(json.dumps(fields))

    def with_fields(self, **own: object) -> Self:
        return replace(super().with_fields(**own), seconds=self.seconds)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Reads what `to_json` or `sraudit audit --json` wrote. Raises ValueError on any other text."""
        if _core.is_suite(text):
            raise ValueError("not the result of an audit: it is that of a suite, which SuiteResult reads")
        fields = json.loads(text)
        return cls(
            **declared(
                cls,
                fields,
                checks={check["id"]: Check._read(check) for check in fields["checks"]},
                identified=_identified(fields["identified"]),
                bias=Bias._read(fields["bias"]),
                regions=[Region._read(region) for region in fields["regions"]],
                facts=[Fact(**fact) for fact in fields["facts"]],
                covered=Covered(**fields.get("covered", {})),
                _json=text,
            )
        )

    @property
    def failed(self) -> list[str]:
        """The ids of the checks that failed."""
        return [check.id for check in self.checks.values() if check.verdict == "fail"]

    def __repr__(self) -> str:
        return f"<Result of {self.kernel}: {' '.join([self.verdict, *self.failed])}>"
