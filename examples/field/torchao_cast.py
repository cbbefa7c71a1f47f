"""The cast of torchao's optimisers, which run it under torch.compile."""

import torch
from torchao.optim.quant_utils import _fp32_to_bf16_sr

to_bfloat16 = _fp32_to_bf16_sr
to_bfloat16_compiled = torch.compile(_fp32_to_bf16_sr, fullgraph=True, dynamic=False)
