import runpy

import pytest

from tests.support.board import chromium
from tests.support.canvas import canvas_server
from tests.support.canvas_page import window
from tests.support.homes import ROOT


@pytest.fixture(scope="module")
def browser():
    builder = runpy.run_path(str(ROOT / "scripts" / "canvas_page.py"))
    assert builder["up_to_date"](), "Build the page first: sh scripts/canvas-page.sh"
    with chromium() as browser:
        yield browser


@pytest.fixture
def server(tmp_path):
    with canvas_server(tmp_path) as server:
        yield server


@pytest.fixture
def page(browser, server):
    """A new, empty canvas on the server's folder."""
    with window(browser, server.url) as page:
        yield page.new_canvas(server.folder)
