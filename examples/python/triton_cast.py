"""A Triton kernel from float32 to bfloat16, on a GPU.

sraudit audit triton_cast.py:to_bfloat16 --array torch:cuda --timeout 60
"""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit(do_not_specialize=["size", "seed"])
def _round(inputs, results, size, seed, block: tl.constexpr):
    index = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(inputs + index, mask=index < size)
    code = x.to(tl.uint32, bitcast=True)
    noise = tl.randint(seed, index).to(tl.uint32) & 0xFFFF
    rounded = tl.where(x != x, code | 0x400000, code + noise) >> 16
    tl.store(results + index, rounded.to(tl.uint16).to(tl.bfloat16, bitcast=True), mask=index < size)


def to_bfloat16(x: torch.Tensor, seed: int) -> torch.Tensor:
    x = x.contiguous()
    y = torch.empty_like(x, dtype=torch.bfloat16)
    _round[(triton.cdiv(x.numel(), BLOCK),)](x, y, x.numel(), seed, block=BLOCK)
    return y
