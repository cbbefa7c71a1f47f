"""Writes the type of an audit's keywords from the engine's table of options. The build runs it beside the extension."""

import importlib
import sys
from pathlib import Path

HEAD = '''"""The keywords of an audit. This file is written by the build."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from sraudit._words import Format, Number


class Options(TypedDict, total=False):
    """The options of `sraudit audit`, which `sraudit audit --help` describes."""

'''

# By what `--help` calls the value. Any other is one of the option's words, or text if it has none.
TYPES = {
    "": "bool",
    "yes|no": "bool",
    "FORMAT": "Format",
    "LO:HI": "str | tuple[Number | None, Number | None]",
    "SHAPE": "str | int | Sequence[int]",
    **dict.fromkeys(["OPERANDS", "REGIONS"], "str | Sequence[str]"),
    **dict.fromkeys(["BITS", "KIND", "RESULT", "RULE"], "str"),
    **dict.fromkeys(["GAPS", "P", "SECONDS", "X"], "Number"),
    **dict.fromkeys(["BLOCK", "D", "MASK", "N", "S", "T", "W"], "int | str"),
}


def type_of(value: str, words: list[str]) -> str:
    if not words:
        return TYPES.get(value, "str")
    return f"Literal{words!r}" + (f" | {TYPES[value]}" if value in TYPES else "")


def main(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    core = importlib.import_module("_core")
    words = core.option_words()
    names = core.option_names()
    lines = [f"    {name.replace('-', '_')}: {type_of(value, words[name])}\n" for name, value in names.items()]
    (folder / "_typed_options.py").write_text(HEAD + "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
