"""`dataclass`, `field` and `replace` as in the standard library, for modules that commands load.

Python compiles six methods for each frozen dataclass as it is defined, and `dataclasses` itself
takes a seventh of `fold place` to import. Here a value's methods are made when they are first
used, and making, comparing or replacing a value needs no import. All else is left to `dataclasses`,
so these are dataclasses to any code that asks.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import repeat
from operator import attrgetter, call
from typing import TYPE_CHECKING, Any, ClassVar

_ABSENT: Any = object()
_ASKED_OFTEN = ("__dataclass_fields__", "__match_args__")
_ASKED_SELDOM = (
    *("__dataclass_params__", "__getstate__", "__setstate__"),
    *["__replace__"] * (sys.version_info >= (3, 13)),
)
_NO_METHODS = {"init": False, "eq": False, "repr": False}


class _Field(dict[str, Any]):
    """The arguments for `dataclasses.field`."""


class _Unmade:
    """Stands in a class for one attribute, until reading it has the real one put in its place."""

    def __init__(self, cls: type, name: str, make: Callable[[], object]) -> None:
        self._cls, self._name, self._make = cls, name, make

    def __get__(self, value: object, owner: type) -> Any:
        self._make()
        made = vars(self._cls)[self._name]
        return made.__get__(value, owner) if callable(made) else made


def declared(cls: type) -> dict[str, dict[str, Any]]:
    """A frozen value's fields in order, each with its `default` or `default_factory`, if any."""
    found: dict[str, dict[str, Any]] = vars(cls)["__declared__"]
    return found


def _value_class(written: type, **options: bool) -> type:
    if not _is_plain(written, options):
        return _standard(written, **options)
    body, (base,), own = vars(written), written.__bases__, written.__annotations__
    inherited = vars(base).get("__declared__", {})
    specs = dict(inherited)
    for name, kind in own.items():
        given = body.get(name, _ABSENT)
        spec = (
            given if isinstance(given, _Field) else {} if given is _ABSENT else {"default": given}
        )
        specs[name] = {**spec, "type": kind, "kw_only": "kw_only" in options}
    kept = {k: v for k, v in body.items() if k not in own and k not in ("__dict__", "__weakref__")}
    kept |= {"__annotations__": own, "__qualname__": written.__qualname__, "__declared__": specs}
    kept |= {"__slots__": tuple(own), "__setattr__": _refuse_change, "__delattr__": _refuse_change}
    cls = type(written.__name__, (base,), kept)

    makers: dict[str, Callable[[], object]] = {
        "__init__": partial(_make_init, cls),
        **dict.fromkeys(("__eq__", "__hash__"), partial(_make_comparisons, cls)),
        **dict.fromkeys(_ASKED_OFTEN, partial(_borrow, cls, _ASKED_OFTEN, _NO_METHODS)),
        **dict.fromkeys(_ASKED_SELDOM, partial(_borrow, cls, _ASKED_SELDOM, options)),
    }
    if "repr" not in options and "__repr__" not in body:
        makers["__repr__"] = partial(_borrow, cls, ("__repr__",), _NO_METHODS | {"repr": True})
    for name, make in makers.items():
        setattr(cls, name, _Unmade(cls, name, make))
    return cls


def _is_plain(written: type, options: dict[str, bool]) -> bool:
    """Whether it is frozen and slotted, and uses none of the rarer features of `dataclasses`."""
    own, body, (base, *others) = written.__annotations__, vars(written), written.__bases__
    usual = {*options.items()} - {("kw_only", True), ("repr", False)}
    return (
        usual == {("frozen", True), ("slots", True)}
        and bool(own)
        and not others
        and (base is object or ("__declared__" in vars(base) and not own.keys() & declared(base)))
        and body.keys().isdisjoint(
            ("__init__", "__eq__", "__hash__", *_ASKED_OFTEN, *_ASKED_SELDOM)
        )
        and not any(_is_special(own[name], body[name]) for name in own if name in body)
    )


def _is_special(kind: object, default: object) -> bool:
    """A class variable, or a standard `field`."""
    shared = isinstance(kind, str) and "ClassVar" in kind
    origin = getattr(kind, "__origin__", kind)
    return shared or origin is ClassVar or hasattr(default, "default_factory")


