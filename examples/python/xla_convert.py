"""XLA's stochastic-convert, which JAX has no function for.

sraudit audit xla_convert.py:to_int8 --from float32 --to int8 --random bits:32 --expect xla --array jax
"""

import functools
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import mhlo


def tensor_of(x: Any, dtype: Any) -> Any:
    return ir.RankedTensorType.get(x.type.shape, ir.IntegerType.get_signless(8 * dtype.itemsize))


convert = Primitive("stochastic_convert")
convert.def_abstract_eval(lambda x, bits, dtype: jax.core.ShapedArray(x.shape, dtype))
mlir.register_lowering(
    convert, lambda ctx, x, bits, dtype: mhlo.StochasticConvertOp(tensor_of(x, dtype), x, bits).results
)


@functools.partial(jax.jit, static_argnums=2)
def stochastic_convert(x: Any, bits: Any, dtype: type) -> Any:
    return convert.bind(x, bits.astype(f"u{x.itemsize}"), dtype=np.dtype(dtype))


def to_int8(x: Any, bits: Any) -> Any:
    return stochastic_convert(x, bits, np.int8)


def to_int32(x: Any, bits: Any) -> Any:
    return stochastic_convert(x, bits, np.int32)
