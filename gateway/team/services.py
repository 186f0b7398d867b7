"""What all of a team's people share in one process: the database, its key, and the renderers."""

import tempfile
from pathlib import Path
from typing import Self

from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ProgrammingError

from fold.gateway.team.counters import Counters
from fold.gateway.team.database import Database
from fold.gateway.team.jobs import Jobs
from fold.gateway.team.schema import migrate
from fold.gateway.team.sealing import Sealer
from fold.gateway.team.settings import Settings
from fold.kernel.errors import FoldError
from fold.renderers.api import Resources


class TeamServices:
    def __init__(self, settings: Settings, *, frozen_after: float = 30.0) -> None:
        """Migrates the database, if it is behind."""
        try:
            conninfo_to_dict(settings.database)
        except ProgrammingError:  # which would quote it, password and all
            message = "The database should be a URL such as postgresql://USER@HOST/NAME."
            raise FoldError("invalid_settings", message, target="database") from None
        self.settings, self.sealer = settings, Sealer(settings.key)
        self.database = Database(settings.database, frozen_after=frozen_after)
        self.held_back = migrate(self.database)  # until the earlier release's workers are gone
        self.jobs, self.counters = Jobs(self.database), Counters(self.database)
        self._scratch = tempfile.TemporaryDirectory(prefix="fold-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.resources = Resources(self.scratch / "cache")  # one browser and voice for everyone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.resources.close()
        self.database.close()
        self._scratch.cleanup()

    def url_of(self, name: str) -> str | None:
        base = self.settings.public_url
        return base and f"{base.rstrip('/')}/p/{name}"
