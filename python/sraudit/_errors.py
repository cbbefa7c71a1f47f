"""What a call to a kernel can raise. The engine knows each of these by its name."""

import traceback


class CallError(Exception):
    """The first line completes "the kernel ...". Any others are a traceback."""


class MisshapenResultError(CallError):
    """The kernel returned, but its results have another shape or number than its inputs call for."""


class WouldCompileError(Exception):
    """The call would have spent seconds in torch.compile, and was not made."""


class InputError(ValueError):
    """The audit cannot go on, which is no finding."""


def summary_of(error: BaseException) -> str:
    """As in "OverflowError: too large"."""
    return printable(f"{type(error).__name__}: {error}".partition("\n")[0].removesuffix(": "))


def traceback_of(error: BaseException) -> str:
    """From the kernel's own frame on."""
    frames = error.__traceback__
    while frames is not None and str(frames.tb_frame.f_globals.get("__name__")).startswith("sraudit._"):
        frames = frames.tb_next
    return printable("".join(traceback.format_exception(type(error), error, frames)))


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
