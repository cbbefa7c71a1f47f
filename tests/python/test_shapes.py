"""Kernels whose arrays are not those of a plain cast."""

import json

import numpy as np
import pytest

import sraudit
from auditing import audit
from sraudit import _core


def rounded(x, bits):
    codes = (x.view(np.uint32) + (bits & 0xFFFF).astype(np.uint32)) & 0xFFFF0000
    return np.where(np.isnan(x), x, codes.view(np.float32))


def mixed(z):
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def with_offset(x, seed, offset):
    places = np.arange(x.size, dtype=np.uint64) + np.uint64(offset)
    return rounded(x, mixed(mixed(np.array([seed], np.uint64)) + places * np.uint64(0x9E3779B97F4A7C15)))


def test_a_kernel_can_take_an_offset():
    result = audit(with_offset, random="seed+offset")
    assert result.passed, str(result)


def test_a_word_serves_its_lanes():
    def pairs(x, bits):
        return rounded(x, bits.view(np.uint16))

    assert audit(pairs, random="bits:32", lanes=2, expect="nvidia-cvt-rs").passed
    assert audit(lambda x, bits: rounded(x, bits.repeat(2)), random="bits:32", lanes=2).failed == ["lanes"]


def to_integer(x, bits, least, most):
    scaled = np.nan_to_num(np.clip(x.astype(np.float64), least, most))
    return np.sign(scaled) * np.floor(np.abs(scaled) + bits / 2**32)


def test_two_results_share_a_byte():
    def packed(x, bits):
        codes = np.append(to_integer(x, bits, -8, 7), [0] * (x.size % 2)).astype(np.int8).view(np.uint8) & 15
        return codes[::2] | codes[1::2] << 4

    assert audit(packed, "binary16", "int4", random="bits:32", pack="low-first").passed
    assert "batch" in audit(packed, "binary16", "int4", random="bits:32", pack="high-first").failed


def mxint8(x, bits):
    blocks = x.astype(np.float64).reshape(-1, 32)
    least = np.abs(blocks).max(axis=1, keepdims=True) * 64 / 127
    scales = 2.0 ** np.clip(np.ceil(np.log2(least)), -127, 127)
    return to_integer(blocks * 64 / scales, bits.reshape(-1, 32), -127, 127) / 64 * scales, scales


def test_block_scales_come_in_a_tuple_as_values_or_as_codes():
    def with_codes(x, bits):
        y, scales = mxint8(x, bits)
        return y, (np.nan_to_num(np.log2(scales), nan=128) + 127).astype(np.int32)

    for kernel in (mxint8, with_codes):
        result = audit(kernel, "binary16", "mxint8", op="block", random="bits:32")
        assert result.passed, str(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y, scales: y, "returns no tuple, where it should return (y, scale"),
        (lambda y, scales: (y, scales.repeat(32)), "of the wrong length"),
        (lambda y, scales: (y, scales * 1.5), "that is no value of e8m0"),
    ],
)
def test_wrong_scales_are_named(change, message):
    result = audit(lambda x, bits: change(*mxint8(x, bits)), "binary16", "mxint8", op="block", random="bits:32")
    assert message in result.checks["execution"].findings[0].message


def test_a_format_without_a_dtype_comes_as_codes():
    def kernel(x, bits):
        assert x.dtype == np.int16
        return np.minimum((x + bits.astype(np.int32)) >> 8, 127)

    result = audit(kernel, "fixed:bits=16,frac=8", "int8", random="bits:8")
    assert result.passed, str(result)


def test_operands_come_in_their_own_dtypes():
    def add(x, x2, bits):
        assert (x.dtype, x2.dtype) == (np.float16, np.int8)
        return to_integer(x.astype(np.float64) + x2, bits, -128, 127)

    options = {"op": "add", "from2": np.int8, "random": "bits:32"}
    result = audit(add, "binary16", "int8", **options)
    assert result.passed, str(result)
    assert "neighbors" in audit(lambda x, x2, bits: add(x, ~x2, bits), "binary16", "int8", **options).failed


def test_every_option_is_a_typed_keyword():
    options = {name.replace("-", "_") for name in _core.option_names()}
    assert options == set(sraudit.Options.__annotations__)


def test_a_finding_advises_keywords_and_the_provenance_names_the_libraries():
    result = audit(lambda x, bits: rounded(x, bits << 13), random="bits:3")
    assert result.checks["probability"].findings[0].accept == "expect='fastest:3'"
    assert json.loads(result.to_json())["provenance"]["numpy"] == np.__version__
