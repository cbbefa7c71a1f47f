"""Finds the options that were left out from a kernel's parameters, and from what it returns on a trial."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from sraudit._errors import InputError
from sraudit._parameters import Parameters
from sraudit._trial import Trial, TrialError
from sraudit._trial_results import options_shown_by

_BY_TRIAL = "the first library whose arrays it takes"


class Inferred(NamedTuple):
    option: str
    value: str
    """Empty for a flag."""
    reason: str


def infer(function: Callable[..., object], given: Mapping[str, str]) -> list[Inferred]:
    """`given` has each option's value by its flag. Raises ValueError, with what to pass."""
    parameters = Parameters(function)
    inferred = [] if "--from" in given else [Inferred("--from", "float32", "the default")]
    failures: list[str] = []
    refusals: list[ValueError] = []
    first: list[Inferred] = []
    for library, reason in _libraries(parameters, given):
        own = [*inferred, *([] if "--random" in given else [_randomness(parameters, library, given)])]
        first = first or own
        options = {**given, **{option: value for option, value, _ in own}, "--array": library}
        try:
            trial = Trial(function, options)
        except TrialError as error:
            failures.append(f"on {library} arrays it {error}")
            continue
        except ValueError as error:
            # Another library may have the source's dtype.
            refusals.append(error)
            continue
        # JAX's functions take NumPy's arrays too.
        if trial.library == "jax" and reason == _BY_TRIAL and options["--random"].lower() != "generator":
            library, reason = "jax", "as it returns JAX's arrays"
        own += [Inferred(*shown) for shown in options_shown_by(trial, options)]
        return own if "--array" in given else [*own, Inferred("--array", library, reason)]
    if not failures:
        raise refusals[0]
    if "--to" in given:
        # The audit needs no more, and will show how the kernel fails.
        return first
    raise InputError(f"give --from, --to, --random and --array, as a trial of the kernel fails: {'; '.join(failures)}")


def _libraries(parameters: Parameters, given: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Those to try, each with the reason for it. A trial may load the next."""
    # `rng` is a generator or a key, as the library has it.
    named = next((kind for kind in ("key", "generator") if parameters.name_for(kind) not in (None, "rng")), "")
    carrier = given.get("--random", named).lower()
    if "--array" in given:
        yield given["--array"].lower(), ""
    elif library := parameters.library():
        yield library, "from its annotations"
    elif carrier == "key":
        yield "jax", "as it takes a key"
    else:
        libraries = ("numpy", "torch") if carrier == "generator" else ("numpy", "torch", "jax")
        yield from ((library, _BY_TRIAL) for library in libraries if library in sys.modules)


def _randomness(parameters: Parameters, library: str, given: Mapping[str, str]) -> Inferred:
    if parameters.name_for("bits"):
        raise InputError("the kernel takes random bits: say how many, as in --random bits:16")
    seed, offset = parameters.name_for("seed"), parameters.name_for("offset")
    carrier = "key" if library.startswith("jax") else "generator"
    found = {"seed+offset" if offset else "seed": seed, carrier: parameters.name_for(carrier)}
    required = parameters.required()
    # One that must be given comes before one that has a default.
    for kind, name in sorted(found.items(), key=lambda entry: entry[1] not in required):
        if name:
            names = f"parameters {name} and {offset}" if kind == "seed+offset" else f"parameter {name}"
            return Inferred("--random", kind, f"from its {names}")
    if given.get("--op", "cast").lower() in ("cast", "block") and len(required) > 1:
        raise InputError(
            f"the kernel needs '{required[1]}': if that is its randomness, add --random bits:N, --random seed, "
            "--random key or --random generator, and otherwise bind it or add --op"
        )
    return Inferred("--random", "hidden", "as it has no parameter for randomness")
