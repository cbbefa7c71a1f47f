import os
import pickle
import signal
import threading
import time
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import kernels
import sraudit
from auditing import audit, only_finding


@pytest.mark.parametrize(
    ("kernel", "random"), [(kernels.right, "bits:16"), (kernels.seeded, "seed"), (kernels.hidden, "hidden")]
)
def test_right_kernels_pass_in_each_style(kernel, random):
    result = audit(kernel, random=random)
    assert result, str(result)


def test_a_result_is_typed_and_survives_json():
    result = audit(lambda x, bits: kernels.right(x, bits << 13), random="bits:3")
    assert not result
    assert result.identified == ("fastest", 3)
    assert result.bias.mean == Fraction(-1, 16) + Fraction(1, 2**17)
    assert result.checks["neighbors"].verdict == "pass"
    assert str(result).startswith("FAIL")
    assert sraudit.Result.from_json(result.to_json()) == result
    with pytest.raises(ValueError, match="not the result of an audit"):
        sraudit.Result.from_json("{}")


def test_the_failure_text_starts_with_the_finding():
    with pytest.raises(AssertionError, match=r"^specials: the kernel loses NaN\n\nFAIL") as raised:
        sraudit.assert_conforms(kernels.loses_nan, "binary32", "bfloat16", random="bits:16", effort="quick")
    assert pickle.loads(pickle.dumps(raised.value)).result == raised.value.result


def test_an_inconclusive_audit_does_not_conform():
    with pytest.raises(sraudit.ConformanceError, match="inconclusive: there is nothing to round"):
        sraudit.assert_conforms(lambda x: x, "binary16", "binary32", random="hidden", effort="quick")


def test_dtypes_name_formats():
    assert "binary32 -> bfloat16" in str(audit(kernels.right, np.dtype("f4"), ml_dtypes.bfloat16))


def test_keywords_are_the_options_of_the_command():
    result = audit(kernels.right, tolerance=2**-40, mean_tolerance=Fraction(1, 3), flush_to_zero=False, seed=7)
    assert "2^-40" in str(result)
    assert result.provenance["seed"] == "0x7"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random": None}, "say how many, as in random='bits:16'"),
        ({"random": "hidden"}, r"called as f\(x\), but it takes \(x, bits\)"),
        ({"efort": "quick"}, "no option efort"),
        ({"effort": "some"}, "^effort= takes one of"),
        ({"layout": "low"}, "^layout= says where a rule's bits are: add expect='RULE:N'$"),
        ({"lanes": 2, "random": "seed"}, "lanes= says .* random='bits:N'"),
        ({"at": "1e39"}, "^at='1e39' is outside the range of binary32"),
        ({"threads": 2}, "one thread"),
        ({"scalar": True}, "drop scalar=True, and"),
        ({"timeout": 1}, "no timeout can stop it"),
        ({"array": "cupy"}, "^array= takes numpy, torch or jax"),
        ({"to": "int64"}, "add output='code'$"),
    ],
)
def test_an_audit_that_cannot_run_raises(options, message):
    with pytest.raises(ValueError, match=message):
        audit(kernels.right, **options)


def test_a_report_advises_keywords_and_leaves_the_kernels_own_words_alone():
    assert "raise budget=" in str(audit(kernels.right, budget=1000))
    assert "raise budget=" in str(audit("builtin:even:16", budget=1000))

    def raises(x, bits):
        raise RuntimeError("run me with --seed 3")

    assert only_finding(audit(raises), "execution").message.endswith("run me with --seed 3")


def test_what_a_finding_accepts_can_be_pasted_in():
    def kernel(x, bits):
        return kernels.right(np.where(np.abs(x) < 2**-126, x * 0, x), bits)

    (accept,) = {finding.accept for check in audit(kernel).checks.values() for finding in check.findings} - {""}
    assert eval(f"audit(kernel, {accept})", {"audit": audit, "kernel": kernel})


def test_the_typed_options_are_those_of_the_command():
    assert {name.replace("_", "-") for name in sraudit.Options.__annotations__} == {*sraudit._core.option_names()}


def test_a_named_kernel_may_crash():
    assert "crashes" in only_finding(audit(f"{kernels.__file__}:crashes"), "execution").message
    assert audit("builtin:even:16", random=None).identified == ("ideal", 16)
    with pytest.raises(ValueError, match=r"^there is no file"):
        audit("missing.py:f")


def test_a_kernel_without_a_name_is_replayed_by_a_call(capsys):
    def kernel(x, bits):
        return kernels.loses_nan(x, bits)

    finding = only_finding(audit(kernel, flush_to_zero=False), "specials")
    exec(finding.replay, {"sraudit": sraudit, "kernel": kernel})
    assert finding.observed.partition(";")[0] in capsys.readouterr().out


def test_a_kernel_runs_on_the_calling_thread():
    threads = set()
    audit(lambda x, bits: threads.add(threading.get_ident()) or kernels.right(x, bits))
    assert threads == {threading.get_ident()}


def test_ctrl_c_stops_an_audit_at_once():
    calls = []

    def interrupted(x, bits):
        calls.append(time.monotonic())
        if len(calls) == 100:
            os.kill(os.getpid(), signal.SIGINT)
        return kernels.right(x, bits)

    # A test run that was started in the background inherits a SIGINT that is ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            audit(interrupted, effort="sweep")
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert len(calls) == 100
    assert time.monotonic() - calls[-1] < 1
