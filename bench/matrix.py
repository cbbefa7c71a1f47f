"""Prints the benchmark matrix as Markdown: every adapter, kind of randomness and effort, beside the kernel's bare rate.

Build with `cmake --preset dev && cmake --build build --target benchmarks`, and run this with a Python that has sraudit
and gfloat. Rates are evaluations for each second of processor time, so they are per core. Each cell has its own
process.
Two kernels have too few random bits, and must fail: that with 3, and that to binary16, in its subnormal range.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
PYTHON_CELL = Path(__file__).with_name("python_cell.py")

# The upper 28 bits of binary32: a sweep of a slow kernel takes a sixteenth of the time, at the same rate.
SHORT = "float:e=8,m=19"


@dataclass(frozen=True)
class Cell:
    adapter: str
    kernel: str
    source: str
    to: str
    random: str
    efforts: str
    flags: str = ""


BFLOAT16 = Cell("library", "bf16", "binary32", "bfloat16", "bits:16", "quick standard sweep")
PROOF = Cell("library", "bf16_e4m3", "bfloat16", "e4m3", "bits:16", "quick standard complete")
FEW_BITS = Cell("library", "bf16_3", "binary32", "bfloat16", "bits:3", "complete")
E4M3 = Cell("library", "e4m3", "binary32", "e4m3", "bits:32", "standard sweep")
CELLS = [
    BFLOAT16,
    FEW_BITS,
    E4M3,
    Cell("library", "fp16", "binary32", "binary16", "bits:32", "sweep"),
    Cell("library", "fp64_high", "binary64", "float:e=11,m=20", "bits:32", "standard"),
    Cell("library", "int8", "binary32", "int8", "bits:32", "sweep"),
    Cell("library", "bf16_value", "binary32", "bfloat16", "bits:16", "sweep", "--output value"),
    Cell("library", "short_bf16_6", SHORT, "bfloat16", "bits:6", "complete", "--expect fastest:6 --layout low"),
    PROOF,
    Cell("library", "bf16_e2m1", "bfloat16", "e2m1", "bits:16", "complete"),
    Cell("library", "fp16_e5m2", "binary16", "e5m2", "bits:16", "complete"),
    Cell("library", "fp16_e5m2", "binary16", "e5m2", "bits:16", "complete", "--expect fastest:8 --layout high"),
    Cell("library", "short_seed", SHORT, "bfloat16", "seed", "standard sweep"),
    Cell("library", "short_hidden", SHORT, "e4m3", "hidden", "standard sweep"),
    Cell("scalar", "short_scalar", SHORT, "bfloat16", "bits:16", "standard sweep"),
    Cell("scalar", "scalar_fp16_e5m2", "binary16", "e5m2", "bits:14", "complete"),
    Cell("scalar", "short_scalar_seed", SHORT, "bfloat16", "seed", "standard sweep"),
    Cell("C++ callable", "callable", "binary32", "bfloat16", "bits:16", "standard sweep"),
    Cell("built-in", "builtin:even:16", SHORT, "bfloat16", "bits:16", "standard sweep"),
    Cell("built-in", "builtin:even:10", "binary16", "e5m2", "bits:10", "complete"),
    Cell("built-in", "builtin:even:16", "binary32", "bfloat16", "seed", "standard"),
    Cell("built-in", "builtin:even:16", "binary32", "bfloat16", "hidden", "standard"),
    Cell("library", "add", "bfloat16", "bfloat16", "bits:16", "quick standard", "--op add"),
    Cell("library", "mxfp8", "binary32", "mxfp8_e4m3", "bits:32", "quick standard", "--op block"),
    Cell("pipe", "bench_pipe", "binary32", "bfloat16", "bits:16", "quick standard"),
    Cell("capture", "answer", "binary32", "bfloat16", "bits:16", "standard"),
    Cell("Python", "on_codes", "binary32", "bfloat16", "bits:16", "standard"),
    Cell("Python", "on_codes", "binary32", "bfloat16", "seed", "standard"),
    Cell("Python", "on_codes", "binary32", "bfloat16", "hidden", "standard"),
]


def measure(*command: str | Path) -> Figures:
    """Runs a command that prints JSON, and adds its processor time and its peak memory."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    if not output:
        sys.exit(f"this gave no result: {' '.join(map(str, command))}")
    return {"seconds": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss / 1024} | json.loads(output)


def rate(figures: Figures) -> float:
    return figures["evaluations"] / figures["seconds"]


def number(value: float) -> str:
    return re.sub(r"e\+0?", "e", f"{value:.1e}")


def row(*texts: str) -> None:
    print(f"| {' | '.join(texts)} |", flush=True)


def table(*headings: str, texts: int) -> None:
    """Starts a table whose first columns hold text, and the others numbers."""
    print()
    row(*headings)
    print("|" + "---|" * texts + "--:|" * (len(headings) - texts))


