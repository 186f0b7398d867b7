"""Checking a channel's own settings, and its URL, with errors that name the place."""

import re
from collections.abc import Callable, Collection
from functools import cache
from typing import Literal, TypeVar, get_args, get_origin
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from fold.channels.api import Settings
from fold.channels.url import Url as Url
from fold.channels.url import is_off as is_off
from fold.kernel.checks import respelled, with_known_keys
from fold.kernel.errors import FoldError, suggestion
from fold.kernel.values import replace

# The gateway reads these itself.
COMMON_KEYS = ("url", "api_base", "updates", "fallback", "daily_limit")


class Options(BaseModel):
    """The base of a settings model: unknown keys are refused, and values are never echoed."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, table: object) -> object:
        """Keys, and values that are one of a few words, may be in any letter case."""
        if not isinstance(table, dict):
            return table
        words = _words_of(cls)
        known = with_known_keys(table, words)
        return {key: respelled(value, words.get(key, [])) for key, value in known.items()}


class HttpOptions(Options):
    ca_file: str | None = None  # the certificate of a private authority


@cache
def _words_of(model: type[BaseModel]) -> dict[str, list[str]]:
    """By key."""
    return {spec.alias or n: _words(spec.annotation) for n, spec in model.model_fields.items()}


def _words(kind: object) -> list[str]:
    """The texts that a type's `Literal`s allow."""
    if get_origin(kind) is Literal:
        return [word for word in get_args(kind) if isinstance(word, str)]
    return [word for inner in get_args(kind) for word in _words(inner)]


Model = TypeVar("Model", bound=BaseModel)


def matching(pattern: str, problem: str) -> Callable[[object], object]:
    """A validator for a setting. `problem` is the rest of the sentence if it does not match."""

    def check(value: object) -> object:
        if not re.fullmatch(pattern, str(value)):
            raise ValueError(problem)
        return value

    return check


def parse_options(settings: Settings, model: type[Model]) -> Model:
    try:
        return model.model_validate(dict(settings.options))
    except ValidationError as error:
        raise settings.error(*first_fault(error, [*model.model_fields, *COMMON_KEYS])) from None


def first_fault(error: ValidationError, known: Collection[str]) -> tuple[str, str]:
    """The place of a model's first fault, and the rest of a sentence about it."""
    # A misspelt key also leaves the right one missing, and is the more helpful of the two.
    fault = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in fault["loc"]).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return place, f"is not a setting; {suggestion(str(fault['loc'][-1]), list(known))}"
    if fault["type"] == "missing":
        return place, "is required."
    if fault["type"] == "value_error":
        return place, str(fault["ctx"]["error"])
    if fault["type"] in ("model_type", "dict_type"):
        return place, "should be a table, written under a [heading]."
    said = fault["msg"].removeprefix("Input ").replace("a valid tuple", "a list")
    return place, f"{said}." if said.startswith("should") else f"is wrong: {said}."


def split_url(settings: Settings) -> Url:
    try:
        parts = urlsplit(settings.url.strip().replace("#", "%23"))  # these URLs have no fragment
    except ValueError:
        raise settings.error("url", "is not a URL; percent-encode [ and ] in it.") from None
    login, _, authority = parts.netloc.rpartition("@")
    user, colon, password = login.partition(":")
    pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
    return Url(
        parts.scheme,
        unquote(user),
        unquote(password) if colon else None,
        authority,
        tuple(unquote(part) for part in parts.path.split("/") if part),
        {unquote(key).lower(): unquote(value) for key, _, value in pairs},
    )


def check_query(settings: Settings, url: Url, known: Collection[str]) -> None:
    for key in url.query:
        if key not in known:
            supported = ", ".join(sorted(known)) or "none"
            problem = f"has ?{key}=, which this channel does not take; it takes: {supported}."
            raise settings.error("url", problem)


def with_query(settings: Settings, url: Url, *keys: str) -> Settings:
    """These options may stand in the URL too, so that `fold init URL` needs nothing more."""
    given = {key: url.query[key] for key in keys if key in url.query}
    return replace(settings, options={**given, **settings.options})


def several_named(settings: Settings, what: str, each: str = "each") -> FoldError:
    """The error for a URL with more than one `what`, which is often a server's sub-path."""
    problem = (
        f"names several {what}s. Give {each} its own channel; for a server under a sub-path, "
        f'keep only the {what} here and add api_base = "https://HOST/SUB-PATH".'
    )
    return beyond(settings, problem)


def beyond(settings: Settings, problem: str) -> FoldError:
    """The error for a sound URL that asks for more than its channel can do.

    The gateway then sends through Apprise, and says what is lost.
    """
    error = settings.error("url", problem)
    return FoldError(error.code, error.message, **error.details, beyond=problem)
