"""How a tensor's elements reach a kernel, and come back."""

import numpy as np
import pytest

import kernels
from auditing import audit, only_finding
from sraudit._keywords import in_keywords


def test_a_kernel_gets_every_kind_of_layout_and_may_return_any():
    seen = set()

    def kernel(x, bits):
        assert bits.shape == x.shape
        seen.add((x.ndim, x.flags.c_contiguous, x.size > 0 and 0 in x.strides))
        return np.array(kernels.right(x, bits), order="F")

    result = audit(kernel)
    assert result, str(result)
    assert not result.covered.refused
    assert {(0, True, False), (2, False, False), (2, False, True), (4, False, False)} <= seen


def test_memory_between_the_elements_is_unlike_them():
    def kernel(x, bits):
        if x.ndim == 2 and x.size and x.strides[1] == 2 * x.itemsize:
            x = np.lib.stride_tricks.as_strided(x, strides=(x.strides[0], x.itemsize))
        return kernels.right(x, bits)

    assert only_finding(audit(kernel), "batch").cause == "ignores-strides"


def in_place(x, bits):
    x[...] = kernels.right(x, bits)


def test_a_kernel_that_returns_none_has_its_results_read_from_x():
    result = audit(in_place, in_place=True)
    assert result, str(result)
    assert "in_place=True" in only_finding(audit(in_place), "batch").accept


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_kernel_that_forgets_to_return_is_told_so(is_declared):
    result = audit(lambda x, bits: None, in_place=is_declared)
    assert "returns None" in result.checks["execution"].findings[0].message


def test_a_scalar_operand_has_one_entry_or_is_a_float():
    seen = set()

    def kernel(x, x2: float, x3, bits):
        seen.add((type(x2), x3.size))
        return x

    audit(kernel, op="axpy", per_call=["x2", "x3"], budget=100_000)
    assert seen == {(float, 1)}


def test_a_range_may_be_a_pair():
    result = audit(kernels.loses_nan, range=(2**-6, None))
    assert result, str(result)
    assert result.range


def test_advice_keeps_an_open_range_and_a_named_block_whole():
    assert in_keywords("add --range 2^-6: or --effort quick: both do") == "add range='2^-6:' or effort='quick': both do"
    assert in_keywords("--block row (from a trial)") == "block='row' (from a trial)"
