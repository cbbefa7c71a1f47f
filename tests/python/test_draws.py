"""Supplying the draws of NumPy's samplers."""

import functools
import random

import numpy as np
import pytest
from numpy.random import default_rng, random_sample

import kernels
from auditing import audit
from frames import mixed, supplied_results, supply_of, threshold_is_exact
from sraudit._draws.sampler import float_sampler, integer_sampler
from sraudit._errors import CallError

GENERATOR = np.random.default_rng(1)
STATE = np.random.RandomState(1)


def by_integers(x, noise):
    return kernels.right(x, noise.astype(np.uint32))


def by_floats(x, u):
    return by_integers(x, np.floor(u * 2**16))


class Rounder:
    def __init__(self):
        self.parts = {"generator": None}

    def __call__(self, x):
        self.parts["generator"] = self.parts["generator"] or np.random.default_rng(2)
        return by_floats(x, self.parts["generator"].random(x.shape))


def closure():
    draw = np.random.default_rng(3).random
    return lambda x: by_floats(x, draw(x.shape, np.float32))


def with_default(x, source=GENERATOR):
    return by_integers(x, source.integers(-(2**15), 2**15 - 1, x.shape, np.int16, endpoint=True).astype(int) + 2**15)


def in_two_parts(x):
    noise = [np.random.randint(2**16, size=size) for size in (x.size // 3, x.size - x.size // 3)]
    return by_integers(x, np.concatenate(noise).reshape(x.shape))


@pytest.mark.parametrize(
    ("kernel", "kind", "name", "bits"),
    [
        (lambda x: by_floats(x, np.random.rand(*x.shape)), "hidden", "rand", 53),
        (lambda x: by_floats(x, np.random.uniform(-0.5, 0.5, x.shape) + 0.5), "hidden", "uniform", 53),
        (lambda x: by_floats(x, random_sample(x.shape)), "hidden", "random_sample", 53),
        (lambda x: by_integers(x, STATE.randint(0, 2**16, x.shape)), "hidden", "randint", 16),
        (lambda x: by_integers(x, GENERATOR.integers(2**31 - 1, size=x.shape) >> 15), "hidden", "integers", 31),
        (lambda x: by_integers(x, GENERATOR.integers(0, 2**64, x.shape, np.uint64) >> 48), "hidden", "integers", 64),
        (in_two_parts, "hidden", "randint", 16),
        (Rounder(), "hidden", "Generator.random", 53),
        (Rounder().__call__, "hidden", "Generator.random", 53),
        (closure(), "hidden", "Generator.random", 24),
        (with_default, "hidden", "integers", 16),
        (functools.partial(with_default, source=default_rng(4)), "hidden", "integers", 16),
        (functools.partial(lambda source, x: with_default(x, source), default_rng(4)), "hidden", "integers", 16),
        (with_default, "generator", "integers", 16),
        (lambda x, seed: with_default(x, default_rng(seed)), "seed", "integers", 16),
        (lambda x, seed: with_default(x, np.random.Generator(np.random.Philox(seed))), "seed", "integers", 16),
        (lambda x, seed: by_floats(x, np.random.RandomState(seed).rand(*x.shape)), "seed", "rand", 53),
    ],
)
def test_a_word_stands_for_a_draw(kernel, kind, name, bits):
    supplier, text = supply_of(kernel, random=kind)
    assert supplier, text
    assert text.endswith(name)
    assert supplier.bits == bits
    assert threshold_is_exact(supplier)


def raw(x):
    return (GENERATOR.bit_generator.random_raw(x.shape) >> 48).astype(int)


def draws(x):
    return GENERATOR.integers(2**16, size=x.shape)


@pytest.mark.parametrize(
    ("kernel", "why"),
    [
        (lambda x: by_integers(x, (draws(x) + draws(x)) // 2), "it draws twice for each element"),
        (lambda x: by_integers(x, draws(x[:1])), "it makes 1 draw for 4,096 elements"),
        (lambda x: by_integers(x, GENERATOR.integers(65535, size=x.shape)), "is no power of two"),
        (lambda x: by_integers(x, GENERATOR.integers(draws(x) + 1)), "a range for each element"),
        (lambda x: by_floats(x, np.random.normal(size=x.shape) % 1), "numpy.random.normal"),
        (lambda x: by_integers(x, GENERATOR.permutation(draws(x))), "Generator.permutation"),
        (lambda x: by_integers(x, draws(x) ^ (random.random() > 2)), "Python's own generator"),
        (lambda x: by_integers(x, raw(x)), "not seen to call a sampler"),
        (lambda x: by_integers(x, draws(x) ^ raw(x)), "depend on more"),
    ],
)
def test_other_uses_of_randomness_are_not_supplied(kernel, why):
    supplier, text = supply_of(kernel)
    assert supplier is None
    assert why in text


def test_a_seed_must_reach_the_results_through_the_sampler_alone():
    def kernel(x, seed):
        return by_integers(x, default_rng(seed).integers(2**16, size=x.shape) ^ seed * 0x9E37 % 2**16)

    assert supply_of(kernel, random="seed") == (
        None,
        "its results depend on more than its draws from numpy.random.Generator.integers",
    )


def test_a_call_that_draws_otherwise_is_refused_even_if_the_kernel_catches_it():
    def kernel(x):
        try:
            return by_integers(x, GENERATOR.integers(2**16 if x.size > 9 else 2**8, size=x.shape))
        except Exception:
            return x

    with pytest.raises(CallError, match="other parameters"):
        supplied_results(supply_of(kernel)[0], mixed(3), [0, 0, 0])


def test_nothing_stays_swapped_after_an_interruption():
    def kernel(x):
        y = by_integers(x, draws(x))
        if x.size == 1:
            raise KeyboardInterrupt
        return y

    before = dict(vars(np.random)), GENERATOR
    with pytest.raises(KeyboardInterrupt):
        supplied_results(supply_of(kernel)[0], mixed(1), [0])
    assert (vars(np.random), GENERATOR) == before
    assert type(GENERATOR) is np.random.Generator


@pytest.mark.parametrize(("true_bits", "is_explained"), [(23, False), (24, True), (25, False)])
def test_a_model_explains_only_draws_of_its_own_resolution(true_bits, is_explained):
    real = (default_rng(1).integers(2**true_bits, size=4096) / 2**true_bits).astype(np.float32)
    assert float_sampler("rand", "float32", 0, 1, 24).explains(real) == is_explained


def test_the_model_of_curand_gives_its_draws_in_rising_order():
    sampler = float_sampler("rand", "float32", 0, 1, 32, is_curand=True)
    words = np.arange(-1000, 1000).astype(np.uint32)
    real = words.astype(np.float32) * np.float32(2**-32) + np.float32(2**-33)
    assert np.array_equal(sampler.draws(np.sort(words + np.uint32(128))), np.sort(real % 1))


def test_a_short_range_never_gives_its_bound():
    sampler = integer_sampler("randint", "int32", 0, 2**31 - 1)
    assert sampler.draws(np.array([2**31 - 1], np.uint32)) == 2**31 - 2


def test_a_range_whose_last_draw_rounds_to_its_bound_is_not_explained():
    sampler = float_sampler("uniform", "float32", 0.25, 1.25, 24)
    assert not sampler.explains(sampler.draws(default_rng(1).integers(2**24, size=4096, dtype=np.uint32)))


def test_an_audit_counts_exactly_and_leaves_the_global_generator_as_it_was():
    np.random.seed(5)
    result = audit(lambda x: by_integers(x, np.random.randint(2**13, size=x.shape) << 3), random="hidden")
    assert result.identified == ("fastest", 13)
    assert np.random.rand() == np.random.RandomState(5).rand()


def test_draws_that_go_to_other_elements_are_sampled():
    result = audit(lambda x: by_integers(x, np.flip(draws(x))), random="hidden")
    assert result, str(result)
    assert "sampled" in [fact.id for fact in result.facts]
