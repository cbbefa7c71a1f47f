"""Kernels from binary32 to bfloat16, right and wrong, for the tests to call and for the command to load."""

import os
import signal
import sys
import time

import numpy as np


def right(x, bits):
    rounded = ((x.view(np.uint32) + bits) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(x), np.float32("nan"), rounded)


def codes(x, bits):
    return (right(x, bits).view(np.uint32) >> 16).astype(np.uint16)


def seeded(x, seed):
    return right(x, np.random.default_rng(seed).integers(2**16, size=x.size, dtype=np.uint32))


_generator = np.random.default_rng(1)


def hidden(x):
    return seeded(x, _generator)


def loses_nan(x, bits):
    return ((x.view(np.uint32) + bits) & 0xFFFF0000).view(np.float32)


def in_place(x, bits):
    x[:] = right(x, bits)
    return x


def raises_on_infinity(x, bits):
    if np.isinf(x).any():
        raise OverflowError("too large")
    return right(x, bits)


def crashes(x, bits):
    os.kill(os.getpid(), signal.SIGSEGV)


def prints(x, bits):
    if x.size == 130:
        print("chatter")
    return right(x, bits)


def sleeps(x, bits):
    print(os.getpid(), file=sys.stderr, flush=True)
    time.sleep(60)