def _standard(written: type, **options: bool) -> type:
    import dataclasses

    for name, spec in [*vars(written).items()]:
        if isinstance(spec, _Field):
            setattr(written, name, dataclasses.field(**spec))
    return dataclasses.dataclass(written, **options)


def _borrow(cls: type, names: tuple[str, ...], options: dict[str, bool]) -> None:
    """Takes these attributes from a standard dataclass that has the same fields."""
    specs = {name: _Field(spec) for name, spec in declared(cls).items()}
    kinds = {name: spec.pop("type") for name, spec in specs.items()}
    # With no docstring, `dataclasses` would work one out from the signature.
    body = {**specs, "__annotations__": kinds, "__doc__": "A twin.", "__module__": cls.__module__}
    twin = _standard(type(cls.__name__, (), body), **options)
    for name in names:
        setattr(cls, name, vars(twin)[name])


def _refuse_change(self: object, name: str, *value: object) -> None:
    from dataclasses import FrozenInstanceError

    raise FrozenInstanceError(f"cannot change field {name!r}")


def _make_init(cls: type) -> None:
    scope, lines = {"_ABSENT": _ABSENT}, []
    by_place, by_name = list[str](), list[str]()
    for name, spec in declared(cls).items():
        scope |= {f"_set_{name}": getattr(cls, name).__set__, f"_of_{name}": spec}
        default, value = f"=_of_{name}['default']" * ("default" in spec), name
        if "default_factory" in spec:
            default = "=_ABSENT"
            value = f"_of_{name}['default_factory']() if {name} is _ABSENT else {name}"
        (by_name if spec["kw_only"] else by_place).append(name + default)
        lines.append(f"_set_{name}(self, {value})")
    lines += ["self.__post_init__()"] * hasattr(cls, "__post_init__")
    parameters = ", ".join(by_place + ["*"] * bool(by_name) + by_name)
    _define(cls, "__init__", f"(self, {parameters}): {'; '.join(lines)}", scope)


def _make_comparisons(cls: type) -> None:
    compared = [name for name, spec in declared(cls).items() if spec.get("compare", True)]
    ours, theirs = ("".join(f"{who}.{name}, " for name in compared) for who in ("self", "other"))
    same = f"({ours}) == ({theirs}) if other.__class__ is self.__class__ else NotImplemented"
    _define(cls, "__eq__", f"(self, other): return {same}", {})
    _define(cls, "__hash__", f"(self): return hash(({ours}))", {})


def _define(cls: type, name: str, rest: str, scope: dict[str, Any]) -> None:
    exec(f"def {name}{rest}", scope)
    scope[name].__qualname__ = f"{cls.__qualname__}.{name}"
    setattr(cls, name, scope[name])


@cache
def _slots(cls: type) -> tuple[Callable[[object], Any], dict[str, Callable[[object, Any], None]]]:
    """How to read all of a value's fields, and how to set each. A replay is mostly such copies."""
    names = declared(cls)
    read = attrgetter(*names, "__class__")  # so that one field too comes in a tuple
    return read, {name: getattr(cls, name).__set__ for name in names}


if TYPE_CHECKING:  # type checkers know the standard ones by name
    from dataclasses import dataclass as dataclass
    from dataclasses import field as field
    from dataclasses import replace as replace
else:

    def dataclass(**options):
        return partial(_value_class, **options)

    def field(**options):
        if not options.keys() <= {"default", "default_factory", "repr", "compare"}:
            import dataclasses

            return dataclasses.field(**options)
        return _Field(options)

    def replace(value, /, **changes):
        if "__declared__" not in vars(cls := type(value)):
            import dataclasses

            return dataclasses.replace(value, **changes)
        read, setters = _slots(cls)
        if not changes.keys() <= setters.keys():
            raise TypeError(f"{cls.__name__} has no field {min(changes.keys() - setters.keys())!r}")
        made = object.__new__(cls)
        any(map(call, setters.values(), repeat(made), read(value)))  # each gives None
        for name, new in changes.items():
            setters[name](made, new)
        if hasattr(cls, "__post_init__"):
            made.__post_init__()
        return made
