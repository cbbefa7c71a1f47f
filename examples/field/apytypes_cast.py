"""APyTypes' casts in the mode STOCH_WEIGHTED."""

from typing import Any

import apytypes as apy

STOCHASTIC = apy.QuantizationMode.STOCH_WEIGHTED


def to_e5m2(x: Any, seed: int) -> Any:
    apy.set_float_quantization_seed(seed)
    return apy.APyFloatArray.from_array(x, 8, 23).cast(5, 2, quantization=STOCHASTIC).to_numpy()


def to_bfloat16(x: Any, seed: int) -> Any:
    apy.set_float_quantization_seed(seed)
    return apy.APyFloatArray.from_array(x, 8, 23).cast(8, 7, quantization=STOCHASTIC).to_numpy()


def to_int8(x: Any, seed: int) -> Any:
    """x holds the codes of fixed:bits=32,frac=24."""
    apy.set_fixed_quantization_seed(seed)
    return apy.APyFixedArray(x, 8, 24).cast(8, 0, STOCHASTIC, apy.OverflowMode.SAT).to_numpy()
