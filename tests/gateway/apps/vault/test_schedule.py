"""The gateway runs the vault as a process, and the doctor looks at it."""

import pytest

from fold.gateway.apps.vault import resident
from fold.gateway.base.config_file import read_source
from fold.gateway.ops.doctor.apps import check_app
from fold.gateway.ops.doctor.config import Usable
from tests.support.batches import ask
from tests.support.processes import wait_for
from tests.support.vault import fresh_vault, write

NEVER = "365d"  # the clock brings no second run


def own_log(vault):
    return "".join(path.read_text() for path in vault.root.glob("90-System/logs/*.log"))


def test_serve_runs_it_and_a_reply_starts_a_run_at_once(person, phone, capsys):
    vault = fresh_vault(person.path / "my 知识库")
    write(vault, "30-Fault/errors/Heron debts.md", "---\ntags: [private\n---\n")
    person.configure(f'{phone.table}[vault]\npath = "my 知识库"\nevery = "{NEVER}"\n')
    with person.serving():
        wait_for(lambda: "; see 90-System/logs/" in person.log.read_text())
        (placed,) = person.commit(ask("vault-old"), actor="vault")["changes"]
        phone.type(f"#{placed['number']} 记一笔")
        wait_for(lambda: "in the inbox" in own_log(vault))
        phone.type("@vault heron")
        wait_for(lambda: "Captured" in own_log(vault))
        wait_for(lambda: resident.ask(vault.root, ["search", "heron"]))  # its helper answers
        assert "00-Inbox/raw" in capsys.readouterr().out
    wait_for(lambda: not resident.ask(vault.root, ["search", "heron"]))
    assert {note.text[:3] for note in vault.notes("raw")} == {"记一笔", "her"}
    logged = person.log.read_text()
    assert person.feedback() == [] and "eron" not in logged and "记一笔" not in logged
    (warning,) = (line for line in logged.splitlines() if "WARNING" in line)
    assert "Some notes have faults" in warning
    (vault.root / "30-Fault/errors/Heron debts.md").unlink()

    source = read_source(person.home)
    found = list(check_app(person.home, Usable(source, source), "vault"))
    assert [finding.level for finding in found] == ["ok", "note"] and "Last run" in found[0].text


@pytest.mark.parametrize(("folder", "fault"), [("nowhere", "no folder"), (".", "is not a vault")])
def test_the_doctor_names_a_path_that_is_no_vault(person, folder, fault):
    person.configure(f'[vault]\npath = "{folder}"\n')
    source = read_source(person.home)
    (finding,) = check_app(person.home, Usable(source, source), "vault")
    assert finding.level == "fail" and fault in finding.text and "fold vault init" in finding.cure


def test_a_message_that_waits_for_the_gateways_first_start_stays_out_of_the_log(person, phone):
    vault = fresh_vault(person.path.with_name("vault"))
    person.configure(f'{phone.table}[vault]\npath = "../vault"\n')
    person.deliver()  # so that the channel has a place to read from
    phone.type("@vault the biopsy")
    with vault.locked("run"), person.serving():  # and no run can be the first to ask
        wait_for(lambda: person.store.feedback(actor="vault")["annotations"])
    assert b"biopsy" not in person.log_bytes()
    assert person.store.feedback(actor="vault")["annotations"][0]["text"] == "the biopsy"
