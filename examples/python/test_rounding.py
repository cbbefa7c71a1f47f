"""One line tests a stochastic-rounding kernel. Run with: pytest test_rounding.py"""

from fractions import Fraction

import numpy as np

import sraudit


def to_bfloat16(x, bits):
    """Adds 16 random bits below the last place of bfloat16 and truncates. The result stays in a float32."""
    rounded = ((x.view(np.uint32) + bits) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(x), x, rounded)


def to_bfloat16_unguarded(x, bits):
    """The same without the test for NaN, whose payload the random bits can carry into the sign."""
    return ((x.view(np.uint32) + bits) & 0xFFFF0000).view(np.float32)


def to_bfloat16_seeded(x, seed):
    return to_bfloat16(x, np.random.default_rng(seed).integers(2**16, size=x.shape, dtype=np.uint32))


def to_bfloat16_with_4_bits(x, bits):
    return to_bfloat16(x, bits << 12)


def test_rounding_is_ideal():
    sraudit.assert_conforms(to_bfloat16, np.float32, "bfloat16", random="bits:16")


def test_seeded_rounding_is_ideal():
    sraudit.assert_conforms(to_bfloat16_seeded, np.float32, "bfloat16", random="seed")


def test_four_bits_follow_their_rule():
    result = sraudit.assert_conforms(
        to_bfloat16_with_4_bits, np.float32, "bfloat16", random="bits:4", expect="fastest:4"
    )
    assert result.bias.limited_random_bits == Fraction(-1, 32)


def test_the_guard_is_needed():
    result = sraudit.audit(to_bfloat16_unguarded, np.float32, "bfloat16", random="bits:16")
    assert result.failed == ["specials"]
    assert result.checks["specials"].findings[0].message == "the kernel loses NaN"


def test_the_oracle_is_exact():
    assert sraudit.oracle.neighbors(5.25, "e5m2") == (5, 6)
    assert sraudit.oracle.probability(5.25, "e5m2") == Fraction(1, 4)
