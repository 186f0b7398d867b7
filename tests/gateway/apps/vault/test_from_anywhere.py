"""Capturing from a channel and over HTTP, the evening on the phone, and the way to a report."""

import io
import json
from datetime import date

import pytest
from PIL import Image, ImageDraw, ImageFont

from fold.channels.api import Inbox, Incoming
from fold.gateway.apps.vault.privacy import private_paths
from fold.gateway.apps.vault.reports.report import write_report
from fold.gateway.web.tokens import Tokens
from fold.kernel.document import File
from tests.support.batches import ask
from tests.support.board import sign_in
from tests.support.days import Days, daily, point
from tests.support.ntfy import text as shown
from tests.support.replying import reply
from tests.support.vault import NOW, fresh_vault, write
from tests.support.web import online

CONSOLE = '[channels.phone]\nurl = "console://"\n'


def photo(words):
    picture = Image.new("RGB", (420, 90), "white")
    ImageDraw.Draw(picture).text((10, 20), words, "black", ImageFont.load_default(40))
    picture.save(data := io.BytesIO(), "PNG")
    return data.getvalue()


@pytest.fixture
def days(person, tmp_path):
    person.configure(CONSOLE + '[vault]\npath = "../vault"\n')
    vault = fresh_vault(tmp_path / "vault", inbox={"transcribe": ["cat"]})
    write(vault, ".obsidian/app.json", json.dumps({"attachmentFolderPath": "Assets"}))
    return Days(person, vault)


def send(days, text, *files, **how):
    days.person.wait(minutes=1)
    message = Incoming(f"test:{days.person.now}", text, files=files, **how)
    with days.person.gateway() as gateway:
        gateway.pipeline("phone").intake.take(Inbox((message,)))
    return message.id


def bodies(vault):
    notes = sorted(vault.notes("raw"), key=lambda note: note.fields["captured_at"])
    return [note.body.strip() for note in notes]


def test_text_and_links_reach_the_inbox_with_no_item_on_the_board(days):
    long = " ".join(f"Sentence {n} of a long thought." for n in range(900))
    for text in (
        "@vault first",
        "vault: read the Raft paper",
        "the vault: not for it",
        "＠Vault记一笔",
    ):
        send(days, text)
    days.run()
    for text in ("@vault https://example.org/raft", f"@vault {long}"):
        send(days, text)
    days.run()
    kept = ["first", "read the Raft paper", "记一笔", "https://example.org/raft", long]
    assert bodies(days.vault) == kept and days.person.feedback("text") == [
        ("the vault: not for it",)
    ]
    assert len(days.vault.notes("raw", origin="bookmark")) == 1


def test_a_photo_and_a_voice_note_are_copied_in_and_read(days):
    send(days, "@vault the whiteboard", File("../IMG 1.png", "image/png", photo("Harbour plan")))
    send(days, "@vault")
    days.run()
    send(days, "", File("voice.ogg", "audio/ogg", b"Ring the ferry office"))
    days.person.wait(minutes=5)
    send(days, "", File("other.ogg", "audio/ogg", b"For another agent"))
    days.run()
    picture, voice = bodies(days.vault)
    caption, embed, read = picture.split("\n\n")
    assert (caption, read) == ("the whiteboard", "Harbour plan") and embed.startswith(
        "![[Assets/IMG 1 "
    )
    assert (days.vault.root / embed[3:-2]).read_bytes() == photo("Harbour plan")
    assert voice.startswith("![[Assets/voice") and voice.endswith("Ring the ferry office")
    assert days.person.feedback("text") == [("[other.ogg]",)]


