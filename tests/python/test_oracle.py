from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from sraudit import oracle


def test_ideal_rounding():
    assert oracle.neighbors(Fraction(1, 3), ml_dtypes.float8_e4m3fn) == (Fraction(5, 16), Fraction(11, 32))
    assert oracle.probability("1/3", "e4m3") == Fraction(2, 3)
    assert oracle.variance(5.25, "e5m2") == Fraction(3, 16)


@pytest.mark.parametrize("x", [0.1, np.float32(0.1), np.float64(0.1), 5e-324, np.int8(3)])
def test_a_number_is_taken_exactly(x):
    assert oracle.neighbors(x, "binary64") == (Fraction(float(x)),) * 2


def test_text_is_decimal_and_a_long_double_keeps_its_bits():
    assert oracle.probability("0.1", "int8") == Fraction(1, 10)
    assert oracle.probability(1 + np.longdouble(2) ** -60, "int8") == Fraction(1, 2**60)


@pytest.mark.parametrize("x", [Fraction(83, 16), Fraction(-83, 16)])
@pytest.mark.parametrize("rule", [f"{name}:3{side}" for name in oracle.RULES for side in ("", ":signed")])
def test_results_probability_and_variance_agree(rule, x):
    results = [oracle.round(x, "e5m2", rule, bits) for bits in range(8)]
    assert oracle.probability(x, "e5m2", rule) == Fraction(results.count(oracle.neighbors(x, "e5m2").b), 8)
    assert oracle.variance(x, "e5m2", rule) == sum((y - sum(results) / 8) ** 2 for y in results) / 8


@pytest.mark.parametrize("x", [Fraction(83, 16), Fraction(-83, 16), Fraction(-21, 4)])
@pytest.mark.parametrize("rule", [f"{name}:3{side}" for name in oracle.RULES for side in ("", ":signed")])
def test_profiles_predict_results(rule, x):
    for bits, threshold, inclusive in oracle.profiles(x, "e5m2", rule):
        goes_away = abs(x) > abs(threshold) or (x == threshold and inclusive)
        assert abs(oracle.round(x, "e5m2", rule, bits)) == (6 if goes_away else 5)


def test_bias_has_two_causes():
    bias = oracle.bias(5, "e5m2", "fastest:3", source="bfloat16")
    assert (bias.mean, bias.worst) == (Fraction(-3, 64), Fraction(3, 32))
    assert (bias.limited_random_bits, bias.limited_precision_inputs) == (Fraction(-1, 16), Fraction(1, 64))
    assert oracle.bias(5, "e5m2", "fast:3").mean == 0
    assert oracle.bias(0, "e5m2", "fast:3", source="bfloat16").mean is None


def test_bad_arguments_say_what_to_change():
    with pytest.raises(ValueError, match="runs from -448 to 448"):
        oracle.neighbors(1000, "e4m3")
    with pytest.raises(ValueError, match="not a finite number"):
        oracle.neighbors(float("nan"), "e4m3")
    with pytest.raises(ValueError, match=r"below 2\^3"):
        oracle.round(5.5, "e5m2", "fast:3", 8)
    with pytest.raises(TypeError, match="neither a format's name nor a dtype"):
        oracle.neighbors(1, None)
