"""SGD that rounds its bfloat16 weights stochastically: sraudit optimizer optimizer.py:make"""

from collections.abc import Iterable

import torch


class StochasticSGD(torch.optim.Optimizer):
    def __init__(self, params: Iterable[torch.Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for p in group["params"]:
                new = p.float() * (1 - group["lr"] * group["weight_decay"]) - group["lr"] * p.grad.float()
                noise = torch.randint_like(new, 1 << 16, dtype=torch.int32)
                p.copy_(((new.view(torch.int32) + noise) & -0x10000).view(torch.float32))


def make(params: list[torch.Tensor]) -> StochasticSGD:
    return StochasticSGD(params, lr=0.01, weight_decay=0.001)
