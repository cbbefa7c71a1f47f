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


class CompiledCode:
    """Inside it, entering a compiled function calls `notice` with an objection, and runs it as it was written.

    Under a dispatch mode PyTorch would do the latter silently, and go on doing so afterwards.
    """

    def __init__(self, notice: Callable[[str], None]) -> None:
        self._notice = notice
        self._frames: Any = None
        self._thread = threading.get_ident()

    def __enter__(self) -> None:
        self._frames = sys.modules.get("torch._dynamo.eval_frame")
        if self._frames is not None and not hasattr(self._frames, "_callback_from_stance"):
            self._frames = None
            self._notice("this version of PyTorch does not show whether it runs under torch.compile")
        if self._frames is not None:
            self._original = self._frames._callback_from_stance
            self._frames._callback_from_stance = self._callback

    def __exit__(self, *error: object) -> None:
        if self._frames is not None:
            self._frames._callback_from_stance = self._original

    def _callback(self, callback: object) -> object:
        if threading.get_ident() != self._thread:
            return self._original(callback)
        # Code that is exempt from compiling comes with None.
        if callback is not None:
            self._notice("it runs under torch.compile")
        return None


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
            except Exception as error:
                if not _is_refusal(error):
                    raise
        self._may_compile = True
        raise WouldCompileError


def _refusing_to_compile() -> contextlib.AbstractContextManager[Any]:
    # The user's own stance may compile nothing.
    is_off = sys.modules["torch._dynamo.eval_frame"]._stance.stance in ("force_eager", "eager_on_recompile")
    return contextlib.nullcontext() if is_off else sys.modules["torch"].compiler.set_stance("fail_on_recompile")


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
