"""Nothing private reaches a public report or the broadcast, and a public page is taken back."""

from datetime import date

import pytest

from fold.gateway.apps.vault.days.broadcast import speakable
from fold.gateway.apps.vault.days.material import material
from fold.gateway.apps.vault.days.today import Today
from fold.gateway.apps.vault.reports.report import write_report
from fold.gateway.apps.vault.settings import PublicField
from tests.support.days import Days, daily, error, point
from tests.support.vault import NOW, ModelServer, add, fresh_vault, write

DAY, PAGE = date(2026, 10, 31), "50-Output/weekly/2026-W44/public.html"
EVERYTHING = {"public": list(PublicField.__args__), "visibility": "public"}


def public(vault, period="week"):
    path = write_report(vault, period, DAY, NOW).public_html
    return (vault.root / path).read_text("utf-8")


@pytest.mark.parametrize(
    "mark",
    [
        "tags: [private]\n---\n",
        "tags: diary Private\n---\n",
        'Tags: ["#private/health"]\n---\n',
        "tag: 私密\n---\n",
        "private: true\n---\n",
        "---\nA long talk. #private\n",
        "---\n聊了很久#私密\n",
    ],
)
def test_each_way_to_mark_a_note(tmp_path, mark):
    vault = fresh_vault(tmp_path, reports=EVERYTHING)
    write(vault, "50-Output/daily/2026-10-31.md", f"---\nbeautiful_moments: [Secret]\n{mark}")
    add(vault, "quote", "q", "#private-equity", text="In the open", confirmed=True)
    assert "Secret" not in (page := public(vault)) and "In the open" in page


def test_private_notes_and_what_was_made_of_them_move_no_byte(tmp_path):
    def echo(task, told):
        return {"text": str(told)}

    with ModelServer(echo) as server:
        config = {"reports": EVERYTHING, "model": server.settings}
        full, bare = (fresh_vault(tmp_path / name, **config) for name in ("full", "bare"))
        for vault in (full, bare):
            add(vault, "spec", "core", "I mend lighthouses.", layer="core")
            daily(vault, date(2026, 10, 27), "333333333", lessons_learned=["In the open"])
        hide, said = {"tags": ["private"]}, ["Secret"]
        told = {"beautiful_moments": said, "lessons_learned": said, "tomorrow_actions": said}
        day = daily(full, DAY, "555555555", errors_today=["of_the_day"], **told, **hide)
        add(full, "daily", "same_day", date=DAY, **told)
        add(full, "quote", "own", text="Secret", confirmed=True, **hide)
        add(full, "quote", "drawn", text="Secret", confirmed=True, source_ref=day.id)
        error(full, "of_the_day", occurred_at=DAY, situation="Secret slip")
        error(full, "tagged", occurred_at=DAY, situation="Secret slip", **hide)
        add(full, "pattern", "pat", title="Secret", errors=["tagged", "of_the_day"])
        point(full, "kp", title="Secret", **hide)
        add(full, "review", "rev", kp="kp", rating=3, at="2026-10-28T08:00")
        add(full, "stage", "stg", title="Secret", end="2026-11-05", **hide)
        add(full, "spec", "state", "Secret", layer="state", **hide)
        assert public(full) == public(bare) and public(full, "month") == public(bare, "month")
    assert "Secret" in (full.root / PAGE).with_name("index.html").read_text("utf-8")
    assert material(Today.of(full, NOW)) == []


def test_a_run_takes_back_what_became_private(person, tmp_path):
    days = Days(person, vault := fresh_vault(tmp_path / "vault", reports=EVERYTHING))
    daily(vault, DAY, beautiful_moments=["Secret"])
    assert "Secret" in public(vault) and not any(PAGE in line for line in days.run())
    daily(vault, DAY, beautiful_moments=["Secret"], tags=["private"])
    days.run()
    assert "Secret" not in (vault.root / PAGE).read_text("utf-8")
    note = (vault.root / PAGE).with_name("report.md")
    note.write_text(note.read_text("utf-8").replace(": public", ": private"), "utf-8")
    assert f"Removed {PAGE}, as its report is not public." in days.run()
    assert not (vault.root / PAGE).exists()


