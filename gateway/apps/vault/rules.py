"""What is never written, and what only the person may write."""

from collections.abc import Callable
from typing import Any, Literal

from fold import FoldError
from fold.gateway.apps.vault import layout
from fold.gateway.apps.vault.layout import within
from fold.gateway.apps.vault.notes import Note

Writer = Literal["machine", "person"]
_NOBODY = Note("", "", "", "", {}, "")


def never(rule: str, path: str, why: str) -> FoldError:
    return FoldError("never", f"{path} was not written: {why}.", rule=rule, path=path)


def check_place(path: str, old: bytes | None, new: bytes | None, by: Writer) -> None:
    """The rules that go by folder. `None` is a file that is not there."""
    machine = by != "person"
    if within(path, "00-Inbox"):
        if machine:
            raise never("inbox", path, "only the person writes in the inbox")
        grows = within(path, "00-Inbox/daily") and new and old is not None and new.startswith(old)
        if old is not None and not grows:
            raise never("raw", path, "raw material is added to, never changed")
    elif within(path, layout.SPEC_HISTORY, layout.COMPILE_HISTORY):
        if old is not None:
            raise never("history", path, "an earlier version stays as it was")
    elif machine and within(path, "20-Vault/spec", "20-Vault/stages"):
        raise never("spec", path, "the spec and the stages change only by the person's hand")
    elif machine and (within(path, layout.CONFIG) or not within(path, *layout.LAYERS)):
        raise never("own", path, "this file is the person's own")
    elif machine and old is not None and within(path, "20-Vault", "30-Fault", "50-Output/daily"):
        if new is None or not path.lower().endswith(".md"):
            raise never("own", path, "only the person removes or replaces what is kept here")
    elif machine and new is None and within(path, "40-Learn"):
        raise never("own", path, "only the person removes what is kept here")


def check_note(
    old: Note | None, new: Note | None, by: Writer, errors: Callable[[], list[Note]]
) -> None:
    """The rules that go by what the note says."""
    was, now = old or _NOBODY, new or _NOBODY
    path = was.path or now.path
    refusal = _anyone(was, now, errors) or (_machine(was, now) if by != "person" else None)
    if refusal:
        raise never(refusal[0], path, refusal[1])


def confirmed(error: Note) -> bool:
    return bool(error.fields.get("root_cause", {}).get("status") == "confirmed")


def _anyone(old: Note, new: Note, errors: Callable[[], list[Note]]) -> tuple[str, str] | None:
    was, now = old.fields, new.fields
    if old.type == "stage":
        beliefs = [entry.get("belief_then") for entry in now.get("timeline", [])]
        if any(e["belief_then"] not in beliefs for e in was["timeline"] if "belief_then" in e):
            return "belief_then", "what was believed then is not rewritten; use belief_now"
    if new.type == "principle" and now["status"] in ("proposed", "active"):
        if _differ(old, new, "derived_from", "status"):
            names = set(now["derived_from"])
            if sum(e.id in names and confirmed(e) for e in errors()) < 2:
                return "principle", "a principle needs two confirmed errors"
    elif new.type == old.type == "kp" and now["mastery"] > was["mastery"]:
        if len(now["mastery_evidence"]) <= len(was["mastery_evidence"]):
            return "evidence", "mastery rises only with new evidence"
    elif new.type == old.type == "pointer" and _differ(old, new, "content_hash"):
        return "pointer", "a pointer keeps the hash of what was captured"
    return None


def _machine(old: Note, new: Note) -> tuple[str, str] | None:
    was, now, types = old.fields, new.fields, {old.type, new.type}
    if old.type and new.type and _differ(old, new, "id") | (old.type != new.type):
        return "identity", "a note keeps its type and id"
    if types & {"raw", "spec", "stage"}:
        return "spec", "raw notes, the spec and the stages change only by the person's hand"
    if "wiki" in types and {was.get("status", "draft"), now.get("status", "draft")} != {"draft"}:
        return "wiki", "only the person publishes a wiki page, or changes a published one"
    if "error" in types and (confirmed(old) or confirmed(new)) and _differ(old, new, "root_cause"):
        return "error", "only the person confirms a root cause, or changes a confirmed one"
    if "principle" in types:
        adopted = {was.get("status", "proposed"), now.get("status", "proposed")} != {"proposed"}
        if adopted and (_differ(old, new, "status", "text", "checklist") or old.body != new.body):
            return "principle", "only the person adopts a principle, or rewords an adopted one"
    if "quote" in types:
        theirs = was.get("confirmed") or now.get("confirmed") or was.get("status") == "rejected"
        if _differ(old, new, "my_reading") or (
            theirs and _differ(old, new, "confirmed", "text", "status")
        ):
            return "quote", "only the person confirms a quote, or writes their reading of it"
    if "verdict" in types and (was.get("reviewed") or now.get("reviewed")):
        return "verdict", "only the person reviews a verdict, or changes a reviewed one"
    if "proposal" in types and {n.get("status", "proposed") for n in (was, now)} != {"proposed"}:
        return "proposal", "only the person settles a proposal"
    if new.type == "kp":
        step = int(now["mastery"][1]) - int(was.get("mastery", "L0")[1])
        shown = len(now["mastery_evidence"]) > len(was.get("mastery_evidence", []))
        if step < -1 or (step and not shown):
            return "evidence", "mastery moves only with evidence, and falls one level at a time"
    if "daily" in types:
        agreed = [[i for i in n.get("insights", []) if i["confirmed"]] for n in (was, now)]
        if agreed[0] != agreed[1]:
            return "insight", "only the person confirms an insight"
        kept = {key: value for key, value in was.items() if key not in ("updated", "draft")}
        if not (_extends(kept, now) and new.body.startswith(old.body)):
            return "daily", "a daily note is added to, never overwritten"
    return None


def _differ(old: Note, new: Note, *names: str) -> bool:
    return any(old.fields.get(name) != new.fields.get(name) for name in names)


def _extends(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_extends(value, new.get(key)) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return new[: len(old)] == old
    return bool(old == new)
