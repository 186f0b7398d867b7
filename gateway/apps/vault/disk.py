"""Paths that stay inside the vault, and files that are replaced whole or not at all."""

import os
import re
from pathlib import Path, PurePath

from fold import FoldError
from fold.gateway.base.files import content as content
from fold.gateway.base.swapping import remove_unchanged, replace_unchanged


def relative(root: Path, path: str | PurePath) -> str:
    """The one spelling of a path in the vault. Any that could mean another place is refused."""
    given = PurePath(path)
    if given.is_absolute() and given.is_relative_to(root):
        given = given.relative_to(root)
    here = root
    # Windows drops a final dot or space, and takes `00-INB~1` for `00-Inbox`.
    odd = any(re.search(r"[\\\0]|[. ]$|^[^.]{1,6}~\d$", part) for part in given.parts)
    if odd or given.anchor or not given.parts:
        raise FoldError("bad_path", f"{str(path)!r} is not a path inside {root}.", path=str(path))
    for part in given.parts:
        here = here / part
        if os.path.islink(here):
            problem = f"{here} is a link, and links are not followed. Put the real one there."
            raise FoldError("bad_path", problem, path=str(path))
    return given.as_posix()


def replace(path: Path, data: bytes | None, expected: bytes | None) -> bool:
    """False, with nothing changed, if the file is no longer `expected`. No `data` removes it."""
    if data is None:
        return remove_unchanged(path, expected)
    path.parent.mkdir(parents=True, exist_ok=True)
    return replace_unchanged(path, data, expected)