def test_the_model_is_sent_nothing_private(person, tmp_path):
    said = {"summary": "A note", "topics": [], "quotes": [], "insights": []}
    said |= {"reason": "Short", "salvage": ["It"], "verdict": "skim", "score": 5}
    with ModelServer(lambda *_: said) as server:
        days = Days(person, vault := fresh_vault(tmp_path / "vault", model=server.settings))
        write(vault, "2026-11-01.md", "Secret thoughts. #private")
        write(vault, "2026-10-31.md", "An open day.")
        for n, text in enumerate(("Secret memo #private", "An open memo")):
            add(vault, "raw", f"raw_{n}", text)
        error(vault, "err", None, situation="Secret slip", tags=["private"])
        days.run("22:30")
    sent = str(server.requests)
    assert "Secret" not in sent and "An open day" in sent and "An open memo" in sent


def test_an_error_of_a_private_day_is_private_though_the_day_does_not_list_it(tmp_path):
    vault = fresh_vault(tmp_path, reports=EVERYTHING)
    write(vault, "2026-10-31.md", "A hard day. #private")
    error(vault, "late", occurred_at=DAY, situation="Secret slip")
    error(vault, "open", occurred_at=date(2026, 10, 30), situation="In the open")
    assert "Secret" not in (page := public(vault)) and "In the open" in page


@pytest.mark.parametrize("fate", ["moved", "renamed", "excluded", "deleted"])
def test_what_was_made_of_a_private_note_stays_private_when_that_goes(tmp_path, fate):
    exclude = ["Health"] if fate == "excluded" else []
    vault = fresh_vault(tmp_path, reports=EVERYTHING, notes={"exclude": exclude})
    shown = "Clinic" if fate == "renamed" else "Health/Visit"  # Obsidian mends the link
    made = {"occurred_at": DAY, "situation": "Secret slip", "source_ref": "Health/Visit.md"}
    add(vault, "error", "err", f"[[{shown}|Visit]]", **made)
    drawn = {"text": "Secret", "confirmed": True, "source_ref": "Visit"}
    add(vault, "quote", "q", f"> Secret\n\n[[{shown}]]", compiled_by={"model": "m"}, **drawn)
    now_at = {"moved": "Old/Visit.md", "renamed": "Clinic.md", "excluded": "Health/Visit.md"}
    if fate in now_at:
        write(vault, now_at[fate], "Tests. #private")
    write(vault, "Old/Trip.md", "It was moved too.")
    made |= {"situation": "In the open", "source_ref": "Trip.md"}
    add(vault, "error", "open", "[[Trip|Trip]]", **made)
    assert "Secret" not in (page := public(vault)) and "In the open" in page


def test_a_slip_in_a_private_notes_properties_publishes_nothing(tmp_path):
    vault = fresh_vault(tmp_path, reports=EVERYTHING)
    write(vault, "50-Output/daily/2026-10-31.md", "---\ntags: [private\n---\n")
    add(vault, "daily", "same_day", date=DAY, beautiful_moments=["Secret"])
    write(vault, "40-Learn/kp/a.md", "---\nid: kp\nmastery: lots\ntags: [private]\n---\n")
    add(vault, "quote", "q", text="Secret", confirmed=True, source_ref="kp")
    assert "Secret" not in public(vault)


def test_a_line_is_shown_and_said_without_its_markup_addresses_or_comments(tmp_path):
    vault = fresh_vault(tmp_path, reports=EVERYTHING)
    line = "Saw ![[a.jpg]] a **fine** [heron](https://example.org/?key=Secret) %%Secret%% at 2 * 3"
    daily(vault, DAY, beautiful_moments=[line])
    assert "Saw a fine heron at 2 * 3" in (page := public(vault)) and "Secret" not in page
    assert speakable(line) == "Saw a fine heron at 2 3"
