"""What stochastic rounding should do, in exact fractions.

A format is a name or a dtype. A rule is named as in `--expect`: "fastest:3", or "fastest:3:signed" for one that goes
up toward plus infinity. Each function raises ValueError for a number outside the format's range.
"""

import json
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from sraudit import _core
from sraudit._result import Bias
from sraudit._words import Format, Number, format_name, number_text

__all__ = [
    "RULES",
    "Neighbors",
    "Profile",
    "bias",
    "neighbors",
    "probability",
    "profile",
    "profiles",
    "round",
    "variance",
]

RULES: tuple[str, ...] = tuple(_core.rules())


class Neighbors(NamedTuple):
    """a <= x <= b, and a == b exactly when x is representable."""

    a: Fraction
    b: Fraction


class Profile(NamedTuple):
    """With the random integer `bits`, inputs past the threshold go away from zero; it does too if `inclusive`."""

    bits: int
    threshold: Fraction
    inclusive: bool


def neighbors(x: Number, to: Format) -> Neighbors:
    """The adjacent values of the format that enclose x."""
    return Neighbors(*map(Fraction, _core.neighbors(number_text(x), format_name(to))))


def probability(x: Number, to: Format, rule: str | None = None) -> Fraction:
    """The probability that x gives b, under ideal SR or a rule. It is 0 when a == b."""
    return Fraction(_core.probability(number_text(x), format_name(to), rule))


def variance(x: Number, to: Format, rule: str | None = None) -> Fraction:
    """The variance of the result, which under ideal SR is (a - x)(x - b)."""
    return Fraction(_core.variance(number_text(x), format_name(to), rule))


def round(x: Number, to: Format, rule: str, bits: int) -> Fraction:
    """A rule's result for the random integer `bits`."""
    return Fraction(_core.round(number_text(x), format_name(to), rule, bits))


def profile(at: Number, to: Format, rule: str, bits: int) -> Profile:
    """What one random integer does across the gap that holds `at`."""
    threshold, inclusive = _core.profile(number_text(at), format_name(to), rule, bits)
    return Profile(bits, Fraction(threshold), inclusive)


def profiles(at: Number, to: Format, rule: str) -> Iterator[Profile]:
    """The profile of each of a rule's random integers, from 0 up."""
    return (profile(at, to, rule, bits) for bits in range(2 ** _core.rule_bits(rule)))


def bias(at: Number, to: Format, rule: str, source: Format | None = None) -> Bias:
    """A rule's bias in the gap that holds `at`, over the inputs of `source`, or over real inputs.

    The mean is None where the inputs do not fill the gap evenly.
    """
    source_name = None if source is None else format_name(source)
    return Bias._read(json.loads(_core.bias(number_text(at), format_name(to), rule, source_name)))