def test_a_share_sheet_or_a_clipper_posts_to_it(days):
    person, vault = days.person, days.vault
    own, other = (Tokens(person.home).add(name, NOW, send_only=True) for name in ("vault", "ci"))
    page = (
        "<html><head><title>Tides</title></head><body><article><p>"
        + "Spring tides follow the moon. " * 20
    )
    with online(person) as web:
        assert [web.post(f"/apps/vault/{t}", content="no").status_code for t in ("x", other)] == [
            401,
            403,
        ]
        web.headers["Authorization"] = f"Bearer {own}"
        for wrong in ({"json": {"text": 5}}, {"json": []}, {"content": " "}, {"content": b"\xff"}):
            assert web.post("/apps/vault", **wrong).json()["error"]["code"] == "invalid_request"
        assert vault.notes("raw") == []
        said = web.post(f"/apps/vault/{own}", content="--help 一个想法").json()
        assert said["accepted"] and vault.notes("raw")[0].path in said["message"]
        web.post(
            "/apps/vault", json={"url": "https://example.org/t", "html": page}
        ).raise_for_status()
        form = {"data": {"text": "From the meeting"}, "files": {"file": ("a.m4a", b"Say yes")}}
        web.post("/apps/vault", **form).raise_for_status()
    notes = {note.title: note for note in vault.notes("raw")}
    assert set(notes) == {"--help 一个想法", "Tides", "From the meeting"}
    assert notes["Tides"].fields["source_uri"] == "https://example.org/t"
    assert "follow the moon" in notes["Tides"].body and "Say yes" in notes["From the meeting"].body
    assert [note.fields["uri"][:13] for note in vault.notes("pointer")] == ["vault:Assets/"] * 2


@pytest.mark.parametrize(
    ("wrong", "why"),
    [("3 4 5 3 4 2 4 3", "8 scores"), ("3453424341", "10 scores"), ("3 4 5 3 4 2 4 3 7", "0 to 5")],
)
def test_wrong_scores_are_corrected_and_the_rest_is_kept(days, wrong, why):
    days.run("21:30")
    days.answer(days.items("evening")[0], f"{wrong}\nmoment: Tea")
    (again,) = days.items("evening")
    assert why in again["summary"] and again["weight"] == "high"
    send(days, "3 4 5 3 4 2 4 3 4.5")  # on no item
    days.run()
    (note,) = days.vault.notes("daily")
    assert note.fields["grid"]["leisure"] == {"score": 4.5} and wrong not in note.body
    assert note.fields["beautiful_moments"] == ["Tea"] and days.items("evening") == []


def test_a_report_is_a_tap_and_a_link_away(days):
    days.address, vault = "https://fold.example.org", days.vault
    daily(vault, date(2026, 10, 30), "333333333")
    write_report(vault, "month", date(2026, 10, 30), NOW)
    days.run("07:30")
    (item,) = days.items("report")
    assert not item["link"] and "50-Output" not in f"{item['summary']} {item['body']}"
    days.answer(item, "Open on my devices")
    (item,) = days.items("report")
    assert (item["link"], item["weight"]) == (f"{days.address}/board/reports/2026-10", "high")
    with online(days.person) as web:
        assert '<a class="button" href="reports/">Reports</a>' in web.get("/board/").text
        assert ">October 2026</a>" in sign_in(web).get("/board/reports/").text


def in_the_home(days):
    files = (path for path in days.person.path.rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files)


@pytest.mark.parametrize(
    "typed",
    [
        "@vault biopsy #private",
        "vault: biopsy",
        "＠Vault记一笔 biopsy",
        "3 4 5 3 4 2 4 3 4\nlesson: biopsy",
        "3 4 5 3 4 2 4 3 4 biopsy today",
        "345342434，今天 biopsy",
        "diary: biopsy",
        "教训：biopsy",
        "分数：3 4 5 3 4 2 4 3 4\nbiopsy",
        "Rough day, biopsy. 3 4 5 3 4 2 4 3 4",
        "Rough day\nlesson: biopsy",
        "The biopsy\n3 4 5 3 4 2 4 3 4",
        "vault: " + "biopsy, and more. " * 2000,
        "＠Vault记 " + "biopsy, and more. " * 2000,
    ],
    ids=lambda typed: typed[:12],
)
def test_no_agent_is_given_what_is_sent_to_it_and_the_home_keeps_none_of_it(days, typed):
    days.run("21:30")
    send(days, typed)
    store = days.person.store
    assert store.feedback(actor="travel", now=days.person.now)["annotations"] == []
    assert b"biopsy" not in days.person.log_bytes()
    days.run()
    days.person.deliver()
    kept = "".join((days.vault.root / note.path).read_text() for note in days.vault.notes())
    assert kept.count("biopsy") >= typed.count("biopsy") and b"biopsy" not in in_the_home(days)


