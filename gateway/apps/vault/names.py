"""What a link may call a note."""

from fold.gateway.apps.vault.notes import Note
from fold.gateway.apps.vault.terms import normal
from fold.gateway.apps.vault.yamlread import as_list


def link_name(name: str) -> str:
    return normal(name).strip().rstrip("\\").removesuffix(".md")  # a table escapes the `|`


def endings(path: str) -> list[str]:
    """A link may leave out any of the folders at a path's start."""
    steps = path.split("/")
    return ["/".join(steps[start:]) for start in range(len(steps))]


def names_of(note: Note) -> list[str]:
    short = note.id.removeprefix("pri_")  # errors name a principle as P-03
    return [
        *endings(note.path),
        note.id,
        short,
        note.title,
        *map(str, as_list(note.fields.get("aliases") or [])),
    ]
