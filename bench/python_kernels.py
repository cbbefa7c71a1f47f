"""Times standard audits of NumPy kernels, binary32 to bfloat16, and the share of that time spent in the kernel.

Times are of this thread's CPU, so that other work on the machine does not count. Each row is the median of three runs.
"""

import argparse
import time

import gfloat
import numpy as np
from gfloat.formats import format_info_bfloat16

import sraudit

clock = time.thread_time


def on_codes(x, bits):
    """The least that a right kernel can do: four passes over 32-bit elements."""
    return np.where(np.isnan(x), x, ((x.view(np.uint32) + bits) & 0xFFFF0000).view(np.float32))


def on_values(x, bits):
    """As simulators do it: scale to the gap in binary64, add the noise, and take the floor."""
    x = x.astype(np.float64)
    gap = np.maximum(np.frexp(x)[1] - 8, -133)
    y = np.ldexp(np.floor(np.ldexp(np.abs(x), -gap) + bits / 2**16), gap)
    return np.copysign(y, x).astype(np.float32)


def with_gfloat(x, bits):
    mode = gfloat.RoundMode.Stochastic
    return gfloat.round_ndarray(format_info_bfloat16, x.astype(np.float64), mode, srbits=bits, srnumbits=16)


def styles(kernel):
    def seeded(x, seed):
        return kernel(x, np.random.default_rng(seed).integers(2**16, size=x.shape, dtype=np.uint32))

    generator = np.random.default_rng(1)
    return {"bits:16": kernel, "seed": seeded, "hidden": lambda x: seeded(x, generator)}


def measure(kernel, random, pace=0.0):
    """Audits a kernel, slowed to `pace` seconds an element. Returns seconds, seconds in it, calls and evaluations."""
    inside = 0.0
    calls = 0

    def timed(x, *randomness):
        nonlocal inside, calls
        start = clock()
        y = kernel(x, *randomness)
        while (spent := clock() - start) < pace * x.size:
            pass
        inside += spent
        calls += 1
        return y

    start = clock()
    result = sraudit.assert_conforms(timed, "binary32", "bfloat16", random=random)
    return clock() - start, inside, calls, result.evaluations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    print("| Kernel | Random | Evaluations | Calls | Kernel's rate | Audit | In the kernel |")
    print("|---|---|--:|--:|--:|--:|--:|")
    kernels = [("paced", on_codes, 1e-7), ("gfloat", with_gfloat, 0), ("values", on_values, 0), ("codes", on_codes, 0)]
    for name, base, pace in kernels:
        for random, kernel in styles(base).items():
            rows = sorted(measure(kernel, random, pace) for _ in range(runs))
            seconds, inside, calls, evaluations = rows[runs // 2]
            print(
                f"| {name} | {random} | {evaluations:.2e} | {calls:,} | {evaluations / inside:.1e}/s "
                f"| {seconds:.2f} s | {inside / seconds:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
