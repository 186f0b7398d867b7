from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from fold import FoldError
from fold.gateway.agents.hooks_permission import Permission, check_channel
from fold.gateway.files import locked
from fold.gateway.store.keeper import open_keeper
from fold.gateway.wake import lock_path
from fold.renderers.words import Words
from tests.support.hooks import hook, items, replies
from tests.support.ntfy import Phone, text
from tests.support.processes import wait_for
from tests.support.remote import answering, elsewhere


def as_if_serving(person):
    """A pass collects no replies while this lock is held."""
    person.home.folder(person.home.run)
    return locked(lock_path(person.home))


@pytest.fixture
def requesting(person):
    def start():
        with as_if_serving(person):
            future = pool.submit(hook, person, "PermissionRequest", "--approve=own", "--wait=100")
            [item] = wait_for(lambda: [i for i in items(person) if i["choices"]])
        person.deliver()
        return future, item

    with ThreadPoolExecutor() as pool:
        yield start


def decided(person, future):
    person.deliver()
    return future.result(60).get("hookSpecificOutput", {}).get("decision")


def test_a_tap_answers_that_very_request(person, own, requesting):
    future, _ = requesting()
    first = own.rings()[0]
    assert "Bash · shop\nnpm test" in text(first)
    own.tap(first, "Deny")
    assert decided(person, future) == {
        "behavior": "deny",
        "message": "The user denied this through Fold.",
    }

    future, item = requesting()
    own.tap(first, "Allow")
    own.type(f"#{item['number']} Allow")
    person.store.annotate(item["id"], "Allow")
    person.deliver()
    with pytest.raises(TimeoutError):
        future.result(0.5)
    own.tap(own.rings()[1], "Allow")
    assert decided(person, future) == {"behavior": "allow"}
    late = replies(hook(person, "PostToolUse"))
    assert len(late) == 3 and all("grants nothing" in reply["note"] for reply in late)


def test_by_url_too_only_a_tap_answers(person, own):
    with answering(person), ThreadPoolExecutor() as pool:
        agent = elsewhere(person)
        future = pool.submit(hook, agent, "PermissionRequest", "--approve=own", "--wait=100")
        [item] = wait_for(lambda: [i for i in items(person) if i["choices"]])
        elsewhere(person, "me", person=True).store.annotate(item["id"], "Deny")
        person.deliver()
        own.tap(own.rings()[0], "Allow")
        assert decided(person, future) == {"behavior": "allow"}
    assert [(i["kind"], i["choices"]) for i in items(person)] == [("in-progress", [])]


def test_a_tap_on_a_reworded_request_grants_nothing(person, own, requesting):
    future, item = requesting()
    person.store.place({"id": item["id"], "summary": "ls"})
    person.deliver()
    own.tap(own.alerts()[0], "Allow")
    assert decided(person, future) is None


def test_a_tap_on_another_channel_grants_nothing(person, ntfy, own, requesting):
    other = Phone(ntfy)
    with person.home.config.open("a") as config:
        config.write(f'{other.table}[[routes]]\nto = "phone"\nsend = "alert"\n')
    future, _ = requesting()
    other.tap(other.rings()[0], "Allow")
    assert decided(person, future) is None


def test_an_answer_in_the_terminal_clears_the_phone(person, own, requesting):
    future, _ = requesting()
    hook(person, "Notification", notification_type="permission_prompt")
    hook(person, "PostToolUse")
    assert future.result(60) == {}
    person.deliver()
    assert (len(own.rings()), own.alerts()) == (1, [])


def test_a_timeout_leaves_it_to_the_terminal(person, own):
    with as_if_serving(person):
        assert hook(person, "PermissionRequest", "--approve=own", "--wait=0.1") == {}
    assert [(i["kind"], i["choices"]) for i in items(person)] == [("needs-you", [])]


@pytest.mark.parametrize(
    ("tool", "given", "offered"),
    [
        ("Bash", {"command": "x" * 60, "description": "y" * 99}, True),
        ("Read", {"file_path": "/srv/说明.md"}, True),
        ("mcp__db__drop", {"table": "old"}, True),
        ("Bash", {"command": "x" * 61}, False),
        ("Bash", {"command": "ls # a\nmake"}, False),
        ("Bash", {"command": "ls \u200b"}, False),
        ("Bash", {"command": "git pull https://a:b@host/x"}, False),
        ("Bash", {"command": "make install all", "dangerouslyDisableSandbox": True}, False),
        ("Write", {"file_path": "a", "content": "b" * 99}, False),
        ("mcp__a_long_server__a_long_tool", {}, False),
    ],
)
def test_only_what_shows_whole_is_offered(person, own, tool, given, offered):
    with as_if_serving(person):
        keeper = open_keeper(person.home, person.warnings.append)
        assert Permission(tool, given, Words("en")).can_go_to(keeper, ["own"]) is offered


@pytest.mark.parametrize(
    ("table", "fit"),
    [
        ('url = "tgram://${BOT}/1"', True),
        ('url = "whatsapp://${WA}@1/2"', True),
        ('url = "ntfys://${T}@host/me"\nbutton_token = "${B}"', True),
        ('url = "ntfys://${T}@host/me"', False),
        ('url = "ntfys://host/me"\nbutton_token = "b"', False),
        ('url = "matrixs://a:b@host/!room"', False),
    ],
)
def test_a_channel_must_know_who_tapped(person, table, fit):
    person.configure(f"[channels.c]\n{table}")
    with nullcontext() if fit else pytest.raises(FoldError, match=r"channels\.c"):
        check_channel(person.home, "c")
