"""The keywords of an audit, and the words of a command line that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

from sraudit import _core
from sraudit._words import Format, Number, format_name, number_text

TAKES = {name.replace("-", "_"): kind for name, kind in _core.option_names().items()}
"""What `sraudit audit --help` calls each keyword's value. It is empty for a flag."""

_Special: TypeAlias = Literal["nan", "signed-nan", "inf", "largest", "positive-largest", "zero"] | str


class Options(TypedDict, total=False):
    """The options of `sraudit audit`, which `sraudit audit --help` describes."""

    random: Literal["seed", "hidden"] | str
    array: Literal["numpy", "torch", "jax"] | str
    output: Literal["value", "code"]
    effort: Literal["quick", "standard", "sweep", "complete"]
    expect: Literal["ideal", "xla", "tenstorrent"] | str
    layout: Literal["low", "high"] | str
    tolerance: Number
    mean_tolerance: Number
    overflow: Literal["saturate", "inf", "nan"]
    flush_to_zero: bool | Literal["before", "after", "unbounded", "inputs", "gap", "half"]
    zero_sign: Literal["keep", "positive"]
    below_range: Literal["saturate", "nan", "magnitude", "wrap"]
    nan_gives: _Special
    inf_gives: _Special
    top_gap: Literal["reported", "rounded", "overflows"]
    unjudged: Literal["subnormal", "overflow"] | str | Sequence[str]
    shared_bits: bool
    reserved_bits: int | str
    contract_name: str
    lanes: int
    pack: Literal["low-first", "high-first"]
    op: Literal["cast", "add", "sub", "mul", "div", "fma", "sqrt", "axpy", "quantise", "block"]
    from2: Format
    from3: Format
    intermediate: Format
    sum_length: int | str
    block: int
    scale_format: Format
    zero_point: bool
    tensor_scale: bool
    second_output: Literal["rows", "columns"]
    scale_rule: Literal["nearest", "ceil", "floor", "down", "even", "ceil-exponent", "nearest-exponent"]
    allow_clipping: bool
    alpha: Number
    certify: Number
    seed: int | str
    budget: int | str
    at: Number
    at2: Number
    at3: Number
    word: int | str
    scalar: bool | str
    threads: int
    timeout: Number
    checkpoint: str


def words_of(source: Format, to: Format, options: Options) -> list[str]:
    """The options as the command takes them."""
    values: dict[str, object] = {"from": format_name(source), "to": format_name(to), **options}
    for name, value in options.items():
        if name not in TAKES:
            raise ValueError(f"there is no option {name}: use one of {', '.join(TAKES)}")
        if isinstance(value, bool) and TAKES[name] == "yes|no":
            values[name] = "yes" if value else "no"
        elif isinstance(value, bool) and TAKES[name]:
            raise ValueError(f"{name} takes a value, not {value}")
        elif value is not None and TAKES[name] == "FORMAT":
            values[name] = format_name(value)
    return _option_words(values)


def _option_words(options: Mapping[str, object]) -> list[str]:
    """mean_tolerance=x as --mean-tolerance=x. True is a bare flag; None and False are left out."""
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, list | tuple):
            words.append(f"{flag}={','.join(map(number_text, value))}")
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={number_text(value)}")
    return words
