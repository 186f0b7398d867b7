"""The templates. Everything from the state passes through jinja2's escaping."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fold.kernel.errors import Json


class Markup:
    def __init__(self) -> None:
        templates = Environment(
            loader=FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self._draft, self._shell = map(templates.get_template, ("draft.html", "shell.html"))

    def draft(self, sheet: Json) -> str:
        return self._draft.render(sheet)

    def document(self, page: str = "", lang: str = "en", title: str = "") -> str:
        """A whole HTML file round one page, as the browser serialised it."""
        return self._shell.render(page=page, lang=lang, title=title)
