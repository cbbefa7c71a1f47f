"""APyTypes' stochastic addition in binary16.

sraudit audit apytypes_add.py:add --op add --from binary16 --to binary16 --random seed
"""

import numpy as np
from apytypes import APyFloatArray, APyFloatQuantizationContext, QuantizationMode


def add(x: np.ndarray, x2: np.ndarray, seed: int) -> np.ndarray:
    left, right = (APyFloatArray.from_bits(one.view(np.uint16), exp_bits=5, man_bits=10) for one in (x, x2))
    with APyFloatQuantizationContext(QuantizationMode.STOCH_WEIGHTED, seed):
        return (left + right).to_numpy()
