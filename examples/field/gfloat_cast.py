"""gfloat's round_ndarray, which takes its random bits."""

from typing import Any

from gfloat import RoundMode, round_ndarray
from gfloat.formats import format_info_ocp_e4m3, format_info_ocp_e5m2


def to_e4m3(x: Any, bits: Any) -> Any:
    return round_ndarray(format_info_ocp_e4m3, x.astype(float), RoundMode.Stochastic, srbits=bits, srnumbits=16)


def to_e5m2_fastest(x: Any, bits: Any) -> Any:
    return round_ndarray(format_info_ocp_e5m2, x.astype(float), RoundMode.StochasticFastest, srbits=bits, srnumbits=3)
