from contextlib import closing

import pytest

from fold.gateway.config.reader import preferences
from fold.gateway.config.source import read_source
from fold.gateway.delivery.ledger import Ledger
from fold.gateway.rendering import Order, Studio
from fold.gateway.store.journal import Journal
from tests.support.edge import EdgeService


@pytest.fixture
def speak(person):
    person.configure("")

    def render(**how):
        home, warn = person.home, person.warnings.append
        studio = Studio(Journal(home, warn), Ledger(home, warn), preferences(read_source(home)))
        with closing(studio):
            return studio.render(Order("voice", person.now, **how)).artifact

    return render


@pytest.fixture
def edge(person, speak, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with EdgeService() as service:
        person.configure(service.table)
        yield service
