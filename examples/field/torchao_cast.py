"""The cast of torchao's optimisers."""

from torchao.optim.quant_utils import _fp32_to_bf16_sr

to_bfloat16 = _fp32_to_bf16_sr
