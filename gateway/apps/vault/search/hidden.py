"""What the index keeps back when some notes are hidden: those notes, and their files."""

from collections.abc import Collection
from urllib.parse import unquote

from fold.gateway.apps.vault.privacy import FILE
from fold.gateway.apps.vault.search.entries import restore
from fold.gateway.apps.vault.search.tables import Tables


class Hidden:
    def __init__(self, tables: Tables, paths: Collection[str]) -> None:
        notes = tables.at(paths)
        shown = [path.removeprefix(FILE) for path in paths if path.startswith(FILE)]
        files = tables.media_in(notes) | tables.media_named(shown)
        pointers = [restore(tables.kept(n)).fields for n in notes if notes[n] == "pointer"]
        if pointers:
            hashes = {fields["content_hash"] for fields in pointers}
            places = {unquote(fields["uri"].partition(":")[2]).lstrip("/") for fields in pointers}
            media = map(restore, tables.of_type("media"))
            places |= {each.path for each in media if each.fields.get("content_hash") in hashes}
            files |= tables.at(places).keys()
        self.numbers = {*notes, *files}
        self.paths = {*paths, *(restore(tables.kept(n)).path for n in files)}
