"""The keywords of an audit, and the words of a command line that they stand for."""

from collections.abc import Mapping

from sraudit import _core
from sraudit._typed_options import Options
from sraudit._words import Format, format_name, number_text

TAKES = {name.replace("-", "_"): kind for name, kind in _core.option_names().items()}
"""What `sraudit audit --help` calls each keyword's value. It is empty for a flag."""


def words_of(source: Format, to: Format, options: Options) -> list[str]:
    """The options as the command takes them."""
    formats = {name: format_name(one) for name, one in (("from", source), ("to", to)) if one is not None}
    values: dict[str, object] = {**formats, **options}
    for name, value in options.items():
        if name not in TAKES:
            raise ValueError(f"there is no option {name}: use one of {', '.join(TAKES)}")
        if isinstance(value, bool) and TAKES[name] == "yes|no":
            values[name] = "yes" if value else "no"
        elif isinstance(value, bool) and TAKES[name]:
            raise ValueError(f"{name} takes a value, not {value}")
        elif isinstance(value, tuple | list) and TAKES[name] == "LO:HI":
            values[name] = ":".join("" if end is None else number_text(end) for end in value)
        elif value is not None and TAKES[name] == "FORMAT":
            values[name] = format_name(value)
    return option_words(values)


def option_words(options: Mapping[str, object]) -> list[str]:
    """mean_tolerance=x as --mean-tolerance=x. True is a bare flag; None and False are left out."""
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, list | tuple):
            words.append(f"{flag}={','.join(map(number_text, value))}")
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={number_text(value)}")
    return words
