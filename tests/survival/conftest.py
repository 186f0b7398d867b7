import sys
from socketserver import BaseServer

import pytest

from tests.support.proxy import serving
from tests.support.telegram import BotApi


@pytest.fixture
def bot(monkeypatch):
    complain = BaseServer.handle_error

    def unless_a_client_died(*about):
        if not isinstance(sys.exception(), ConnectionError):
            complain(*about)

    monkeypatch.setattr(BaseServer, "handle_error", unless_a_client_died)
    app = BotApi()
    with serving(app) as app.base:
        yield app


@pytest.fixture
def figures(request):
    """Adds a line to the test's output, which `make survive` shows."""
    return lambda **counts: print(f"\n{request.node.name}: {counts}")
