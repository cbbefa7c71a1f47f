"""Supplying the draws of JAX's samplers."""

import numpy as np
import pytest

from frames import mixed, supply_of, threshold_is_exact

jax = pytest.importorskip("jax")
jnp = jax.numpy


def by_integers(x, noise):
    return ((x.view(jnp.uint32) + noise.astype(jnp.uint32)) & jnp.uint32(0xFFFF0000)).view(jnp.float32)


def by_bits(x, key):
    return by_integers(x, jax.random.bits(key, x.shape, jnp.uint16))


def by_uniform(key, x):
    return by_integers(x, (jax.random.uniform(key, x.shape, minval=-0.5, maxval=0.5) + 0.5) * 2**16)


def by_randint(x, key):
    return by_integers(x, jax.random.randint(key, x.shape, 0, 2**16))


@pytest.mark.parametrize(
    ("kernel", "name", "bits"),
    [(by_bits, "bits", 16), (by_uniform, "uniform", 23), (jax.jit(by_randint), "randint", 16)],
)
def test_a_word_stands_for_a_draw(kernel, name, bits):
    supplier, text = supply_of(kernel, random="key")
    assert (text, supplier.bits) == (f"jax.random.{name}", bits)
    assert threshold_is_exact(supplier)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_jitted_kernel_keeps_its_own_draws_afterwards(is_wrapped):
    jitted, sampler = jax.jit(lambda x, key: by_bits(x, key)), jax.random.bits
    assert threshold_is_exact(supply_of((lambda x, key: jitted(x, key)) if is_wrapped else jitted, random="key")[0])
    assert jax.random.bits is sampler
    x, key = jnp.asarray(mixed(2, 2)), jax.random.key(1)
    assert np.array_equal(jitted(x, key), by_bits(x, key))


def test_draws_under_vmap_are_not_supplied():
    def kernel(x, key):
        return jax.vmap(by_bits)(x.reshape(2, -1), jax.random.split(key)).reshape(x.shape)

    assert supply_of(kernel, random="key") == (None, "it draws inside a JAX transformation")
