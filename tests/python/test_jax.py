import runpy
from pathlib import Path

import numpy as np
import pytest

import kernels
from auditing import audit

jax = pytest.importorskip("jax")
jnp = jax.numpy


def test_a_compiled_kernel_passes():
    @jax.jit
    def kernel(x, bits):
        return jnp.where(jnp.isnan(x), 0x7FC0, (x.view(jnp.uint32) + bits) >> 16).astype(jnp.uint16).view(jnp.bfloat16)

    result = audit(kernel, jnp.float32, jnp.bfloat16)
    assert result, str(result)


def test_calls_have_few_lengths_and_some_are_odd():
    lengths = set()

    def kernel(x, bits):
        lengths.add(x.size)
        y = kernels.right(np.asarray(x), np.asarray(bits))
        y[x.size // 8 * 8 :] = 0
        return y

    assert "batch" in audit(kernel, array="jax").failed
    assert len(lengths) < 20


def test_a_signalling_nan_arrives_intact():
    seen = set()

    def kernel(x, bits):
        assert isinstance(x, jax.Array)
        seen.update(np.asarray(x).view(np.uint32).tolist())
        return x

    audit(kernel, array="jax:cpu", at="0x7f800001", word=0)
    assert 0x7F800001 in seen


def test_inputs_are_never_narrowed():
    with pytest.raises(ValueError, match="JAX_ENABLE_X64"):
        audit(kernels.right, "binary64", array="jax")


def test_xlas_own_stochastic_convert_follows_its_contract():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/python/xla_convert.py"))
    result = audit(example["to_int8"], "binary32", "int8", random="bits:32", expect="xla", array="jax")
    assert result, str(result)
