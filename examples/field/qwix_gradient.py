"""Is the weight gradient of Qwix's quantised product unbiased? qwix_gradient.py QTYPE [GRADIENT_SCALE]"""

import functools
import sys

import jax
from qwix._src.core import dot_general_qt, stochastic_rounding

import sraudit


@functools.partial(jax.jit, static_argnames="qtype")
def weight_gradient(x: jax.Array, g: jax.Array, key: jax.Array, qtype: str) -> jax.Array:
    config = dot_general_qt.DotGeneralQtConfig(
        drhs_grad_qtype=qtype if qtype == "nvfp4" else jax.numpy.dtype(qtype),
        drhs_tile_size=16 if qtype == "nvfp4" else None,
        drhs_stochastic_rounding_noise_fn=jax.tree_util.Partial(stochastic_rounding.uniform_noise, key),
    )
    weights = jax.numpy.zeros((x.shape[1], g.shape[1]))
    _, backward = jax.vjp(lambda w: dot_general_qt.dot_general_qt(x, w, (((1,), (0,)), ((), ())), config), weights)
    return backward(g)[0]


if __name__ == "__main__":
    x, g = jax.random.normal(jax.random.key(0), (2, 128, 128))
    f = functools.partial(weight_gradient, qtype=sys.argv[1])
    print(sraudit.audit_unbiased(f, lambda x, g: x.T @ g, x, g * float(sys.argv[2] if sys.argv[2:] else 1)))
