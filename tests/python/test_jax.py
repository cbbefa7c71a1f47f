import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import kernels
import sraudit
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
    assert len(lengths) < 40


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


def mixed(word):
    word = (word ^ word >> 16) * jnp.uint32(0x7FEB352D)
    word = (word ^ word >> 15) * jnp.uint32(0x846CA68B)
    return word ^ word >> 16


@jax.jit
def seeded(x, seed):
    places = jnp.arange(x.size, dtype=jnp.uint32)
    noise = mixed(mixed(mixed(seed) + places) ^ seed) >> 16
    return jnp.where(jnp.isnan(x), x, ((x.view(jnp.uint32) + noise) & jnp.uint32(0xFFFF0000)).view(jnp.float32))


def test_a_compiled_kernel_with_a_seed_passes():
    result = audit(seeded, jnp.float32, random="seed")
    assert result, str(result)


def seeds_given_to(wrap, **options):
    """The seeds and offsets of a few calls, as a kernel's body sees them."""
    seen = []

    def kernel(x, *integers):
        jax.debug.callback(lambda *values: seen.append([int(value) for value in values]), *integers, ordered=True)
        return x

    def plain(x, *integers):
        seen.append(list(integers))
        return x

    result = audit(wrap(kernel) if wrap else plain, at=1 + 2**-9, budget=100_000, supply_draws=False, **options)
    assert result.checks["execution"].verdict == "pass"
    jax.effects_barrier()
    return seen


def in_a_wrapper(kernel):
    compiled = jax.jit(kernel)
    return lambda *arguments: compiled(*arguments)


@pytest.mark.parametrize(
    ("wrap", "array"),
    [(jax.jit, "jax"), (jax.jit, "numpy"), (in_a_wrapper, "jax"), (lambda f: partial(jax.jit(f)), "numpy")],
)
@pytest.mark.parametrize(("random", "bits"), [("seed", 32), ("seed:64+offset", 64)])
def test_every_bit_of_a_seed_reaches_a_compiled_kernel(wrap, array, random, bits):
    due = seeds_given_to(None, random=random)
    assert any(seed >> bits - 1 for seed, *_ in due)
    jax.config.update("jax_enable_x64", bits == 64)
    try:
        assert seeds_given_to(wrap, random=random, array=array) == due
    finally:
        jax.config.update("jax_enable_x64", False)


@pytest.mark.parametrize("random", ["seed:64", "seed+offset"])
def test_seeds_and_offsets_are_never_narrowed(random):
    with pytest.raises(ValueError, match="JAX_ENABLE_X64"):
        audit(jax.jit(lambda x, *integers: x), random=random, array="jax")


def test_a_seed_is_an_int_outside_compiled_code():
    def kernel(x, seed):
        assert isinstance(seed, int)
        assert seed << 40 >> 40 == seed
        assert (np.zeros(1, np.uint64) + seed).dtype == np.uint64
        assert jax.random.key_data(jax.random.key(seed))[-1] == jnp.uint32(seed) == jnp.array([seed], jnp.uint32)[0]
        jax.random.fold_in(jax.random.key(0), seed)
        return kernels.seeded(np.asarray(x), seed)

    result = audit(kernel, random="seed", array="jax", at=1 + 2**-9, budget=100_000)
    assert result.checks["execution"].verdict == "pass", str(result)


def test_padding_hides_no_last_tile():
    def kernel(x, seed):
        whole = x.size // 128 * 128 if x.size > 2000 else x.size
        return seeded(x, seed).at[whole:].set((x[whole:].view(jnp.uint32) & jnp.uint32(0xFFFF0000)).view(jnp.float32))

    assert "batch" in audit(kernel, random="seed", array="jax").failed


def test_a_compiled_kernel_with_a_key_needs_no_option_and_is_counted():
    @jax.jit
    def kernel(key, x):
        noise = jax.random.bits(key, x.shape, jnp.uint16)
        return jnp.where(jnp.isnan(x), 0x7FC0, (x.view(jnp.uint32) + noise) >> 16).astype(jnp.uint16).view(jnp.bfloat16)

    result = sraudit.assert_conforms(kernel, effort="quick", shape=(64, 256))
    assert result.bias.worst == 0
    assert not result.bias.estimated
