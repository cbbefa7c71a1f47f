"""The example's verdict on APyTypes, and the same fault by a direct call."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import sraudit

apytypes = pytest.importorskip("apytypes")


@pytest.mark.skipif(apytypes.__version__ != "0.5.1", reason="the fault is that version's")
def test_a_difference_that_is_the_smallest_normal_value_is_lost():
    add = runpy.run_path(str(Path(__file__).parents[2] / "examples/python/apytypes_add.py"))["add"]
    result = sraudit.audit(add, "binary16", "binary16", op="add", random="seed", effort="quick")
    assert [name for name, check in result.checks.items() if check.verdict == "fail"] == ["exact-values"]
    x, x2 = np.array([[0x0401], [0x8001]], np.uint16).view(np.float16)
    assert x + x2 == 2.0**-14
    assert add(x, x2, seed=1) == 0
