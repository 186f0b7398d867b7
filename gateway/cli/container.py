"""The image's entry point: `fold`, with one person's config first set from the environment.

The config names each channel's variable and not its URL, so a login stays out of the volume, and a
changed one is followed.
"""

import os
import re
import subprocess
import sys

from fold.gateway.base.config_file import parse_source, read_source
from fold.gateway.base.swapping import edit_text
from fold.gateway.cli.arguments import for_team
from fold.gateway.cli.output import warn
from fold.gateway.cli.parser import build_parser
from fold.gateway.config.load import check_config
from fold.gateway.config.reader import preferences
from fold.gateway.config.template import first_config, settings_lines
from fold.gateway.ops.variables import names_in
from fold.gateway.store.home import Home
from fold.kernel.errors import FoldError

_FOLD = (sys.executable, "-P", "-m", "fold.gateway.cli")
_VARIABLES = {
    "listen": "FOLD_LISTEN",
    "smtp_listen": "FOLD_SMTP_LISTEN",
    "public_url": "FOLD_PUBLIC_URL",
    "lang": "FOLD_LANG",
    "timezone": "TZ",
}
_CHANNEL = re.compile(r"FOLD_CHANNEL(_\w+)?", re.ASCII)
_MARK = "  # set at each start, from "
_NO_CHANNEL = (
    "There is no channel to ring. Set FOLD_CHANNEL to the URL of one, such as "
    "ntfys://ntfy.example.org/TOPIC, and start the container again."
)


def main(argv: list[str]) -> None:
    if argv[:1] == ["serve"] and not for_team(args := build_parser(only="serve").parse_args(argv)):
        home = Home(getattr(args, "home", None))
        try:
            with home.using():
                set_up(home)
        except FoldError as error:
            warn(error.message)
            sys.exit(1)
    os.execv(sys.executable, [*_FOLD, *argv])


def set_up(home: Home) -> None:
    new = _new_channels(home)
    if not new and not read_source(home).get("channels"):
        raise FoldError("invalid_config", _NO_CHANNEL, target="FOLD_CHANNEL")
    _set_keys(home)
    if new:
        _add_channels(home, new)


def _given(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _new_channels(home: Home) -> list[str]:
    """The variables that hold a channel's URL, and that the config does not read yet."""
    known = names_in(read_source(home))
    return sorted(n for n in os.environ if _CHANNEL.fullmatch(n) and _given(n) and n not in known)


def _set_keys(home: Home) -> None:
    def set_in(saved: str | None) -> str:
        text = _with_checked_variables(saved)
        home.folder()
        return text

    edit_text(home.config.resolve(), set_in)


def _with_checked_variables(saved: str | None) -> str:
    text = _with_variables(first_config(preferences({})) if saved is None else saved)
    try:
        check_config(parse_source(text), secrets_of=())
    except FoldError as error:
        key = str(error.details.get("target"))
        if key not in _VARIABLES or not _given(_VARIABLES[key]):
            raise
        message = error.message.replace(f"fold.toml: {key}", _VARIABLES[key], 1)
        raise FoldError(error.code, message, target=_VARIABLES[key]) from None
    return text


def _with_variables(text: str) -> str:
    """The config, led by a line for each variable. A line that it outranks becomes a comment."""
    text = re.sub(rf"(?m)^.*{_MARK}\w+\n", "", text)
    top, *tables = re.split(r"(?m)^(?=[ \t]*\[)", text, maxsplit=1)
    lines = ""
    for key, variable in _VARIABLES.items():
        if value := _given(variable):
            top = re.sub(rf"""(?mi)^(?=[ \t]*["']?{key}["']?[ \t]*=)""", "# ", top)
            lines += f"{settings_lines({key: value}).rstrip()}{_MARK}{variable}\n"
    return "".join((lines, top, *tables))


def _add_channels(home: Home, variables: list[str]) -> None:
    """A test message that fails is no reason not to serve: the provider may only be late."""
    command = [*_FOLD, "init", "--home", str(home.path), *(f"${{{name}}}" for name in variables)]
    command += ["--phone", phone] if (phone := _given("FOLD_PHONE").lower()) else []
    # What `init` prints holds topics and links, which a log must not.
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False)
    if refused := _new_channels(home):
        message = f"No channel was added; see above, and check {', '.join(refused)}."
        raise FoldError("invalid_config", message, target=refused[0])
    for name in variables:
        warn(f"Added the channel in {name}. For the steps on your phone: fold init '${{{name}}}'")


if __name__ == "__main__":
    main(sys.argv[1:])
