"""Short runs with checkpoints, here or in a fresh process, which runs this module."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from sraudit._errors import InputError, summary_of
from sraudit._training.run import Floats, Recipe, Shapes, Stored

_IS_FRESH = "SRAUDIT_REHEARSAL"


class Script(NamedTuple):
    shapes: Shapes
    weights: Floats
    gradients: Floats
    steps: int
    legs: Sequence[tuple[int, bytes, bool]]
    """Each has a seed, a checkpoint to start from or none, and whether that restores the generators."""


class Ending(NamedTuple):
    tensors: list[Stored]
    checkpoint: bytes
    error: str


def _run_leg(recipe: Recipe, script: Script, seed: int, checkpoint: bytes, restores_generators: bool) -> Ending:
    run = recipe.start(script.shapes, script.weights, seed)
    error = ""
    for _ in range(0 if checkpoint else script.steps // 2):
        run.step(script.gradients)
    try:
        if checkpoint:
            run.load(checkpoint, restores_generators)
        else:
            checkpoint = run.save()
    except Exception as raised:
        error = f"raises {summary_of(raised)}"
    try:
        for _ in range(script.steps // 2):
            run.step(script.gradients)
    except Exception as raised:
        error = error or f"raises {summary_of(raised)}"
    return Ending(run.read(), checkpoint, error)


def rehearse(recipe: Recipe, script: Script) -> list[Ending]:
    return [_run_leg(recipe, script, *leg) for leg in script.legs]


def packed(recipe: Recipe) -> bytes:
    """The recipe for another process, or nothing if it cannot be pickled."""
    # A module that audits as it is imported would start processes without end.
    if _IS_FRESH in os.environ:
        raise InputError("an audit cannot start while its own optimiser is imported")
    unimportable = [
        module
        for name, module in list(sys.modules.items())
        if name == getattr(recipe.make, "__module__", None) and name != "__main__" and not _is_importable(name)
    ]
    for module in unimportable:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(recipe))
    except Exception:
        return b""
    finally:
        for module in unimportable:
            cloudpickle.unregister_pickle_by_value(module)


def _is_importable(name: str) -> bool:
    return any(finder.find_spec(name.partition(".")[0], None) for finder in sys.meta_path)


def rehearse_afresh(recipe: bytes, script: Script) -> list[Ending]:
    """Gives none if that process cannot make the optimiser."""
    if not recipe:
        return []
    environment = {**os.environ, _IS_FRESH: "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    # The order of a sum can depend on the number of threads.
    if torch := sys.modules.get("torch"):
        environment["OMP_NUM_THREADS"] = str(torch.get_num_threads())
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rehearsal")
        file.write_bytes(pickle.dumps((recipe, tuple(script))))
        done = subprocess.run([sys.executable, "-m", __name__, file], env=environment, capture_output=True, check=False)
        return [Ending(*one) for one in pickle.loads(file.read_bytes())] if done.returncode == 0 else []


def _main(file: Path) -> None:
    recipe, script = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps([tuple(one) for one in rehearse(pickle.loads(recipe), Script(*script))]))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
