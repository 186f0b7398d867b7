"""Puts the canvas's built page into the wheel and the sdist."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PAGE = runpy.run_path(str(Path(__file__).parent / "scripts" / "canvas_page.py"))


class CanvasPage(BuildHookInterface):
    def dependencies(self) -> list[str]:
        # pip fetches Node later. Were Node itself required here, an editable install would wait
        # for it, and a platform that has no wheel of it could not install Fold at all.
        return [] if PAGE["up_to_date"]() or PAGE["own_node"]() else ["pip"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        try:
            PAGE["build"]()
        except PAGE["BuildError"] as error:
            self.app.display_warning(f"The canvas's page is left out; the rest works. {error}")
        else:
            build_data["artifacts"].append("/gateway/apps/canvas/static/")
