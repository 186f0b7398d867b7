import pytest

from tests.support.canvas import canvas_server


@pytest.fixture
def served(tmp_path):
    with canvas_server(tmp_path, fold=False) as server:
        yield server


@pytest.fixture
def tab(served):
    """A page's socket, on a new canvas."""
    client = served.client()
    client("create", folder=str(served.folder))
    return client