def test_numbers_for_another_agent_are_not_claimed(days):
    days.run("12:00")
    send(days, "345342434")
    days.run("21:30")
    others = ["120345", "402 315", "1500000", "2026/11/03 2026/11/10", "20251103 is the wrong one"]
    others += ["101, 102, 103, 104, 105, 106, 107, 108 can be closed", "1 2 3 4 5 6 7 8"]
    others += ["error: connection refused"]
    for text in others:
        send(days, text)
    heard = days.person.store.feedback(actor="travel", now=days.person.now)["annotations"]
    assert [note["text"] for note in heard] == ["345342434", *others]
    days.run()
    assert "scores for nine" not in days.items("evening")[0]["summary"]


def test_a_file_whose_caption_is_a_choice_is_kept_too(days):
    point(days.vault, "tides")
    days.run("07:30")
    days.person.send("brief")
    (item,) = days.items("review")
    send(days, f"#{item['number']} easy", File("why.txt", "text/plain", b"The moon pulls"))
    days.run()
    assert "The moon pulls" in str(bodies(days.vault))


def test_seen_on_the_evenings_request_writes_nothing_in_the_day(person, phone, tmp_path):
    days = Days(person, fresh_vault(tmp_path / "vault"))
    days.run("21:30")
    person.deliver()
    phone.tap(phone.messages()[-1], "Seen")
    person.deliver()
    days.run()
    assert "Seen" not in str([note.body for note in days.vault.notes()])
    assert days.items("evening") and person.feedback() == []


def grid(days):
    (note,) = days.vault.notes("daily")
    return "".join(str(cell["score"]) for cell in note.fields["grid"].values()), note


def test_a_reply_to_the_evenings_alert_is_the_evenings_and_can_be_corrected(
    person, phone, tmp_path
):
    days = Days(person, fresh_vault(tmp_path / "vault"))
    days.run("21:30")
    (alert,) = person.deliver()
    send(days, "A slow day", quotes=alert.message_id)
    send(days, "vault: read the Raft paper")
    send(days, "3 4 5 3 4 2 4 3 4, 10 km and a 2nd swim\n402315", quotes=alert.message_id)
    days.run()
    scores, note = grid(days)
    assert scores == "345342434" and days.items("evening") == []
    assert all(kept in note.body for kept in ("A slow day", "10 km and a 2nd swim", "402315"))
    send(days, "3 4 5 3 4 2 4 3 5\nlesson: biopsy")
    days.run()
    assert grid(days)[0] == "345342435" and b"biopsy" not in person.log_bytes()
    assert bodies(days.vault) == ["read the Raft paper"]


def test_scores_that_quote_another_agents_question_are_its_answer(person, phone, tmp_path):
    days = Days(person, fresh_vault(tmp_path / "vault"))
    days.run("21:30")
    person.commit(ask("survey"))
    (alert,) = (entry for entry in person.deliver() if entry.about == "survey")
    send(days, "3 4 5 3 4 2 4 3 4", quotes=alert.message_id)
    send(days, "vault: a thought", quotes=alert.message_id)
    days.run()
    assert person.feedback("item", "text") == [("survey", "3 4 5 3 4 2 4 3 4")]
    assert bodies(days.vault) == ["a thought"]


