"""Times a standard audit of a PyTorch cast from float32 to bfloat16, and reads this process's peak memory.

Run it with OMP_NUM_THREADS=1. The time is that of the CPU, with the compiler's, and leaves out importing PyTorch.
"""

import argparse
import os
import resource

import torch

import sraudit


def to_bfloat16(x):
    noise = torch.randint(2**16, x.shape, dtype=torch.int32)
    rounded = ((x.view(torch.int32) + noise) & -0x10000).view(torch.float32)
    return torch.where(x.isnan(), x, rounded).bfloat16()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true", help="put the cast under torch.compile")
    parser.add_argument("--sample", action="store_true", help="do not supply its draws")
    given = parser.parse_args()
    kernel = torch.compile(to_bfloat16, dynamic=False) if given.compile else to_bfloat16
    start = sum(os.times()[:4])
    result = sraudit.assert_conforms(kernel, supply_draws=not given.sample)
    seconds = sum(os.times()[:4]) - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{result}\n{result.evaluations:.2e} evaluations, {seconds:.1f} s, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
