"""Block quantisers through the Python front."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import sraudit

EXAMPLES = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "python" / "quantisers.py"))


def test_gfloat_mxfp4_rounds_ideally_under_a_scale_that_clips():
    pytest.importorskip("gfloat")
    kernel = EXAMPLES["gfloat_mxfp4"]
    with pytest.raises(AssertionError, match="the scale rule floor leaves them past the top code"):
        sraudit.assert_conforms(kernel, "float32", "mxfp4", random="bits:32", effort="quick")
    sraudit.assert_conforms(kernel, "float32", "mxfp4", random="bits:32", effort="quick", scale_rule="floor")


def causes(result):
    return [f"{check.id}: {finding.cause}" for check in result.checks.values() for finding in check.findings]


def rounded(targets, seed):
    below = np.floor(targets)
    return (
        (below + (np.random.default_rng(seed).random(targets.shape) < targets - below)).clip(-127, 127).astype(np.int8)
    )


def in_blocks(pad):
    """Blocks of 32 along the last axis. `pad` completes a row whose last block is partial."""

    def quantise(x, seed):
        columns = x.shape[-1]
        rows = x.reshape(-1, columns)
        blocks = pad(rows, -columns % 32).reshape(len(rows), -1, 32)
        scales = np.maximum(np.abs(blocks).max(axis=-1, keepdims=True) / 127, np.float32(2**-126))
        with np.errstate(invalid="ignore"):
            return rounded((blocks / scales).reshape(len(rows), -1)[:, :columns], seed).reshape(x.shape), scales

    return quantise


def audit_blocks(pad):
    options = {"block": 32, "scale_format": "float32", "output": "code", "effort": "quick"}
    return sraudit.audit(in_blocks(pad), "float32", "int8", **options)


def test_a_last_partial_block_is_tried_unasked():
    right = audit_blocks(lambda rows, more: np.pad(rows, ((0, 0), (0, more))))
    assert right.verdict == "pass"
    assert "partial" not in right.covered.refused
    wrapped = audit_blocks(lambda rows, more: np.pad(rows, ((0, 0), (0, more)), mode="wrap"))
    assert causes(wrapped) == ["batch: misplaced-scale"]


def test_a_kernel_may_refuse_a_partial_block():
    result = audit_blocks(lambda rows, more: rows)
    assert result.verdict == "pass"
    assert "a last partial block" in result.covered.refused


def test_nvfp4_by_cvt_rs_passes_with_its_sharing_declared():
    pytest.importorskip("ml_dtypes")
    options = {"random": "bits:32", "lanes": 4, "output": "code", "scale_rule": "nearest", "effort": "quick"}
    result = sraudit.audit(EXAMPLES["nvfp4_cvt_rs"], "float32", "nvfp4", shared_bits=True, **options)
    assert result.verdict == "pass"
    assert min(bound["bias"] for bound in json.loads(result.to_json())["ruled_out"]) < 2**-6


def test_torchao_rows_are_audited_as_they_ship():
    pytest.importorskip("torchao")
    result = sraudit.audit(EXAMPLES["torchao_int8"], array="torch", effort="quick")
    assert [cause.split(":")[0] for cause in causes(result)] == ["neighbors", "exact-values"]
    assert any(fact.id == "block-shapes" and "4096" in fact.text for fact in result.facts)


def test_qwix_has_one_draw_for_a_row_by_default():
    pytest.importorskip("qwix")
    options = {"array": "jax", "effort": "quick", "range": "2^-40:", "allow_clipping": True}
    assert "lanes: shared-draws" in causes(sraudit.audit(EXAMPLES["qwix_default_noise"], **options))


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("mxfp6", {}, "two MXFP6 formats"),
        ("e2m1", {"scale_rule": "floor"}, "is for a block quantiser"),
        ("mxfp4", {"op": "quantise"}, "chooses its own scales"),
        ("mxfp4", {"block": 2}, "from 4 to 65,536 elements"),
        ("uint8", {"block": 32}, "its elements are signed"),
    ],
)
def test_options_that_describe_no_quantiser_are_refused(to, options, message):
    with pytest.raises(ValueError, match=message):
        sraudit.audit(lambda x: x, "float32", to, random="hidden", **options)