def test_every_picture_of_an_album_goes_with_the_first(days):
    days.run("12:00")
    for caption, name in (
        ("@vault #private results", "a"),
        ("", "b"),
        ("", "c"),
        ("fix this", "d"),
    ):
        send(days, caption, File(f"{name}.txt", "text/plain", name.encode() * 9))
    send(days, "@vault #private only words")
    send(days, "", File("e.txt", "text/plain", b"A screenshot"))
    days.run()
    assert len(bodies(days.vault)) == 4 and days.person.feedback("text") == [
        ("fix this",),
        ("[e.txt]",),
    ]
    assert {note.path for note in days.vault.notes("raw")} <= private_paths(days.vault)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_taking_a_message_back_makes_no_note(days, lang):
    days.person.configure(CONSOLE, lang)
    days.run("12:00")
    send(days, "", amends=send(days, "@vault first"))
    days.run()
    assert bodies(days.vault) == ["first"] and days.person.feedback() == []


def test_what_only_looks_like_the_evenings_answer_is_captured(days):
    days.run("21:30")
    sent = ["402315", "71 72 71 70 71 70 69", "20251103 dinner with Li", "Oats\nEnergy: 380 kcal"]
    for text in sent:
        send(days, f"@vault {text}")
    days.run()
    assert bodies(days.vault) == sent


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_evenings_alert_says_all_that_an_answer_needs(person, phone, tmp_path, lang):
    days = Days(person, fresh_vault(tmp_path / "vault", lang=lang))
    days.run("21:30")
    person.deliver()
    (item,) = days.items("evening")
    print(shown(phone.rings()[-1]))
    assert item["summary"] in shown(phone.rings()[-1])
    assert days.vault.words("reports.area.leisure") in item["summary"]
    reply(person, phone, f"#{item['number']} diary: A slow day")
    assert person.feedback("stale") == [(False,)]
    days.run()
    assert days.vault.notes("daily")[0].body.strip() == "A slow day"


def test_scores_that_come_the_next_morning_are_the_evenings(days):
    days.run("21:30")
    days.run("07:35", 2)
    send(days, "3 4 5 3 4 2 4 3 4")
    days.run()
    scores, note = grid(days)
    assert (scores, note.fields["date"]) == ("345342434", date(2026, 11, 1))


def test_a_plan_is_the_vaults_after_the_scores_and_anyones_by_day(days):
    days.run("12:00")
    send(days, "mistake: you deleted the wrong file")
    days.run("21:30")
    for text in ("3 4 5 3 4 2 4 3 4", "tomorrow: the biopsy"):
        send(days, text)
        days.run()
    assert grid(days)[1].fields["tomorrow_actions"] == ["the biopsy"]
    assert days.person.feedback("text") == [("mistake: you deleted the wrong file",)]


def test_the_day_can_be_scored_before_it_is_asked_for(days):
    days.run("20:00")
    send(days, "Scores: 3 4 5 3 4 2 4 3 4\nmood: 4, energy: 3")
    days.run()
    days.run("21:30")
    scores, note = grid(days)
    assert (scores, note.fields["mood"], note.fields["energy"]) == ("345342434", 4, 3)
    assert days.items("evening") == [] and bodies(days.vault) == []


def test_a_photo_for_the_evening_is_private_once_its_day_is(days):
    days.run("21:30")
    send(days, "diary: the ward", File("ward.png", "image/png", photo("Ward 7")))
    days.run()
    made = {note.path for kind in ("raw", "pointer") for note in days.vault.notes(kind)}
    assert len(made) == 2 and not private_paths(days.vault) and "None" not in bodies(days.vault)[0]
    send(days, "diary: bad news #private")
    days.run()
    assert made <= private_paths(days.vault)


def test_a_quote_of_its_bare_name_is_the_vaults(days):
    days.run("12:00")
    send(days, "biopsy", quotes=send(days, "@vault").partition(":")[2])
    days.run()
    assert bodies(days.vault) == ["biopsy"] and b"biopsy" not in days.person.log_bytes()
