import pytest

from tests.support.proxy import serving
from tests.support.telegram import BotApi


@pytest.fixture
def bot():
    app = BotApi()
    with serving(app) as app.base:
        yield app


@pytest.fixture
def figures(request):
    """Adds a line to the test's output, which `make survive` shows."""
    return lambda **counts: print(f"\n{request.node.name}: {counts}")
