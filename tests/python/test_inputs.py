"""What a kernel is given."""

import sys

import ml_dtypes
import numpy as np
import pytest

import kernels
from auditing import audit, only_finding


@pytest.mark.parametrize(
    ("source", "code"),
    [(np.float32, 0x7F800001), (np.float64, 0x7FF0000000000001), (np.float16, 0x7C01), (ml_dtypes.bfloat16, 0x7F81)],
)
def test_a_signalling_nan_arrives_intact(source, code):
    seen = set()

    def kernel(x, bits):
        assert x.dtype == source
        seen.update(x.view(f"u{x.itemsize}").tolist())
        return x

    audit(kernel, source, "e5m2", at=hex(code))
    assert code in seen


@pytest.mark.parametrize(("bits", "dtype"), [(32, np.uint32), (64, np.uint64)])
def test_words_are_unsigned(bits, dtype):
    def kernel(x, words):
        assert words.dtype == dtype
        return kernels.right(x, (words >> bits - 16).astype(np.uint32))

    assert audit(kernel, random=f"bits:{bits}")


def test_a_kept_input_is_the_kernels_own():
    kept = []

    def kernel(x, bits):
        if kept:
            kept[-1][0][...] = 7
        if len(kept) < 200:
            kept.append((x, bits, bits.copy()))
        return kernels.right(x, bits)

    assert audit(kernel)
    assert all((bits == copy).all() for _, bits, copy in kept)


def test_arrays_come_at_the_alignments_that_batch_chooses():
    result = audit(lambda x, bits: kernels.right(x, bits * (x.ctypes.data % 16 == 0)))
    assert "alignment" in only_finding(result, "batch").message


def test_a_write_to_the_input_fails_batch_alone_and_names_its_line():
    finding = only_finding(audit(kernels.in_place), "batch")
    assert finding.message == "the kernel writes to its inputs"
    assert "x[:] = right(x, bits)" in finding.traceback


def test_a_write_to_the_words_fails_batch():
    def kernel(x, bits):
        y = kernels.right(x, bits)
        bits += 1
        return y

    assert "bits += 1" in only_finding(audit(kernel), "batch").traceback


@pytest.mark.parametrize(("source", "dtype"), [("int12", np.uint16), ("uint3", np.uint8), ("float:e=4,m=6", np.uint16)])
def test_a_format_with_no_dtype_comes_as_codes_without_ml_dtypes(source, dtype, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    seen = set()

    def kernel(x, bits):
        seen.add(x.dtype.type)
        return np.zeros(x.size)

    audit(kernel, source, "e5m2", at=1)
    assert seen == {dtype}


def test_a_format_whose_dtype_is_missing_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(ValueError, match="needs the package ml_dtypes"):
        audit(kernels.right, "int4", "e2m1")


def test_a_dtype_of_triton_is_read_by_its_name():
    language = pytest.importorskip("triton.language")
    result = audit(kernels.right, language.float32, language.bfloat16, intermediate=language.float64, at=1)
    assert "binary32 -> bfloat16" in str(result)


@pytest.mark.parametrize("keyword", ["tolerance", "expect", "seed", "overflow"])
def test_false_is_no_value_for_a_keyword_that_takes_one(keyword):
    with pytest.raises(ValueError, match=f"{keyword} takes a value, not False"):
        audit(kernels.right, **{keyword: False})
