import pytest

from tests.support.agents import CONSOLE
from tests.support.remote import answering, elsewhere


@pytest.fixture
def served(person):
    person.configure(CONSOLE)
    with answering(person):
        yield person
    assert not list(person.path.parent.glob("elsewhere-*/events.jsonl"))


@pytest.fixture
def agent(served):
    return elsewhere(served)


@pytest.fixture
def themselves(served):
    return elsewhere(served, "me", person=True)
