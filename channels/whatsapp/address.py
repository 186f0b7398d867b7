"""What a WhatsApp URL means: the token, the sending number and the one person who is heard."""

import re
from dataclasses import dataclass

from fold.channels.api import Settings
from fold.channels.http import URL_KEYS, HttpOptions
from fold.channels.options import Url, check_query

GRAPH = "https://graph.facebook.com"
_QUERY = (*URL_KEYS, "token", "template", "lang", "language", "from", "source", "to", "format")
_SHAPE = "as in whatsapp://TOKEN@PHONE_NUMBER_ID/15551234567"
_USER_ID = re.compile(r"[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]{1,128}")
# The digit that WhatsApp adds to, or drops from, mobile numbers in Mexico, Argentina and Brazil.
_MOBILE_DIGIT = re.compile(r"^(52)1(?=\d{10}$)|^(54)9(?=\d{10}$)|^(55\d\d)9(?=[6-9]\d{7}$)")


class WhatsAppOptions(HttpOptions):
    app_secret: str | None = None
    verify_token: str | None = None
    template: str | None = None
    template_lang: str | None = None
    user_id: str | None = None  # the person's id, for when a username hides their number
    api_version: str = "v23.0"


@dataclass(frozen=True, slots=True, repr=False)
class Address:
    base: str
    token: str
    sender: str  # the phone number ID
    phone: str | None
    user_id: str | None
    template: str | None
    template_lang: str | None
    parameters: tuple[str | None, ...]  # the template's; None is where the message goes

    @property
    def recipient(self) -> dict[str, str]:
        return {"to": self.phone} if self.phone else {"recipient": self.user_id or ""}


def comparable(identity: str) -> str:
    return _MOBILE_DIGIT.sub(r"\1\2\3", identity.removeprefix("+"))


def locate(settings: Settings, url: Url, options: WhatsAppOptions) -> Address:
    query = url.query
    check_query(settings, url, (*_QUERY, *(key for key in query if key.startswith(":"))))
    token = query.get("token") or url.password or url.user
    if not re.fullmatch(r"[!-~]+", token):
        raise settings.error("url", f"needs an access token, {_SHAPE}.")
    sender = query.get("source") or query.get("from") or url.authority
    if not re.fullmatch(r"[0-9]+", sender):
        problem = f"needs the sender's phone number ID, which is digits and no number, {_SHAPE}."
        raise settings.error("url", problem)
    if not re.fullmatch(r"v\d+\.\d+", options.api_version):
        raise settings.error("api_version", 'should look like "v23.0".')
    if options.user_id and not _USER_ID.fullmatch(options.user_id):
        raise settings.error("user_id", 'should look like "US.13491208655302741918".')
    if options.app_secret and not options.verify_token:
        problem = "is needed beside app_secret: any long string, which you also give to Meta."
        raise settings.error("verify_token", problem)
    template = options.template or query.get("template") or (url.user if url.password else None)
    if template and not re.fullmatch(r"[a-z0-9_]{1,512}", template):
        raise settings.error("template", "should be a template's name: a-z, 0-9 and _.")
    person = _person(settings, url)
    phone, user_id = (person, options.user_id) if person.isdecimal() else (None, person)
    return Address(
        f"{settings.api_base or GRAPH}/{options.api_version}",
        token,
        sender,
        phone,
        user_id,
        template or None,
        options.template_lang or query.get("language") or query.get("lang"),
        _parameters(settings, query),
    )


def _person(settings: Settings, url: Url) -> str:
    targets = [*url.path, *filter(None, url.query.get("to", "").split(","))]
    if len(targets) > 1:
        raise settings.error("url", "names several recipients; a home is for one person.")
    target = targets[0].strip() if targets else ""
    if _USER_ID.fullmatch(target):
        return target
    digits = re.sub(r"[\s()+-]", "", target)
    if not re.fullmatch(r"[1-9][0-9]{6,14}", digits):
        problem = f"needs your own number with its country code (not a group), {_SHAPE}."
        raise settings.error("url", problem)
    return digits


def _parameters(settings: Settings, query: dict[str, str]) -> tuple[str | None, ...]:
    """As in Apprise: `?:1=text` fills a place, and `?:body=2` says where the message goes."""
    places: dict[str, str | None] = {}
    for key, value in query.items():
        if key in (":body", ":type"):
            places[value] = None if key == ":body" else "info"
        elif key.startswith(":"):
            places[key[1:]] = value
    numbers = [str(n) for n in range(1, len(places) + 1)]
    if places and (set(places) != set(numbers) or None not in places.values()):
        problem = "must number the template's parameters from 1, with ?:body=N for the message."
        raise settings.error("url", problem)
    return tuple(places[number] for number in numbers) or (None,)
