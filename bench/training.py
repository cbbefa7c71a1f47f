"""Verdicts and times of audit_optimizer and audit_unbiased on one core: training.py RUNS [CASE...]"""

import collections
import functools
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

import sraudit

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
from optimizers import AdamW

A, B = torch.randn(2, 256, 256, generator=torch.Generator().manual_seed(0))
HADAMARD = functools.reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 8) / 16


def fp4(x: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    scale = x.abs().max() / 6
    size = x.abs() / scale
    gap = 0.5 + 0.5 * (size >= 2) + 1.0 * (size >= 4)
    return torch.floor(size / gap + torch.rand(x.shape, generator=generator)) * gap * scale * x.sign()


def product(a: torch.Tensor, b: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    return fp4(a, generator) @ fp4(b, generator).T


def one_seed(a: torch.Tensor, b: torch.Tensor, seed: int) -> torch.Tensor:
    return fp4(a, torch.Generator().manual_seed(seed)) @ fp4(b, torch.Generator().manual_seed(seed)).T


def mean_of(f: Callable[..., object]) -> Callable[..., sraudit.Result]:
    return functools.partial(sraudit.audit_unbiased, f, lambda a, b: a @ b.T, A, B)


def optimizer(**options: object) -> Callable[..., sraudit.Result]:
    return functools.partial(sraudit.audit_optimizer, functools.partial(AdamW, **options))


CASES = {
    "sr": optimizer(),
    "kahan": optimizer(weights="kahan"),
    "masters": optimizer(weights="master", moments="wide"),
    "stuck": optimizer(moments="nearest"),
    "decay-first": optimizer(fault="decay rounded first", decay=0.01),
    "plain-copy": optimizer(fault="plain copy after"),
    "frozen": optimizer(fault="frozen seed"),
    "one-draw": optimizer(fault="one draw for weight and moment"),
    "product": mean_of(product),
    "hadamard": mean_of(lambda a, b, generator: product(a @ HADAMARD, b @ HADAMARD, generator)),
    "one-seed": mean_of(one_seed),
    "one-percent": mean_of(lambda a, b, generator: 1.01 * product(a, b, generator)),
}


def main(runs: int, names: list[str]) -> None:
    torch.set_num_threads(1)
    for name in names or CASES:
        outcomes: collections.Counter[str] = collections.Counter()
        seconds = []
        for seed in range(1, runs + 1):
            start = time.perf_counter()
            result = CASES[name](seed=seed)
            seconds.append(time.perf_counter() - start)
            causes = [finding.cause for check in result.checks.values() for finding in check.findings]
            outcomes[" ".join([result.verdict, *causes])] += 1
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"{name}: {dict(outcomes)}, median {statistics.median(seconds):.1f} s, peak {megabytes} MB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
