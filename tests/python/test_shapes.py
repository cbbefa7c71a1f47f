"""Kernels whose arrays are not those of a plain cast."""

import numpy as np
from auditing import audit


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
