"""Keeps torch.compile from compiling a kernel for every shape, and from giving up and running it eagerly."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from sraudit._errors import InputError, WouldCompileError

_MOST_COMPILATIONS = 64


def is_dynamo_loaded() -> bool:
    """Until it is, nothing is under torch.compile."""
    return "torch._dynamo" in sys.modules


def eagerly() -> contextlib.AbstractContextManager[Any]:
    """Runs compiled functions as they were written, and leaves their compiled code as it is."""
    return sys.modules["torch"].compiler.set_stance("force_eager") if is_dynamo_loaded() else contextlib.nullcontext()


@contextlib.contextmanager
def _on_entry(choose: Callable[[Any, Callable[[Any], Any]], Any]) -> Iterator[bool]:
    """As this thread enters a compiled function, `choose` gives the callback that compiles it, or None.

    It gets the function's own callback, and PyTorch's way to choose. Yields whether this PyTorch allows that.
    """
    frames: Any = sys.modules["torch._dynamo.eval_frame"]
    usual, thread = getattr(frames, "_callback_from_stance", None), threading.get_ident()
    if usual is None:
        yield False
        return
    try:
        # Code that is exempt from compiling comes with None.
        frames._callback_from_stance = lambda own: (
            choose(own, usual) if own is not None and threading.get_ident() == thread else usual(own)
        )
        yield True
    finally:
        frames._callback_from_stance = usual


@contextlib.contextmanager
def noticing_compiled_code(notice: Callable[[str], None]) -> Iterator[None]:
    """Entering a compiled function calls `notice` with an objection, and runs it as it was written.

    Under a dispatch mode PyTorch would do the latter silently.
    """
    if not is_dynamo_loaded():
        yield
        return
    with _on_entry(lambda *_: notice("it runs under torch.compile")) as can_tell:
        if not can_tell:
            notice("this version of PyTorch does not show whether it runs under torch.compile")
        yield


class _Refusal(BaseException):
    """It is no Exception, or a kernel could catch it and fall back to eager code for good."""


class Compilations:
    """Those of one kernel in one audit."""

    def __init__(self, function: Callable[..., object], has_fixed_shape: bool) -> None:
        while isinstance(function, functools.partial):
            function = function.func
        is_wrapped = is_dynamo_loaded() and hasattr(function, "_torchdynamo_orig_callable")
        self._is_compiled = is_wrapped and not getattr(function, "_torchdynamo_disable", False)
        self._may_compile = has_fixed_shape
        self._seen: set[Hashable] = set()

    def run(self, shape: Hashable, call: Callable[[], object]) -> object:
        """Makes a call of that shape, but raises WouldCompileError in place of the first that would compile."""
        if not is_dynamo_loaded():
            return call()
        if self._may_compile:
            with _never_eager():
                return call()
        if not self._is_compiled:
            if shape in self._seen:
                return call()
            self._seen.add(shape)
            try:
                with _refusing_to_compile():
                    return call()
            except _Refusal:
                pass
            except Exception as error:
                if not _is_refusal(error):
                    raise
        self._may_compile = True
        raise WouldCompileError


@contextlib.contextmanager
def _refusing_to_compile() -> Iterator[None]:
    # The user's own stance may compile nothing.
    if sys.modules["torch._dynamo.eval_frame"]._stance.stance in ("force_eager", "eager_on_recompile"):
        yield
        return
    with sys.modules["torch"].compiler.set_stance("fail_on_recompile"), _on_entry(_with_refusal):
        yield


def _with_refusal(own: Any, usual: Callable[[Any], Any]) -> Any:
    callback = usual(own)

    @functools.wraps(callback)
    def refusing(*args: Any, **kwargs: Any) -> Any:
        try:
            return callback(*args, **kwargs)
        except RuntimeError as error:
            raise (_Refusal if _is_refusal(error) else error) from None

    return refusing if callable(callback) else callback


def _is_refusal(error: BaseException | None) -> bool:
    return error is not None and ("'fail_on_recompile'" in str(error) or _is_refusal(error.__context__))


@contextlib.contextmanager
def _never_eager() -> Iterator[None]:
    """Past its limit of recompilations PyTorch runs the eager code, which is not what is under audit."""
    dynamo = sys.modules["torch._dynamo"]
    limit = max(dynamo.config.recompile_limit, _MOST_COMPILATIONS)
    try:
        with dynamo.config.patch(recompile_limit=limit, fail_on_recompile_limit_hit=not dynamo.config.suppress_errors):
            yield
    except dynamo.exc.FailOnRecompileLimitHit:
        raise InputError(
            f"torch.compile has compiled the kernel {limit} times and would now run it eagerly: pass what changes "
            "from call to call in a tensor, or call torch.compiler.reset()"
        ) from None
