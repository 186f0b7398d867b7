"""One number and one webhook for many people."""

from contextlib import ExitStack

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from fold.gateway.team import streams
from fold.gateway.team.server import TeamServer
from fold.gateway.team.streams.enrolment import enrol_all
from tests.support.batches import ask
from tests.support.streams import QUICK, Member, count, sharing, table
from tests.support.whatsapp import OPTIONS, PHONE, SENDER, TOKEN, USER_ID, VERIFY, Cloud

BOB = "5215512345678"


@pytest.fixture
def cloud(team):
    with Cloud().online() as cloud, ExitStack() as stack:

        def share(**options):
            number = {"url": f"whatsapp://{TOKEN}@{SENDER}", "api_base": cloud.base, **OPTIONS}
            cloud.team = stack.enter_context(sharing(team, cloud.base, wa=number | options))
            cloud.web = TestClient(Starlette(routes=[streams.hooks_route(cloud.team, QUICK)]))

        def call(*events, **how):
            signed = cloud.signed(*events, **how)
            return cloud.web.post("/hooks/wa", content=signed.body, headers=signed.headers)

        share()
        cloud.share, cloud.call = share, call
        cloud.join = lambda name, to: Member(cloud.team, name, table(f"shared://wa/{to}"))
        yield cloud


def test_meta_can_set_the_webhook_up_before_anyone_has_joined(cloud):
    server = TeamServer(cloud.team)
    web, query = TestClient(server.app), {"hub.mode": "subscribe", "hub.challenge": "42"}
    assert web.get("/hooks/wa", params=query | {"hub.verify_token": VERIFY}).text == "42"
    assert web.get("/hooks/wa", params=query | {"hub.verify_token": "no"}).status_code == 403
    assert web.get("/hooks/other").status_code == 404
    assert web.post("/hooks/wa", content=b"x" * (4 << 20)).status_code == 413
    assert cloud.call(cloud.say("to nobody")).status_code == 200
    server.close()


def test_one_call_is_shared_out_by_sender(cloud):
    ann, bob, cy = (
        cloud.join("ann", PHONE),
        cloud.join("bob", "525512345678"),
        cloud.join("cy", USER_ID),
    )
    assert cloud.call(cloud.say("hello")).status_code == 200
    ann.store.place(ask("visa", choices=["Approve", "Wait"]))
    ann.deliver()
    alert = next(message for message in cloud.chat if "Approve" in message.buttons)
    events = (
        cloud.tap(alert, "Approve"),
        cloud.status(alert),
        cloud.say("bob's", sender={"from": BOB}),
        cloud.say("cy's", sender={"from_user_id": USER_ID}),
        cloud.say("a stranger's", sender={"from": "15559990000"}),
        {"of": "no known form"},
    )
    assert cloud.call(*events, secret="not the app's").status_code == 401
    assert cloud.call(*events, number="999").status_code == 200
    assert bob.said() == []
    for _ in range(2):
        assert cloud.call(*events).status_code == 200
    assert [m.said() for m in (ann, bob, cy)] == [["hello", "Approve"], ["bob's"], ["cy's"]]
    assert ann.ledger.message("phone", alert.id).status == "delivered"
    assert not count(cloud.team, "fold.streams")

    # Naming another's user id as one's own does not get their messages, which bear a number.
    both = cloud.say("ann's again", sender={"from": PHONE, "from_user_id": USER_ID})
    assert cloud.call(both).status_code == 200
    assert ann.said()[-1] == "ann's again" and cy.said() == ["cy's"]


def test_meta_is_asked_to_call_again_for_one_and_the_others_are_stored(cloud):
    ann, bob = cloud.join("ann", PHONE), cloud.join("bob", BOB)
    events = cloud.attach("image", "image/png", b"png"), cloud.say("bob's", sender={"from": BOB})
    cloud.media_down = True
    assert cloud.call(*events).status_code == 503
    assert (ann.said(), bob.said()) == ([], ["bob's"])
    cloud.media_down = False
    assert cloud.call(*events).status_code == 200
    assert (ann.said(), bob.said()) == (["[image.png]"], ["bob's"])


def test_no_call_is_lost_while_the_operator_changes_the_secret(cloud):
    ann, event = cloud.join("ann", PHONE), cloud.say("hello")
    cloud.share(app_secret="a-new-secret")
    assert cloud.call(event, secret="a-new-secret").status_code == 503
    enrol_all(cloud.team)
    assert cloud.call(event, secret="a-new-secret").status_code == 200
    assert ann.said() == ["hello"]