class Matrix:
    def __init__(self, build: Path) -> None:
        self.build = build

    def words(self, cell: Cell, library: str = "libbench_kernels.so") -> Iterator[str]:
        if cell.adapter in ("library", "scalar"):
            yield f"{self.build / 'bench' / library}:{cell.kernel}"
        elif cell.adapter == "pipe":
            yield "exec:" + shlex.quote(str(self.build / "bin" / cell.kernel))
        else:
            yield cell.kernel
        yield from ("--from", cell.source, "--to", cell.to, "--random", cell.random, *cell.flags.split())
        if cell.adapter == "scalar":
            yield "--scalar"

    def audit(self, cell: Cell, effort: str, threads: int = 1, avx2: bool = False) -> Figures:
        if cell.adapter == "Python":
            return measure(sys.executable, PYTHON_CELL, "audit", cell.random)
        if cell.adapter == "capture":
            return self.capture(cell)
        words = [*self.words(cell, "libbench_kernels_avx2.so"), "--avx2"] if avx2 else self.words(cell)
        return measure(self.build / "bin/speed", "audit", *words, "--effort", effort, "--threads", str(threads))

    def capture(self, cell: Cell) -> Figures:
        """Times `verify` on the rows that `vectors` asks for. Its bare rate is that at which they were answered."""
        _, *signature = self.words(cell)
        command = self.build / "bin/sraudit"
        with tempfile.TemporaryDirectory() as folder, (Path(folder) / "capture.csv").open("w") as capture:
            asked = subprocess.run([command, "vectors", *signature], capture_output=True, check=True).stdout
            (Path(folder) / "vectors.csv").write_bytes(asked)
            answered = measure(sys.executable, PYTHON_CELL, "answer", Path(folder) / "vectors.csv", capture.name)
            return measure(command, "verify", capture.name, *signature, "--json", "-") | {"bare": answered["rate"]}

    def cells(self, pattern: str) -> None:
        table("Adapter", "Kernel", "Random", "Effort", "Verdict", "CPU s", "MB", "Bare", "Audit", "Ratio", texts=5)
        for cell in CELLS:
            for effort in cell.efforts.split():
                flags = f", `{cell.flags}`" if cell.flags else ""
                name = [cell.adapter, f"{cell.source} → {cell.to}{flags}", cell.random, effort]
                if not re.search(pattern, " ".join([*name, cell.kernel])):
                    continue
                got = self.audit(cell, effort)
                cost = [got["verdict"], f"{got['seconds']:.2f}", f"{got['megabytes']:.0f}"]
                row(*name, *cost, number(got["bare"]), number(rate(got)), f"{rate(got) / got['bare']:.3f}")

    def baselines(self) -> None:
        """The sweep of the bfloat16 kernel, beside references that check the same results one by one."""
        frexp = measure(self.build / "bin/speed", "frexp", *self.words(BFLOAT16))
        gfloat = measure(sys.executable, PYTHON_CELL, "gfloat", next(self.words(BFLOAT16)))
        table("Checker of binary32 → bfloat16", "Verdict", "Bare", "Checked", "x `frexp`", "x gfloat", texts=2)
        for name, got in (("`frexp` and `ldexp` loop", frexp), ("gfloat's `round_ndarray`", gfloat)):
            row(name, got["verdict"], "", number(got["rate"]), "", "")
        has_avx2 = (self.build / "bench/libbench_kernels_avx2.so").exists()
        for avx2 in (False, True) if has_avx2 else (False,):
            got = self.audit(BFLOAT16, "sweep", avx2=avx2)
            name = "sraudit, " + re.sub("AVX3.*", "AVX-512", got["simd"])
            ratios = (f"{rate(got) / baseline['rate']:.0f}" for baseline in (frexp, gfloat))
            row(name, got["verdict"], number(got["bare"]), number(rate(got)), *ratios)

    def threads(self) -> None:
        """Wall time, so the machine must be quiet."""
        table("Audit", "The kernel's own s", "1 thread, s", "2 threads, s", "Speed-up", texts=1)
        for cell, effort in ((PROOF, "complete"), (E4M3, "sweep"), (FEW_BITS, "complete")):
            one, two = (self.audit(cell, effort, threads) for threads in (1, 2))
            figures = (one["evaluations"] / one["bare"], one["wall"], two["wall"], one["wall"] / two["wall"])
            row(f"{cell.source} → {cell.to}, {cell.random}, {effort}", *(f"{figure:.2f}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--only", metavar="REGEX", help="run just the cells that match, and no other table")
    arguments = parser.parse_args()
    matrix = Matrix(arguments.build)
    matrix.cells(arguments.only or "")
    if not arguments.only:
        matrix.baselines()
        matrix.threads()


if __name__ == "__main__":
    main()
