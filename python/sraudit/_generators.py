"""The libraries' global generators, which an audit draws from billions of times."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def kept_generators(array: str) -> Iterator[None]:
    """Puts Python's, NumPy's and PyTorch's back as they were."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        if (torch := sys.modules.get("torch")) is not None:
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            # Asking for CUDA's would start it.
            if torch.cuda.is_initialized() or (array.startswith("torch:cuda") and torch.cuda.is_available()):
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield


def seed_generators(seed: int, device: str = "cpu") -> None:
    """Seeding a device that has not started would outlast the audit, so only one that is in use is seeded."""
    random.seed(seed)
    np.random.seed(seed)
    if (torch := sys.modules.get("torch")) is not None:
        (torch.default_generator if device == "cpu" else torch).manual_seed(seed)
