"""QPyTorch's quantisers. Its first import compiles an extension, which needs ninja and a C++ compiler."""

from functools import partial

from qtorch.quant import fixed_point_quantize, float_quantize

to_e5m2 = partial(float_quantize, exp=5, man=2, rounding="stochastic")
to_fixed = partial(fixed_point_quantize, wl=8, fl=4, rounding="stochastic")
