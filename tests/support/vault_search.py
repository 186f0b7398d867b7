"""The labelled queries, their vaults, and the search models."""

from pathlib import Path

from tests.support.vault import add, fresh_vault, write

ROOT = Path(__file__).parents[2]
LATER = {"due": "2027-01-01"}
# From scripts/vault-search-models.sh.
_TOOLS = ROOT / ".tools" / "search"
MODELS = {"embedding": str(_TOOLS / "granite"), "reranker": str(_TOOLS / "reranker")}
MINILM = str(_TOOLS / "embedding")
PICTURES = _TOOLS / "pictures"  # from scripts/vault-picture-model.sh


def rows(name):
    lines = (ROOT / "fixtures" / "vault-recall" / f"{name}.txt").read_text("utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line[0] != "#"]


def recall_vault(root, **search):
    vault = fresh_vault(root, search=search)
    for n, (name, title, text) in enumerate(rows("notes")):
        write(vault, f"20-Vault/wiki/{n}.md", f"---\nid: {name}\n---\n# {title}\n{text}\n")
    return vault


def errors_vault(root, half, **search):
    vault = fresh_vault(root, search=search)
    for _, name, situation, trigger in (row for row in rows("errors") if row[0] == half):
        cause = {"status": "confirmed"}
        add(vault, "error", name, situation=situation, trigger=trigger, root_cause=cause)
    return vault


def lived_vault(root, lang="en", **sections):
    """Something for each module of a context pack, on 1 November 2026. It is fiction."""
    vault = fresh_vault(root, lang, **sections)
    principles = [{"id": "P-01", "text": "Conclusion first"}]
    add(vault, "spec", "core", "I mend lighthouses.", layer="core", principles=principles)
    add(vault, "spec", "state", "Moving the lamp records to Postgres.", layer="state")
    add(vault, "stage", "stg", title="Autumn", start="2026-10-01", goal="Finish the migration")
    add(
        vault,
        "error",
        "err",
        occurred_at="2026-08-12",
        situation="Deployed a migration on Friday evening",
        trigger="Wanted it done",
        judgment_then="It is a small change",
        actual_result="A lost weekend",
        blocking_action="Deploy by Wednesday",
        root_cause={"status": "confirmed", "text": "No rollback"},
    )
    add(vault, "error", "guess", situation="没有和需求方确认就按降级方案开发", root_cause="猜的")
    add(vault, "kp", "iso", title="MySQL 隔离级别", mastery="L1", value=0.3, retention=LATER)
    hard = [{"kp_id": "iso", "kind": "hard"}]
    add(vault, "kp", "tx", title="分布式事务", mastery="L2", deps=hard, retention=LATER)
    add(vault, "quote", "q", text="A migration is done when it is dull", confirmed=True)
    add(vault, "quote", "vetoed", text="Any migration is fine", status="rejected")
    summary = {"semantic_summary": "Diagram of the migration", "content_hash": "sha256:0"}
    add(vault, "pointer", "ptr", uri="nas://plan.png", **summary)
    add(vault, "wiki", "how", "Run each migration twice. See [[locks]].", title="Migrations")
    add(vault, "wiki", "locks", "Take them in one order.")
    add(vault, "wiki", "bread", "Feed the starter daily.")
    return vault
