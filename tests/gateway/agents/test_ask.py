import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from fold import FoldError
from fold.gateway.agents.ask import ask
from fold.gateway.store.journal import Journal
from fold.kernel.requests import annotate_request
from tests.support.homes import FOLD
from tests.support.ntfy import text
from tests.support.processes import wait_for


def items(person):
    return person.store.state()["root"]["items"]


@pytest.fixture
def asking(person):
    """Starts a question, and returns its future and its item."""
    over = []

    def start(question="Ship tonight?", **how):
        before = {item["id"] for item in items(person)}
        future = pool.submit(ask, person.store, question, cancelled=lambda: bool(over), **how)
        return future, wait_for(lambda: [i for i in items(person) if i["id"] not in before])[0]

    with ThreadPoolExecutor() as pool:
        yield start
        over.append(True)


def test_a_tap_is_printed_acknowledged_and_cleared(person, phone):
    command = [FOLD, "ask", "Ship v2.8 tonight?", "--choice", "Ship", "--choice", "Wait"]
    with subprocess.Popen(command, env=os.environ | person.env, stdout=subprocess.PIPE) as process:
        wait_for(lambda: items(person))
        person.deliver()
        phone.tap(phone.rings()[0], "Wait")
        person.deliver()
        assert process.communicate(timeout=60)[0] == b"Wait\n"
    person.deliver()
    assert (process.returncode, person.feedback(), items(person), phone.alerts()) == (0, [], [], [])


def test_a_timeout_has_its_own_status_and_prints_nothing(person):
    done = person.run("ask", "Ship?", "--choice", "Yes", "--timeout", "0.1")
    assert (done.returncode, done.stdout, items(person)) == (3, "", [])
    result = json.loads(person.run("ask", "Ship?", "--timeout", "0.1", "--json").stdout)
    assert (result["status"], result["answer"], result["choice"]) == ("timeout", None, False)


def test_a_refusal_is_not_printed_as_an_answer(person):
    done = person.run("ask", "Ship?", "--choice", "x" * 21)
    assert (done.returncode, done.stdout) == (1, "") and "20" in done.stderr


def stepping(*steps):
    """For `cancelled`: the asker looks once after each step, and then gives up."""
    left = list(steps)

    def step():
        if not left:
            return True
        left.pop(0)()
        return False

    return step


def test_a_stale_tap_rings_again_as_the_same_question(person, phone):
    def tap_the_old_price():
        person.deliver()
        person.store.place({"id": items(person)[0]["id"], "title": "Pay 980?"})
        phone.tap(phone.rings()[0], "Pay")
        person.deliver()

    def tap_the_new():
        assert "980" in text(phone.rings()[1]) and items(person)[0]["number"] == "1"
        phone.tap(phone.rings()[1], "No")
        person.deliver()

    steps = stepping(tap_the_old_price, tap_the_new)
    result = ask(person.store, "Pay 480?", choices=["Pay", "No"], cancelled=steps)
    assert (result["answer"], person.feedback()) == ("No", [])


def test_stale_words_get_the_question_again(person, phone, asking):
    future, item = asking("Pay 480?")
    person.deliver()
    person.store.place({"id": item["id"], "title": "Pay 980?"})
    phone.type("#1 yes")
    person.deliver()
    [again] = wait_for(lambda: [i for i in items(person) if i["id"] != item["id"]])
    assert again["title"] == "Pay 980?"
    person.store.annotate(again["id"], "no")
    assert future.result(60)["answer"] == "no"


def test_seen_is_no_answer(person, phone, asking):
    future, _ = asking("Which branch?")
    person.deliver()
    phone.tap(phone.rings()[0], "Seen")
    person.deliver()
    with pytest.raises(TimeoutError):
        future.result(0.3)
    phone.type("#1 main")
    person.deliver()
    assert (future.result(60)["answer"], person.feedback()) == ("main", [])


def test_the_same_question_rings_anew_and_ignores_the_old_buttons(person, phone, asking):
    first, item = asking(choices=["Ship", "Wait"])
    person.deliver()
    person.store.withdraw(item["id"])
    assert first.result(60)["status"] == "withdrawn"
    second, item = asking(choices=["Ship", "Wait"])
    phone.tap(phone.rings()[0], "Ship")
    person.deliver()
    assert len(phone.rings()) == 2
    person.store.annotate(item["id"], " wait")
    expected = {"status": "answered", "answer": "Wait", "choice": True, "item": item["id"]}
    assert second.result(60) == expected
    assert person.feedback("text") == [("Ship",)]


def test_a_long_question_is_whole_or_marked(asking):
    question = "Shall I delete the staging database and restore it from Monday?"
    _, item = asking(question)
    assert f"{item['title']} {item['summary']}".replace("…", "") == question
    _, item = asking("要不要" * 40)
    assert item["summary"].endswith("… (cut; see details)")
    assert item["sources"][0]["quote"] == "要不要" * 40


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_takes_the_question_off_show(person, number):
    def listen():  # a test run in the background inherits ignored signals
        signal.signal(number, signal.SIG_DFL)

    env = os.environ | person.env
    with subprocess.Popen([FOLD, "ask", "Ship?"], env=env, preexec_fn=listen) as process:
        assert wait_for(lambda: items(person))[0]["expires"]
        process.send_signal(number)
    assert (process.returncode, items(person)) == (-number, [])


def test_cancelling_leaves_an_unread_answer_pending(person):
    def answer_and_cancel():
        return person.store.annotate("1", "yes")["accepted"]

    result = ask(person.store, "Ship?", cancelled=answer_and_cancel)
    assert (result["status"], result["answer"], items(person)) == ("cancelled", None, [])
    assert person.feedback("text") == [("yes",)]


@pytest.mark.parametrize(
    "how",
    [{"timeout": float("nan")}, {"timeout": 0}, {"choices": "ab"}, {"weight": "x"}, {"summary": 1}],
)
def test_bad_arguments_are_refused(person, how):
    with pytest.raises(FoldError) as caught:
        ask(person.store, "Ship?", **how)
    assert (caught.value.code, items(person)) == ("invalid_request", [])


def test_words_sent_with_a_choice_are_part_of_the_answer(person):
    def submit():
        journal, [item] = Journal(person.home), items(person)
        for name, said in (("words", "only after 22:00"), ("pick", "Ship")):
            request = annotate_request(name, item["id"], said, how="page", choice=name == "pick")
            journal.write(request, person.now)

    result = ask(person.store, "Ship?", choices=["Ship", "Wait"], cancelled=stepping(submit))
    assert (result["answer"], result["choice"]) == ("Ship\nonly after 22:00", False)
