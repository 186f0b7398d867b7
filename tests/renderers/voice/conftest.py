import pytest

from fold.gateway.cli.showing import render
from fold.gateway.rendering import Order
from tests.support.edge import EdgeService


@pytest.fixture
def speak(person):
    person.configure("")
    return lambda **how: render(person.home, Order("voice", person.now, **how)).artifact


@pytest.fixture
def edge(person, speak, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with EdgeService() as service:
        person.configure(service.table)
        yield service
