"""comfy-kitchen's stochastic_rounding_fp8, which takes a random byte for each element."""

import comfy_kitchen
import torch


def to_e4m3(x: torch.Tensor, bits: torch.Tensor) -> torch.Tensor:
    return comfy_kitchen.stochastic_rounding_fp8(x, bits.to(torch.uint8), torch.float8_e4m3fn)
