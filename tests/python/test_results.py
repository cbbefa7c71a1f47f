"""What a kernel may return."""

import sys

import ml_dtypes
import numpy as np
import pytest

import kernels
from auditing import audit, only_finding


def to_int8(x, bits):
    x = np.nan_to_num(x).astype(np.float64).clip(-128, 127)
    return np.copysign(np.floor(np.abs(x) + bits / 2**24), x)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float64, np.longdouble, ">f4"])
def test_values_may_come_in_any_dtype_that_holds_them(dtype):
    assert audit(lambda x, bits: kernels.right(x, bits).astype(dtype)).identified == ("ideal", 16)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64, np.float16])
def test_integers_may_come_in_any_dtype_that_holds_them(dtype):
    result = audit(lambda x, bits: to_int8(x, bits).astype(dtype), np.float16, np.int8, random="bits:24")
    assert result, str(result)


def test_results_may_be_strided_and_change_dtype():
    assert audit(lambda x, bits: kernels.right(x, bits).astype("f8" if x.size % 2 else "f4").repeat(2)[::2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.longdouble])
def test_a_result_one_last_place_off_is_not_rounded_into_a_right_one(dtype):
    def kernel(x, bits):
        y = kernels.right(x, bits).astype(dtype)
        return np.where(np.isfinite(y) & (y != x), np.nextafter(y, dtype(0)), y)

    assert "neighbors" in audit(kernel).failed


def test_a_large_integer_is_not_rounded_into_a_right_one():
    def audit_of(result):
        def kernel(x, bits):
            return np.sign(x).astype(np.int64) * result

        return audit(kernel, to="float:e=5,m=3,bias=-32", at=2**60)

    assert audit_of(2**60).failed == []
    assert audit_of(2**60 + 1).failed == ["exact-values"]


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.uint32, np.int64])
def test_codes_may_come_in_any_integers_that_hold_them(dtype):
    assert audit(lambda x, bits: kernels.codes(x, bits).astype(dtype), output="code")


@pytest.mark.parametrize(
    ("kernel", "output", "message"),
    [
        (lambda x, bits: None, "value", "returns None, not an array"),
        (lambda x, bits: x.tolist(), "value", "returns a list, not an array"),
        (lambda x, bits: x[:, None], "value", "shape is not its input's"),
        (lambda x, bits: x[1:], "value", "shape is not its input's"),
        (lambda x, bits: x.astype(np.float16), "value", "returns float16, which cannot hold the values of bfloat16"),
        (lambda x, bits: x.astype(complex), "value", "returns complex128, which cannot hold"),
        (lambda x, bits: x.astype(object), "value", "returns object, which cannot hold"),
        (kernels.codes, "value", "if these are codes, add output='code'"),
        (kernels.right, "code", "if these are values, drop output='code'"),
        (lambda x, bits: bits | 2**16, "code", "too wide to be a code of bfloat16"),
        (lambda x, bits: sys.exit(3), "value", "raises SystemExit: 3"),
    ],
)
def test_a_wrong_return_fails_execution(kernel, output, message):
    assert message in only_finding(audit(kernel, output=output), "execution").message


def test_an_exception_comes_with_its_input_and_traceback():
    result = audit(kernels.raises_on_infinity)
    finding = only_finding(result, "execution")
    assert finding.message == "the kernel raises OverflowError: too large"
    assert finding.witness.x & 0x7FFFFFFF == 0x7F800000
    assert 'raise OverflowError("too large")' in str(result)
    assert "_caller.py" not in finding.traceback
    assert result.checks["neighbors"].verdict == "pass"


class Exported:
    """An array of a library that is known only through DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


@pytest.mark.parametrize("view", [lambda y: y, lambda y: y.repeat(2)[::2], lambda y: y[::-1].copy()[::-1]])
def test_results_may_come_through_dlpack(view):
    assert audit(lambda x, bits: Exported(view(kernels.right(x, bits)))).identified == ("ideal", 16)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2fnuz"])
def test_dlpack_carries_the_dtypes_that_numpy_lacks(name):
    torch = pytest.importorskip("torch")
    result = audit(lambda x, bits: Exported(torch.from_numpy(x).to(getattr(torch, name))), to=name, at=1.5)
    assert result.checks["exact-values"].verdict == "pass", str(result)


def test_a_result_says_how_long_it_took():
    result = audit(kernels.right, at=1.5)
    assert result.seconds > 0
    assert f'time="{result.seconds:.3f}"' in result.with_fields(ticket=1).to_junit()
    assert result.to_json() == audit(kernels.right, at=1.5).to_json()
