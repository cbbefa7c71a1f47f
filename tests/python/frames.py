"""Single calls to a kernel, as the engine makes them."""

import numpy as np

from sraudit import _core
from sraudit._draws.watcher import Watcher


def caller_of(kernel, **options):
    options = {"from": "binary32", "to": "bfloat16", "random": "hidden", **options}
    return _core.caller(kernel, ["audit", *(f"--{name}={value}" for name, value in options.items()), "-"])


def place_of(array):
    return bytearray(array.tobytes()), 0, array.size, (array.shape, None, 0)


def frame_of(caller, x, seed=7):
    return [place_of(x)], [seed, 0][: caller.integer_count], x.shape, [x.size], 0


def mixed(*shape):
    return np.random.default_rng(1).uniform(-4, 4, shape).astype(np.float32)


def supply_of(kernel, **options):
    """The supplied kernel or None, and the name of its sampler or why not."""
    caller = caller_of(kernel, **options)
    watcher = Watcher(caller)
    watcher.call(frame_of(caller, mixed(4096)))
    return watcher.supply()


def supplied_results(supplier, x, words):
    words = np.asarray(words, np.uint64 if supplier.bits > 32 else np.uint32)
    places = [place_of(x), (bytearray(words.tobytes()), 0, words.size, None)]
    ((_, y),), _ = supplier.call((places, [], x.shape, [x.size], 0))
    return y


def threshold_is_exact(supplier):
    """Whether 1 + 2^-9, a quarter of the way up its gap, goes up for the top quarter of the words."""
    first = 3 * 2 ** (supplier.bits - 2)
    y = supplied_results(supplier, np.full((2, 2), 1 + 2**-9, np.float32), [0, first - 1, first, 2**supplier.bits - 1])
    return y.view(np.float32).tolist() == [1, 1, 1 + 2**-7, 1 + 2**-7]
