"""From a name of the form path/file.py:function to the function, and back."""

import importlib
import importlib.util
import io
import os
import platform
import sys
import traceback
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any


def load(name: str) -> Any:
    """Loads a kernel in the command's child process, which it then has to itself. Raises ValueError."""
    file, colon, attribute = name.rpartition(":")
    if not colon or not attribute:
        raise ValueError(f"'{name}' names no kernel: write path/file.py:function")
    if not Path(file).is_file():
        raise ValueError(f"there is no file '{file}': give the path of the kernel's Python file")
    import numpy as np

    # The audit sends NaN and infinity on purpose.
    np.seterr(all="ignore")
    # The child ends without Python's clean-up, which would flush what the kernel printed.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(write_through=True, line_buffering=True)
    try:
        found: object = _import(Path(file).absolute())
    except BaseException as error:
        _print_traceback(error)
        raise ValueError(f"cannot import '{file}': {type(error).__name__}: {error}") from error
    for part in attribute.split("."):
        found = getattr(found, part, None)
    if not callable(found) and not hasattr(found, "update"):
        raise ValueError(f"'{file}' has no function '{attribute}' at its top level")
    return found


def name_of(function: object, frame: FrameType | None) -> str | None:
    """The name under which `load` finds a function, if its module or one of a calling frame has it at top level."""
    namespaces: list[dict[str, Any]] = [getattr(function, "__globals__", {})]
    while frame is not None:
        namespaces.append(frame.f_globals)
        frame = frame.f_back
    for namespace in namespaces:
        path = Path(namespace.get("__file__") or "").absolute()
        # Importing a script would run it, with its audits.
        if namespace.get("__name__") == "__main__" or path.suffix != ".py" or not path.is_file():
            continue
        for attribute, value in namespace.items():
            if value is function:
                return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{attribute}"
    return None


def module_files() -> dict[str, str]:
    """The file or the archive of each imported module, but for Python's own and for the script that started it."""
    standard_library = str(Path(os.__file__).parent)
    files = {}
    for name, module in list(sys.modules.items()):
        # Looking at a lazy module's attributes would import it.
        fields = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
        file = getattr(fields.get("__loader__"), "archive", fields.get("__file__"))
        if not isinstance(file, str) or name.endswith(("__main__", "__mp_main__")):
            continue
        if not (name.partition(".")[0] in sys.stdlib_module_names and file.startswith(standard_library)):
            files[name] = file
    return files


def versions() -> dict[str, str]:
    """That of Python, and of each array library that is loaded."""
    libraries = ("numpy", "ml_dtypes", "torch", "triton", "jax", "jaxlib", "optax")
    loaded = {name: sys.modules[name] for name in libraries if name in sys.modules}
    own = {name: str(getattr(module, "__version__", "unknown")) for name, module in loaded.items()}
    return {"python": platform.python_version(), **own}


def _import(path: Path) -> ModuleType:
    """Imports a file as pytest does: as part of its package if it is in one, and able to import the files beside it."""
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    sys.path.insert(0, str(root))
    sys.path.append(str(Path.cwd()))
    if root != path.parent:
        return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"))
    # The optimiser and its reference may come from one file.
    if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
        return sys.modules[path.stem]
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_kernel"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _print_traceback(error: BaseException) -> None:
    """Without the frames of the import machinery."""
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals["__name__"].startswith(("sraudit.", "importlib")):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
