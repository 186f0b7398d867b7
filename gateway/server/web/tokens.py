"""The tokens of a home. Only their hashes are kept, and each request reads the file afresh."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from hashlib import sha256

from fold.gateway.files import locked, replace_file
from fold.gateway.home import Home
from fold.kernel import checks
from fold.kernel.errors import FoldError, excerpt, nearest

FILE = "tokens.json"
FORMAT = 1
PREFIX = "fold_"


@dataclass(frozen=True, slots=True)
class Grant:
    name: str  # the actor
    read_only: bool
    created_at: str
    sha256: str  # a token is 256 random bits, so a slow hash would add nothing


class Tokens:
    def __init__(self, home: Home) -> None:
        self._home, self.path = home, home.path / FILE

    def grants(self) -> list[Grant]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format"] > FORMAT:
                message = f"{self.path} has format {stored['format']}; upgrade Fold to read it."
                raise FoldError("format_too_new", message, target=str(self.path))
            return [Grant(**entry) for entry in stored["tokens"]]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise self._home.unusable(error) from None
        except (ValueError, KeyError, TypeError):
            message = f"{self.path} is damaged; restore it, or delete it and add each token again."
            raise FoldError("tokens_damaged", message, target=str(self.path)) from None

    def find(self, token: str) -> Grant | None:
        digest = _digest(token)  # how long it takes to compare hashes tells nothing of a token
        return next((grant for grant in self.grants() if grant.sha256 == digest), None)

    def add(self, name: str, now: datetime, *, read_only: bool = False) -> str:
        """The new token. This is the only time that it can be seen."""
        checks.text(name, "NAME", checks.MAX_NAME)
        token = PREFIX + secrets.token_urlsafe(32)
        with self._editing() as grants:
            if any(grant.name == name for grant in grants):
                message = f"{name!r} has a token already; revoke it to make another."
                raise FoldError("token_exists", message, target=name)
            grants.append(Grant(name, read_only, now.isoformat("T", "seconds"), _digest(token)))
        return token

    def revoke(self, name: str) -> None:
        """`name` may also be the token itself, for one that is found where it should not be."""
        with self._editing() as grants:
            kept = [g for g in grants if g.name != name and g.sha256 != _digest(name)]
            if len(kept) == len(grants):
                shown = f"{PREFIX}…" if name.startswith(PREFIX) else excerpt(name)
                guess = nearest(name, (grant.name for grant in grants))
                cure = f"did you mean {guess!r}?" if guess else "this home has none."
                raise FoldError("unknown_token", f"No token is {shown!r}; {cure}", target=shown)
            grants[:] = kept

    @contextmanager
    def _editing(self) -> Iterator[list[Grant]]:
        with locked(self._home.folder(self._home.run) / "tokens.lock"):
            grants = self.grants()
            yield grants
            stored = {"format": FORMAT, "tokens": [asdict(grant) for grant in grants]}
            replace_file(self.path, f"{json.dumps(stored, indent=2)}\n".encode())


def _digest(token: str) -> str:
    return sha256(token.encode("utf-8", "replace")).hexdigest()
