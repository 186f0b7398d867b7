"""Proposals for the spec, the stages and the wiki change nothing until the person agrees."""

from datetime import date, timedelta

import pytest

from fold.gateway.apps.vault.compile.pipeline import compile_due, compile_now
from fold.gateway.apps.vault.compile.review import settle, waiting
from tests.support.vault import NOW, add, files, fresh_vault, write
from tests.support.vault_compile import BREAD, OTHERS


@pytest.fixture(params=["en", "zh"])
def vault(tmp_path, request):
    return fresh_vault(tmp_path, lang=request.param)


def proposed(vault):
    before = files(vault, "20-Vault/wiki"), files(vault, "20-Vault/stages"), vault.notes("spec")
    assert not compile_now(vault, NOW).failed
    after = files(vault, "20-Vault/wiki"), files(vault, "20-Vault/stages"), vault.notes("spec")
    assert before == after
    return waiting(vault)


def accept(vault):
    (offer,) = proposed(vault)
    assert settle(vault, offer.id, offer.choices[0], NOW) and not proposed(vault)


def test_a_rule_on_a_published_page_is_offered_to_the_spec(vault):
    write(vault, "20-Vault/spec/core.md", "---\n# mine\nlayer: core\n---\nNever guess a date.\n")
    add(
        vault,
        "wiki",
        "a",
        "Never guess a date. It rains.\n- 绝不接受口头承诺。\nAlways sleep first.",
    )
    add(vault, "wiki", "b", "Never read a draft.", status="rejected")
    add(vault, "principle", "pri_P-03")
    offers = proposed(vault)
    (yes,), (no,) = ([o for o in offers if word in o.detail] for word in ("绝不", "sleep"))
    assert len(offers) == 2 and settle(vault, yes.id, yes.choices[0], NOW)
    assert settle(vault, no.id, no.choices[1], NOW) and not proposed(vault)
    (core,) = vault.notes("spec")
    assert [(p["id"], p["text"]) for p in core.fields["principles"]] == [
        ("P-04", "绝不接受口头承诺。")
    ]
    assert core.body == "Never guess a date.\n" and "# mine" in (vault.root / core.path).read_text()


def test_a_days_lesson_is_offered_to_the_stage_it_is_about(vault):
    old = {"belief_then": "Easy"}
    add(vault, "stage", "s", goal="Finish the billing migration", timeline=[old])
    lessons = ["The billing migration needs a rehearsal", "Buy thicker socks"]
    add(vault, "daily", "d", date=date(2026, 10, 30), lessons_learned=lessons)
    accept(vault)
    new = {"date": date(2026, 10, 30), "event": lessons[0], "source_ref": "d"}
    assert vault.notes("stage")[0].fields["timeline"] == [old, new]


def test_like_pages_are_merged_unless_one_has_changed(vault):
    text = " ".join(BREAD.values())
    add(vault, "wiki", "a", f"{text} Rye too, and spelt.")
    add(vault, "wiki", "b", text)
    (stale,) = proposed(vault)
    add(vault, "wiki", "b", f"{text} Oats.")
    assert not settle(vault, stale.id, stale.choices[0], NOW)
    accept(vault)
    a, b = vault.notes("wiki")
    assert "Rye" in a.body and "Oats." in a.body and b.fields["status"] == "archived"


def test_a_long_page_is_split_and_no_line_is_lost(vault):
    one, two = BREAD["Feeding a starter"] * 50, OTHERS["幻读"] * 150
    page = add(vault, "wiki", "a", f"## One\n{one}\n```\n## Code\n```\n## Two\n{two}\n")
    accept(vault)
    kept, new = sorted(vault.notes("wiki"), key=lambda note: note.id != "a")
    assert new.title == "Two" and new.link in kept.body and two not in kept.body
    assert set(page.body.splitlines()) <= set((kept.body + new.body).splitlines())


def test_a_forgotten_page_is_offered_for_the_archive_monthly(vault):
    first = NOW.replace(month=12, hour=3, minute=0)
    compile_due(vault, NOW)
    long_ago = NOW - timedelta(days=400)
    add(vault, "wiki", "old", "Fax machines.", created=long_ago)
    add(vault, "wiki", "linked", "Bicycles.", created=long_ago)
    write(vault, "Mine.md", "See [[linked|this]].")
    assert "pages" not in compile_due(vault, first - timedelta(minutes=1)).steps
    assert compile_due(vault, first).steps["pages"].counts["made"] == 1
    accept(vault)
    assert [n.fields["status"] for n in vault.notes("wiki")] == ["published", "archived"]
