"""The variables that a function can reach, so that what they hold can be swapped for the length of a call."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

_MOST_OBJECTS = 20_000
_LONGEST_COLLECTION = 1000
_LIBRARIES = {"numpy", "torch", "jax", "jaxlib", "ml_dtypes", "sraudit", *sys.stdlib_module_names}


class Slot(NamedTuple):
    get: Callable[[], Any]
    set: Callable[[Any], None]


def slots_holding(function: object, is_wanted: Callable[[Any], bool]) -> list[Slot]:
    """Among its globals, closures, defaults, bound arguments and attributes, and theirs in turn."""
    found = []
    queue, seen = [function], {id(function)}
    for owner in queue:
        for slot in _slots_of(owner):
            value = slot.get()
            if is_wanted(value):
                found.append(slot)
            elif id(value) not in seen and len(queue) < _MOST_OBJECTS:
                seen.add(id(value))
                queue.append(value)
    return found


def _slots_of(owner: Any) -> Iterator[Slot]:
    kind = type(owner)
    if issubclass(kind, FunctionType):
        yield from _function_slots(owner)
    elif issubclass(kind, MethodType | staticmethod | classmethod):
        yield from map(_constant, (owner.__func__, getattr(owner, "__self__", None)))
    elif issubclass(kind, functools.partial):
        yield from map(_constant, (owner.func, owner.keywords))
        yield from _tuple_slots(
            lambda: owner.args, lambda args: owner.__setstate__((owner.func, args, owner.keywords, vars(owner)))
        )
    elif issubclass(kind, dict):
        if dict.__len__(owner) <= _LONGEST_COLLECTION:
            yield from (_item(owner, key) for key in list(dict.keys(owner)))
    elif kind is list:
        if len(owner) <= _LONGEST_COLLECTION:
            yield from (_item(owner, place) for place in range(len(owner)))
    elif issubclass(kind, type):
        if not _is_of_a_library(owner.__module__):
            yield from map(_constant, owner.__bases__)
            yield from (_attribute(owner, name) for name in list(vars(owner)))
    elif not issubclass(kind, ModuleType):
        yield _constant(kind)
        if kind.__dictoffset__:
            yield _constant(_fields(owner))


def _function_slots(function: Any) -> Iterator[Slot]:
    # A library's decorator holds the user's function in its closure.
    yield from (_attribute(cell, "cell_contents") for cell in function.__closure__ or () if _is_filled(cell))
    if _is_of_a_library(function.__globals__.get("__name__")):
        return
    yield from map(_constant, (function.__kwdefaults__, vars(function)))
    yield from _tuple_slots(lambda: function.__defaults__ or (), functools.partial(setattr, function, "__defaults__"))
    names = _names_in(function.__code__)
    namespaces = [function.__globals__]
    for namespace in namespaces:
        for name in names & namespace.keys():
            yield _item(namespace, name)
            if issubclass(type(namespace[name]), ModuleType):
                fields = _fields(namespace[name])
                if not _is_of_a_library(fields.get("__name__")) and all(fields is not one for one in namespaces):
                    namespaces.append(fields)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(one) for one in code.co_consts if isinstance(one, CodeType)))


def _is_of_a_library(module: object) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _is_filled(cell: CellType) -> bool:
    return cell != CellType()


def _fields(owner: Any) -> Any:
    """Without running any code of the owner's: looking at a lazy module would import it."""
    try:
        return object.__getattribute__(owner, "__dict__")
    except (AttributeError, TypeError):
        return {}


def _constant(value: Any) -> Slot:
    """It leads on, and cannot be swapped."""
    return Slot(lambda: value, lambda _: None)


def _item(owner: Any, key: Any) -> Slot:
    """A subclass of dict may load its values when it is asked for them."""
    plain: Any = list if type(owner) is list else dict

    def get() -> Any:
        return dict.get(owner, key) if plain is dict else next(iter(owner[key : key + 1]), None)

    return Slot(get, functools.partial(plain.__setitem__, owner, key))


def _attribute(owner: Any, name: str) -> Slot:
    get = inspect.getattr_static if isinstance(owner, type) else getattr
    return Slot(lambda: get(owner, name, None), functools.partial(setattr, owner, name))


def _tuple_slots(get: Callable[[], tuple[Any, ...]], put: Callable[[tuple[Any, ...]], None]) -> Iterator[Slot]:
    def slot(place: int) -> Slot:
        return Slot(lambda: get()[place], lambda value: put((*get()[:place], value, *get()[place + 1 :])))

    return map(slot, range(len(get())))
