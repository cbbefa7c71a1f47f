"""AdamW on bfloat16 parameters, in right ways and with planted faults."""

import time

import torch


def stochastic(x, noise):
    return ((x.view(torch.int32) + noise) & -65536).view(torch.float32).bfloat16()


class AdamW(torch.optim.Optimizer):
    """`weights` is "sr", "nearest", "kahan" or "master", and `moments` "sr", "nearest" or "wide"."""

    def __init__(self, params, weights="sr", moments="sr", fault=None, lr=1e-4, beta2=0.999, decay=0.1):
        super().__init__(params, {"lr": lr})
        self.weights, self.moments, self.fault, self.beta2, self.decay = weights, moments, fault, beta2, decay
        self.generator = None
        if fault in ("own generator", "seed from the clock"):
            self.generator = torch.Generator().manual_seed(time.time_ns() if fault == "seed from the clock" else 5)

    def noise(self, like, step, index, role):
        seed = {
            "frozen seed": 3 * index + role,
            "one seed for all parameters": 3 * step + role,
            "one draw for weight and moment": 64 * step + 2 * index + (role == 2),
            "seed is step plus index": 3 * (step + index) + role,
            "counted seeds": 64 * step + 3 * index + role,
        }.get(self.fault)
        generator = self.generator if seed is None else torch.Generator().manual_seed(seed)
        shape = like.shape[-1:] if self.fault == "one row of noise" else like.shape
        most = 1 << 15 if self.fault == "short noise" and role == 1 else 1 << 16
        return torch.randint(most, shape, dtype=torch.int32, generator=generator)

    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        if self.fault != "state cast on load":
            for index, p in enumerate(self.param_groups[0]["params"]):
                self.state[p] = dict(saved["state"][index])

    @torch.no_grad()
    def step(self):
        for index, p in enumerate(self.param_groups[0]["params"]):
            state = self.state[p]
            if not state:
                state["step"] = 0
                for name in ("m", "v"):
                    state[name] = torch.zeros_like(p, dtype=torch.float32 if self.moments == "wide" else p.dtype)
                if self.weights == "kahan":
                    state["rest"] = torch.zeros_like(p)
                if self.weights == "master":
                    state["master"] = p.to(torch.float32, copy=True)
            state["step"] += 1
            self.update(p, state, index)

    def update(self, p, state, index):
        step, lr, g = state["step"], self.param_groups[0]["lr"], p.grad.float()

        def store(target, value, how, role):
            is_random = how == "sr" and target.dtype == torch.bfloat16
            target.copy_(stochastic(value, self.noise(value, step, index, role)) if is_random else value)

        m = state["m"].float().lerp(g, 0.1)
        v = state["v"].float().lerp(g * g, 1 - self.beta2)
        store(state["m"], m, self.moments, 1)
        store(state["v"], v, self.moments, 2)
        change = -lr / (1 - 0.9**step) * m / ((v / (1 - self.beta2**step)).sqrt() + 1e-8)
        old = state.get("master", p)
        if self.fault == "decay rounded first":
            p.mul_(1 - lr * self.decay)
        else:
            change -= lr * self.decay * old.float()
        new = old.float() + (change + state["rest"].float() if "rest" in state else change)
        store(p, new, self.weights, 0)
        if self.fault == "plain copy after":
            p.copy_(new)
        if "rest" in state:
            state["rest"].copy_(new - p.float())
        if "master" in state:
            state["master"].copy_(new)


def right(params):
    return AdamW(params)


def stuck(params):
    return AdamW(params, moments="nearest")


def plain(params):
    return torch.optim.AdamW(params, lr=1e-4, weight_decay=0.1)


class SGD(torch.optim.Optimizer):
    """Its momentum is rounded to nearest. With `bits=None` its weights have a compensation term in place of SR."""

    def __init__(self, params, lr=1e-3, momentum=0.0, bits=16):
        super().__init__(params, {"lr": lr})
        self.momentum, self.bits = momentum, bits

    @torch.no_grad()
    def step(self):
        lr = self.param_groups[0]["lr"]
        for p in self.param_groups[0]["params"]:
            step = self.state[p].setdefault("buffer", torch.zeros_like(p)).mul_(self.momentum).add_(p.grad)
            if self.bits is None:
                rest, old = self.state[p].setdefault("rest", torch.zeros_like(p)).sub_(step, alpha=lr), p.clone()
                rest.add_(old.sub_(p.add_(rest)))
            else:
                noise = torch.randint(1 << self.bits, p.shape, dtype=torch.int32) << 16 - self.bits
                p.copy_(stochastic(p.float() - lr * step.float(), noise))
