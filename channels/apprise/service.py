"""From a URL to one of Apprise's services, with errors that give nothing of the URL away."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import entry_points
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from apprise import Apprise, AppriseAsset, PersistentStoreMode
from apprise.config.base import ConfigBase
from apprise.manager_plugins import NotificationManager

from fold.channels.api import Settings
from fold.channels.apprise import FORCE
from fold.channels.apprise.watch import Watch, watching
from fold.channels.reach import Hosted
from fold.kernel.errors import nearest

SERVER = re.compile(r"[.:]|^localhost$")
HASHED_ROOM = re.compile(r"![\w-]{43}")  # from Matrix's room version 12 on, an id names no server
_HARMLESS = re.compile(r"(?:format|mode|overflow|priority|level|sound|verify|image|method|smtp)=.*")
_BAD_SETTING = "Check its settings too: a password such as 1.50 or yes needs quotes."


def open_service(settings: Settings, url: str | None = None, kind: Any = None) -> Any:
    """With `kind`, the service is of that class, and is only to be read."""
    url = re.sub(f"^{re.escape(FORCE)}", "", url or settings.url, flags=re.I)
    # As the `apprise` command does, keep logins and keys from one run to the next.
    keeps = settings.folder and kind is None and not isinstance(settings, Hosted)
    # With no masks, no service hands the phone an icon to fetch from a third party.
    asset = AppriseAsset(
        app_id="Fold",
        app_desc="Fold",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        storage_path=f"{settings.folder}/apprise" if keeps else None,
        storage_mode=PersistentStoreMode.FLUSH,
    )
    table, service = settings.options.get("apprise"), None
    with watching(Watch()) as watch:
        try:
            if table:
                service = _from_yaml(url, table, asset)
            elif kind is None:
                service = Apprise.instantiate(url, asset, suppress_exceptions=False)
            elif parts := parts_of(url, kind):
                service = kind(**parts | {"asset": asset})
        except Exception as error:
            watch.warnings = [str(error)]
    if service is None:
        raise settings.error("url", _problem(url, [_BAD_SETTING] if table else watch.warnings))
    host = authority(url).lower()
    own_server = host != "ntfy.sh" and SERVER.search(host)
    if own_server and is_a(service, "Ntfy") and service.mode == "cloud":
        problem = "names a host, but Apprise would send to ntfy.sh; write mode=private."
        raise settings.error("url", problem)
    service.throttle = lambda *_, **__: None  # pacing is the gateway's work
    return service


def parts_of(url: str, kind: Any) -> dict[str, Any]:
    """The arguments that Apprise finds in a URL for a class of service; none if it is bad."""
    with watching(Watch()), suppress(Exception):
        return kind.parse_url(url.replace("/#", "/%23")) or {}
    return {}


def _from_yaml(url: str, table: Mapping[str, Any], asset: AppriseAsset) -> Any:
    import yaml  # type: ignore[import-untyped]

    under = dict(table)
    config = {"asset": under.pop("asset", None), "urls": [{url: under} if under else url]}
    document = yaml.safe_dump(config, sort_keys=False)
    services: list[Any] = ConfigBase.config_parse_yaml(document, asset)[0]
    return next((service for service in services if service.enabled), None)


def is_a(service: Any, *names: str) -> bool:
    """By the name of Apprise's class, less its `Notify`: a service may have many schemes."""
    return any(kind.__name__.removeprefix("Notify") in names for kind in type(service).__mro__)


def secrets_in(
    url: str, service: Any = None, table: Mapping[str, Any] | None = None
) -> tuple[str, ...]:
    """Any part may be a token, so all count but a server's name and a few plain settings."""
    address, _, query = url.partition("://")[2].partition("?")
    host = authority(url)
    if service and "host" in service.template_tokens and SERVER.search(host):
        address = "".join(address.rsplit(host, 1))
    pairs = (*query.split("&"), *_pairs(table or {}))
    values = [pair.partition("=")[2] for pair in pairs if not _HARMLESS.fullmatch(pair)]
    written = {*re.split(r"[/:@,]", address), *values, getattr(service, "password", None) or ""}
    plain = {unquote(part) for part in written}
    found = (
        written | plain | {code(part, safe="") for part in plain for code in (quote, quote_plus)}
    )
    return tuple(sorted((part for part in found if len(part) > 2), key=len, reverse=True))


def _pairs(value: Any, key: str = "") -> list[str]:
    """Settings, as a query would hold them."""
    if isinstance(value, Mapping):
        return [pair for name in value if name != "asset" for pair in _pairs(value[name], name)]
    if isinstance(value, list):
        return [pair for inner in value for pair in _pairs(inner, key)]
    return [] if isinstance(value, bool) else [f"{key}={value}"]


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:  # a short one is only blanked where it is a whole word
        edge = r"(?<!\w){}(?!\w)" if len(secret) < 6 else "{}"
        text = re.sub(edge.format(re.escape(secret)), "***", text, flags=re.I)
    return text


def authority(url: str) -> str:
    return re.split(r"[/?]", url.partition("://")[2])[0].rpartition("@")[2]


def _problem(url: str, warnings: list[str]) -> str:
    scheme = url.partition("://")[0].lower()
    manager: Any = NotificationManager()  # type: ignore[no-untyped-call]
    if scheme in ("http", "https"):
        return (
            "is a web address of no service that Apprise knows. Begin it with the service's "
            "scheme, such as ntfys:// or barks://, or with jsons:// for a plain webhook."
        )
    if scheme not in manager:
        ours = entry_points(group="fold.channels").names
        guess = nearest(scheme, sorted({*ours, *manager.schemas()}))
        named = f" {scheme}://" if re.fullmatch(r"[a-z0-9]{1,16}", scheme) else ""
        near = f"; did you mean {guess}://?" if guess else "."
        return f"has a scheme{named} that neither Fold nor Apprise knows{near}"
    kind = manager[scheme]
    if not kind.enabled:
        needs = kind.requirements.get("packages_required") or kind.requirements.get("details")
        needs = ", ".join(needs) if isinstance(needs, list | tuple) else needs
        return f"is for {kind.service_name}, which cannot work here. It needs: {needs}"
    # Apprise quotes the value that it dislikes, mostly in brackets.
    said = next((text for text in warnings if "://" not in text), "")
    said = masked(re.sub(r" ?\(.*\)", "", said), secrets_in(url))
    forms = [form for form in kind.templates if "{port}" in form] or kind.templates
    form = next(iter(forms), "{schema}://…").replace("{schema}", scheme)
    return " ".join(f"is not a valid {kind.service_name} URL. {said} One form is {form}".split())
