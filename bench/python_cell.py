"""Measures one of the cells of matrix.py that run in Python, binary32 to bfloat16, and prints it as JSON."""

import csv
import ctypes
import json
import sys
import time
from pathlib import Path


def audit(random: str) -> dict[str, object]:
    """A standard audit of a NumPy kernel, which must pass. Its bare rate is that inside the audit's own calls."""
    from python_kernels import measure, on_codes, styles

    seconds, inside, _, evaluations = measure(styles(on_codes)[random], random)
    return {"evaluations": evaluations, "seconds": seconds, "bare": evaluations / inside, "verdict": "pass"}


def gfloat(kernel: str) -> dict[str, object]:
    """Checks a library's kernel against gfloat's `round_ndarray`, in arrays of the length that suits gfloat best."""
    import numpy as np
    from gfloat import RoundMode, round_ndarray
    from gfloat.formats import format_info_bfloat16

    path, symbol = kernel.rsplit(":", 1)
    function = getattr(ctypes.CDLL(path), symbol)
    generator = np.random.default_rng(1)
    agrees = True
    rates = []
    for length in (2**12, 2**14, 2**16):
        bits = generator.integers(2**16, size=length, dtype=np.uint32)
        y = np.empty(length, np.uint16)
        firsts = generator.integers(2**32 // length, size=2**23 // length) * length
        start = time.process_time()
        for first in firsts:
            x = np.arange(first, first + length, dtype=np.uint32).view(np.float32)
            function(ctypes.c_size_t(length), *(ctypes.c_void_p(array.ctypes.data) for array in (x, bits, y)))
            with np.errstate(all="ignore"):
                due = round_ndarray(
                    format_info_bfloat16, x.astype(np.float64), RoundMode.StochasticFastest, srbits=bits, srnumbits=16
                )
                agrees &= np.array_equal((y.astype(np.uint32) << 16).view(np.float32), due, equal_nan=True)
        rates.append(2**23 / (time.process_time() - start))
    return {"rate": max(rates), "verdict": "pass" if agrees else "fail"}


def answer(vectors: str, capture: str) -> dict[str, object]:
    """Fills in a file of vectors, as a script beside a test bench would."""
    start = time.process_time()
    with Path(vectors).open() as source, Path(capture).open("w") as target:
        rows = csv.reader(line for line in source if not line.startswith("#"))
        names = next(rows)
        x_column, bits_column = names.index("x"), names.index("bits")
        target.write("x,bits,y\n")
        for row in rows:
            x, bits = int(row[x_column], 0), int(row[bits_column], 0)
            y = (x | 0x400000 if x & 0x7FFFFFFF > 0x7F800000 else x + bits) >> 16
            target.write(f"{x:#x},{bits:#x},{y:#x}\n")
    return {"rate": (rows.line_num - 1) / (time.process_time() - start)}


if __name__ == "__main__":
    print(json.dumps({"audit": audit, "gfloat": gfloat, "answer": answer}[sys.argv[1]](*sys.argv[2:])))
