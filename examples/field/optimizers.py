"""Published optimisers at one learning rate and weight decay: sraudit optimizer optimizers.py:NAME"""

import importlib
from collections.abc import Callable


def _maker(module: str, name: str, **options: object) -> Callable[[object], object]:
    return lambda params: getattr(importlib.import_module(module), name)(params, lr=1e-4, weight_decay=0.01, **options)


torchao = _maker("torchao.optim", "_AdamW", bf16_stochastic_round=True)
torchao_short_memory = _maker("torchao.optim", "_AdamW", bf16_stochastic_round=True, betas=(0.9, 0.95))
torchao_8_bit = _maker("torchao.optim", "AdamW8bit", bf16_stochastic_round=True)
adamw_bf16 = _maker("adamw_bf16", "AdamWBF16")
heavyball = _maker("heavyball", "AdamW", betas=(0.9, 0.999), storage_dtype="bfloat16")
torchastic = _maker("torchastic", "AdamW")
adv_optm = _maker("adv_optm", "AdamW_adv")
optimi = _maker("optimi", "AdamW")
stable_adamw = _maker("pytorch_optimizer", "StableAdamW")
schedulefree = _maker("schedulefree", "AdamWScheduleFree")
lion = _maker("lion_pytorch", "Lion")
pytorch = _maker("torch.optim", "AdamW")
