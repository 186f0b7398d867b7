from tests.support.agents import token
from tests.support.three_agents import day


def test_three_agents_share_one_budget_and_each_hears_only_its_own_answer(person, phone):
    """How soon they hear it is measured in benchmarks/answers.py."""
    secret = token(person, "travel")
    with person.serving():
        answers = {name: answer for name, (answer, _) in day(person, phone, secret).items()}
    assert answers == {"travel": "Wait", "house": "行", "deploy": "Ship"}
    assert person.feedback() == []
