from fractions import Fraction

import numpy as np
import pytest

import sraudit


def rounded(x, noise):
    return ((x.view(np.uint32) + noise.astype(np.uint32)) & 0xFFFF0000).view(np.float32)


def inputs_and_noise(size):
    generator = np.random.default_rng(0)
    return generator.normal(size=size).astype(np.float32), generator.integers(0, 1 << 16, size)


def test_enough_hidden_draws_pass_and_few_are_inconclusive():
    x, noise = inputs_and_noise(2_000_000)
    y = rounded(x, noise)
    result = sraudit.verify(x.reshape(1000, -1), y.reshape(1000, -1), "binary32", "bfloat16")
    assert result.passed
    assert result.checks["specials"].verdict == "not-applicable"
    assert sraudit.verify(x[:1000], y[:1000], "binary32", "bfloat16").verdict == "inconclusive"


def test_rounding_to_nearest_fails_although_its_mean_is_right():
    x, _ = inputs_and_noise(5000)
    assert "probability" in sraudit.verify(x, rounded(x, np.array(0x8000)), "binary32", "bfloat16").failed


def test_errors_that_cancel_between_signs_fail():
    x, noise = inputs_and_noise(1_000_000)
    y = rounded(x, noise & 0xF000 | np.where(x < 0, 0xFFF, 0))
    assert "probability" in sraudit.verify(x, y, "binary32", "bfloat16").failed


def test_chosen_words_pass_only_on_a_declared_layout():
    x, noise = inputs_and_noise(100)
    y = rounded(x, noise)

    def verify(**options):
        return sraudit.verify(x, y, "binary32", "bfloat16", noise, random="bits:16", **options)

    assert verify().verdict == "inconclusive"
    assert verify(expect="fastest:16", layout="low").passed
    y[7] = rounded(x[7:8], np.array(0xFFFF if y[7] == rounded(x[7:8], np.array(0)) else 0))[0]
    (finding,) = verify(expect="fastest:16", layout="low").checks["probability"].findings
    assert f"{x.view(np.uint32)[7]:#010x}" in finding.expected


def test_every_word_across_a_gap_names_the_rule():
    codes, words = np.meshgrid(np.arange(0x3C00, 0x3D00, dtype=np.uint16), np.arange(8, dtype=np.uint16))
    y = ((codes + (words << 5)) >> 8).astype(np.uint8)
    result = sraudit.verify(codes.view(np.float16), y, np.float16, "e5m2", words, random="bits:3", output="code")
    assert result.identified == ("fastest", 3)
    assert result.bias.mean == Fraction(-31, 512)


def test_one_wrong_row_fails():
    x, noise = inputs_and_noise(100)
    y = rounded(x, noise)
    y[42] *= 2
    assert "at index 42" in sraudit.verify(x, y, "binary32", "bfloat16").checks["neighbors"].findings[0].observed


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"x": np.ones(3)}, "x holds float64"),
        ({"y": np.ones(2, np.float32)}, "shape"),
        ({"y": [1.0, 1.0, 1.0]}, "y is a list"),
        ({"bits": np.ones(3, np.uint32)}, "or neither"),
        ({"bits": np.full(3, 8), "random": "bits:3"}, "does not fit"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(change, words):
    ones = np.ones(3, np.float32)
    with pytest.raises(ValueError, match=words):
        sraudit.verify(**{"x": ones, "y": ones, "source": "binary32", "to": "bfloat16", **change})


def test_seeds_and_indices_show_dependence():
    x, _ = inputs_and_noise(400_000)
    seeds, indices = np.divmod(np.arange(x.size), 4000)

    def verify(noise):
        return sraudit.verify(x, rounded(x, noise), "binary32", "bfloat16", seeds=seeds, indices=indices)

    draws = np.random.default_rng(1).integers(0, 1 << 16, x.size)
    assert verify(draws).passed
    assert list(verify(draws[seeds + indices]).failed) == ["streams"]


def test_a_large_integer_result_is_quoted_exactly():
    x = np.array([1.5], np.float32)
    result = sraudit.verify(x, np.array([2**60 + 3], np.int64), "binary32", "int32")
    assert str(2**60 + 3) in result.checks["neighbors"].findings[0].observed
    result = sraudit.verify(np.array([2**60], np.int64), np.array([2**60 + 3], np.int64), "int64", "bfloat16")
    assert str(2**60 + 3) in result.checks["exact-values"].findings[0].observed


@pytest.mark.parametrize(
    ("shared", "cause"),
    [
        ((1, 1, 777), "along axis -"),
        ((20, 1, 777), "along axis -2"),
        ((1, 25, 777), "along axis -3"),
        ((20, 25, 1), "last axis"),
    ],
)
def test_draws_that_are_shared_along_an_axis_fail_lanes(shared, cause):
    x, noise = inputs_and_noise(20 * 25 * 777)
    noise = noise[: np.prod(shared)].reshape(shared)
    x = x.reshape(20, 25, 777)
    result = sraudit.verify(x, rounded(x, noise), "binary32", "bfloat16")
    assert list(result.failed) == ["lanes"]
    assert cause in result.checks["lanes"].findings[0].message
    same = np.full_like(x, 1 + 2**-8)
    assert list(sraudit.verify(same, rounded(same, noise), "binary32", "bfloat16").failed) == ["lanes"]


def test_a_wrong_column_is_named():
    x, noise = (array.reshape(-1, 777) for array in inputs_and_noise(500 * 777))
    noise[:, 5] = 0
    (finding,) = sraudit.verify(x, rounded(x, noise), "binary32", "bfloat16").checks["probability"].findings
    assert "5 modulo 777" in finding.message


@pytest.mark.parametrize(
    "keyword", [{"effort": "quick"}, {"seed": 3}, {"budget": 100}, {"array": "torch"}, {"timeout": 5}, {"block": 32}]
)
def test_a_keyword_without_effect_is_refused(keyword):
    ones = np.ones(3, np.float32)
    with pytest.raises(ValueError, match=f"{next(iter(keyword))}=.* no effect"):
        sraudit.verify(ones, ones, "binary32", "bfloat16", **keyword)
