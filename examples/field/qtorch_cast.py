"""QPyTorch's quantisers. Its first import compiles an extension, which needs ninja and a C++ compiler."""

from typing import Any

from qtorch.quant import fixed_point_quantize, float_quantize


def to_e5m2(x: Any) -> Any:
    return float_quantize(x, exp=5, man=2, rounding="stochastic")


def to_fixed(x: Any) -> Any:
    return fixed_point_quantize(x, wl=8, fl=4, rounding="stochastic")
