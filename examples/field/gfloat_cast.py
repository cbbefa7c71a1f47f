"""gfloat's round_ndarray, which takes its random bits."""

from typing import Any

import gfloat
import numpy as np
from gfloat.formats import format_info_ocp_e4m3, format_info_ocp_e5m2


def to_e4m3(x: Any, bits: Any) -> Any:
    mode = gfloat.RoundMode.Stochastic
    return gfloat.round_ndarray(format_info_ocp_e4m3, x.astype(np.float64), mode, srbits=bits, srnumbits=16)


def to_e5m2_fastest(x: Any, bits: Any) -> Any:
    mode = gfloat.RoundMode.StochasticFastest
    return gfloat.round_ndarray(format_info_ocp_e5m2, x.astype(np.float64), mode, srbits=bits, srnumbits=3)
