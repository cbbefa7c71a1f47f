"""What the results of a trial say of a kernel's options."""

import bisect
import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sraudit._contents import Contents
from sraudit._errors import InputError
from sraudit._trial import Trial, TrialError

Shown: TypeAlias = tuple[str, str, str]
"""An option, its value, and the reason."""


def options_shown_by(trial: Trial, given: Mapping[str, str]) -> list[Shown]:
    """Those that are not given. Raises ValueError, with what to pass."""
    shown = []
    if trial.is_in_place:
        if trial.results[0][1].tobytes() == trial.x[1].tobytes():
            raise InputError("the kernel returns None and leaves x as it was: return the rounded array")
        shown.append(("--in-place", "", "as it writes to x and returns None"))
    if "--to" not in given:
        shown.append(("--to", _destination(trial, given), "from the result's dtype"))
    if trial.is_tuple and len(trial.results) > 1:
        shown += _block_options(trial, given)
    return [one for one in shown if one[0] not in given]


def _is_integer(dtype: str) -> bool:
    return dtype.startswith(("int", "uint"))


def _destination(trial: Trial, given: Mapping[str, str]) -> str:
    (dtype, y), (source, x) = trial.results[0], trial.x
    is_cast = given.get("--op", "cast").lower() == "cast" and not trial.is_tuple
    may_keep_dtype = not is_cast and not trial.is_tuple and given["--op"].lower() != "quantise"
    ask = f"the kernel {'leaves' if trial.is_in_place else 'returns'} {dtype}"
    if 2 * y.size - x.size in (0, 1):
        raise InputError(
            f"{ask}, with two results in each: give their format and order, as in --to e2m1 --pack low-first"
        )
    if _is_integer(dtype):
        if not _holds_integer_values(trial, is_cast):
            raise InputError(f"{ask} that may be codes, or of a narrower format: add --to, and for codes --output code")
        return dtype
    # The values of a narrower format leave the last bit of this one clear.
    is_narrower = not (y.view(f"u{y.itemsize}") & 1).any()
    is_wide = y.itemsize > (1 if trial.is_tuple else x.itemsize)
    if is_narrower or is_wide or (dtype == source and not may_keep_dtype):
        raise InputError(f"{ask}, which does not tell the format that it rounds to: add --to, as in --to bfloat16")
    return dtype


def _holds_integer_values(trial: Trial, is_cast: bool) -> bool:
    """Whether the results are integers that use all of their dtype."""
    x, y = trial.values.ravel(), _integers(trial.results[0])
    width = int(trial.results[0][0].lstrip("uint"))
    if y.size != x.size:
        return False
    if not is_cast:
        # A quantiser's elements rise with its inputs.
        return trial.is_tuple and bool(np.ptp(y) > 2 ** (width - 1) and np.corrcoef(x, y)[0, 1] > 0.9)
    scale = 2.0 ** min(max(width - 4, 0), {1: 4, 2: 12}.get(trial.x[1].itemsize, 60))
    try:
        large = _integers(trial.results_on(trial.values * scale)[0])
    except TrialError:
        return False
    return _are_near(x, y) and _are_near(x * scale, large)


def _integers(contents: Contents) -> NDArray[np.float64]:
    dtype, bits = contents
    if bits.dtype.kind in "iu":
        bits = bits.view(f"{dtype[0]}{bits.itemsize}")
    return bits.astype(np.float64).ravel()


def _are_near(x: NDArray[np.float64], y: NDArray[np.float64]) -> bool:
    """It may be a faulty cast, and the source may be coarse, but no format's codes lie so near to its values."""
    return bool(np.mean((np.abs(y - x) <= 1 + x / 8)[x > 0]) > 0.9)


def _block_options(trial: Trial, given: Mapping[str, str]) -> Iterator[Shown]:
    (dtype, y), (scale_dtype, scales), *further = trial.results
    if _is_integer(dtype) or y.itemsize == 1:
        yield "--output", "code", "as it returns its elements unscaled"
    # The name of a block format, such as mxfp4, has said the rest.
    if len(trial.caller.results) > 1 and "--block" not in given and ("--op" not in given or "--to" in given):
        return
    if "--block" not in given:
        yield "--block", _block(trial), "from the scales of a matrix"
    if _is_integer(scale_dtype) and "--scale-format" not in given:
        raise InputError(
            f"the kernel returns its scales as {scale_dtype}: give their format, as in --scale-format e8m0"
        )
    yield "--scale-format", scale_dtype, "from the scales' dtype"
    if len(further) == 1 and further[0][1].size == scales.size:
        yield "--zero-point", "yes", "as it returns one for each scale"
    elif len(further) == 1 and further[0][1].size == 1:
        yield "--tensor-scale", "yes", "as it returns one more number"


def _block(trial: Trial) -> str:
    """The first block ends where larger inputs no longer change the first scale."""
    rows, columns = math.prod(trial.matrix[:-1]), trial.matrix[-1]
    plain = trial.least * (1.3 - 2.6 * (np.add.outer(np.arange(rows), np.arange(columns)) % 2))
    # It keeps a tensor scale as it is.
    plain[-1, -1] *= 5

    def scales(shape: tuple[int, ...], row: int, column: int) -> NDArray[Any]:
        values = plain.copy()
        values[row:, column:] = 5 * trial.least * 1.3 * np.sign(plain[row:, column:])
        bits = trial.results_on(values.reshape(shape))[1][1].ravel()
        return bits.view(f"u{bits.itemsize}").copy()

    def sides(shape: tuple[int, ...]) -> tuple[int, int, int]:
        usual = scales(shape, rows, columns)
        height = bisect.bisect(range(rows), False, key=lambda row: scales(shape, row, 0)[0] == usual[0])
        width = bisect.bisect(range(columns), False, key=lambda column: scales(shape, 0, column)[0] == usual[0])
        return height, width, usual.size

    for shape in (trial.matrix, (plain.size,)):
        with contextlib.suppress(TrialError, IndexError, ZeroDivisionError):
            height, width, count = sides(shape)
            if 1 < count == math.ceil(rows / height) * math.ceil(columns / width):
                return _block_name(height, width, rows, columns)
    raise InputError(
        "the kernel returns scales, whose blocks a trial does not show: add --block N, --block RxC, --block row or "
        "--block column"
    )


def _block_name(height: int, width: int, rows: int, columns: int) -> str:
    if height == 1:
        return "row" if width == columns and rows > 1 else str(width)
    return "column" if (height, width) == (rows, 1) else f"{height}x{width}"
