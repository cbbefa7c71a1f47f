import pytest

import sraudit

jax = pytest.importorskip("jax")
optax = pytest.importorskip("optax")
jnp = jax.numpy


def in_binary32(inner):
    def widened(tree):
        return jax.tree.map(lambda leaf: leaf.astype(jnp.float32), tree)

    return optax.GradientTransformation(
        lambda params: inner.init(widened(params)),
        lambda updates, state, params: inner.update(widened(updates), state, widened(params)),
    )


def stochastic_add(param, update, key):
    bits = jax.lax.bitcast_convert_type(param + update, jnp.uint32) + jax.random.bits(key, param.shape, jnp.uint16)
    return jax.lax.bitcast_convert_type((bits >> 16).astype(jnp.uint16), jnp.bfloat16)


def apply_stochastically(params, updates, key):
    return jax.tree.map(stochastic_add, params, updates, optax.tree.split_key_like(key, params))


def apply_with_one_key(params, updates, key):
    return jax.tree.map(lambda param, update: stochastic_add(param, update, key), params, updates)


def causes(result):
    return {finding.cause for check in result.checks.values() for finding in check.findings}


def test_plain_adamw_loses_its_updates_and_its_second_moment():
    result = sraudit.audit_optimizer(optax.adamw(1e-4), steps=2048)
    assert {"lost-updates", "stuck-state"} <= causes(result)
    assert any("'nu'" in finding.message for finding in result.checks["trajectory"].findings)
    assert result.checks["resume"].verdict == "pass"


@pytest.mark.parametrize(
    ("apply", "expected"), [(apply_stochastically, set()), (apply_with_one_key, {"parameters-share-draws"})]
)
def test_the_users_own_way_to_apply_updates_is_judged(apply, expected):
    result = sraudit.audit_optimizer(in_binary32(optax.adamw(1e-4, weight_decay=0.1)), apply=apply, steps=512)
    assert causes(result) == expected
    assert result.checks["updates"].verdict == "pass"
