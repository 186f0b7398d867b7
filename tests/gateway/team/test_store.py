"""The log, ledger and files in PostgreSQL: what the suites on both stores cannot show."""

import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import product

import psycopg
import pytest

from fold import FoldError, FoldStore
from fold.gateway.store.journal import Journal
from fold.gateway.store.ledger import Ledger
from fold.gateway.store.ledger_rows import Delivery
from fold.gateway.store.searching import search
from fold.gateway.team import database, schema
from fold.gateway.team.database import Database
from fold.gateway.team.session import Session
from fold.gateway.team.streams.enrolment import enrol_all
from fold.gateway.team.wire import run_pipeline
from fold.gateway.web.tokens import Tokens
from fold.kernel.snapshot import take_snapshot
from tests.support.batches import new
from tests.support.homes import FIXTURES, Person, story
from tests.support.processes import free_port
from tests.support.teams import TeamPerson, add, jobs, new_team

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)


def test_a_story_leaves_the_same_records_as_in_a_folder(shared_team, tmp_path):
    people = Person(tmp_path / "a"), TeamPerson(tmp_path / "b", shared_team)
    for person in people:
        person.play(story("us01"))
    folder, database = (person.log_bytes().splitlines()[1:] for person in people)
    assert folder == database and len(folder) == 4


def test_writers_in_several_processes_each_get_their_own_number(team):
    person = add(team, "ann").person

    def write(writer):
        with new_team(team.settings.database) as other:
            store = FoldStore(other.home(person))
            return [store.append(f"{writer}-{n}")["event_seq"] for n in range(15)]

    with ThreadPoolExecutor(4) as pool:
        numbers = [seq for written in pool.map(write, range(4)) for seq in written]
    assert sorted(numbers) == list(range(1, 61))
    assert len({n["id"] for n in FoldStore(team.home(person)).feedback()["annotations"]}) == 60


def test_a_writer_that_was_overtaken_decides_again(team):
    person = add(team, "ann").person
    slow, quick = team.home(person), FoldStore(team.home(person))
    seen = []

    def work(index):
        seen.append(index.now.head.event_seq)
        record = quick.history()["records"]
        if not record:
            quick.append("first")
            index.append(quick.history()["records"][0] | {"batch_id": "late"})

    slow.storage.write(64, work)
    assert seen == [0, 1] and len(quick.history()["records"]) == 1


def test_a_writer_that_is_behind_neither_refuses_nor_appends_on_what_it_last_saw(team):
    home = add(team, "ann")
    behind, other = FoldStore(home), FoldStore(team.home(home.person))
    behind.place({"id": "a"})
    other.place({"id": "b"})
    assert behind.withdraw("b")["event_seq"] == 3
    for table in ("records", "versions", "mentions", "activity", "changes"):  # as by a restore
        team.database.run(f"DELETE FROM fold.{table} WHERE seq > 1")
    assert behind.place({"id": "a", "summary": "Again."})["event_seq"] == 2


def test_a_pass_reads_the_log_as_of_its_last_look_at_the_ledger(team):
    home = add(team, "ann")
    store, journal = FoldStore(team.home(home.person)), Journal(home)
    home.storage.begin_pass()
    for look in (Ledger(home, pytest.fail).count, lambda: home.small_files.read("fold.toml")):
        was = journal.snapshot().head.event_seq
        store.append("news")
        assert journal.snapshot().head.event_seq == was
        look()
        assert journal.snapshot().head.event_seq == was + 1


def test_a_commit_and_its_job_are_one_transaction(team):
    store = FoldStore(add(team, "ann"))
    team.database.run("ALTER TABLE procrastinate_jobs ADD CONSTRAINT shut CHECK (false)")
    with pytest.raises(psycopg.errors.CheckViolation):
        store.place({"id": "a"})
    assert store.history()["records"] == [] and store.state()["revision"] == "r0"
    team.database.run("ALTER TABLE procrastinate_jobs DROP CONSTRAINT shut")
    assert store.place({"id": "a"})["event_seq"] == 1 and jobs(team) == ["todo"]


def test_commits_share_a_waiting_job_and_a_refusal_or_repeat_makes_none(team):
    store = FoldStore(add(team, "ann"))
    for name in "abc":
        store.place({"id": name}, batch_id=name)
    assert jobs(team) == ["todo"]
    team.database.run("DELETE FROM procrastinate_jobs")
    assert store.place({"id": "a"}, batch_id="a")["batch_status"] == "already_committed"
    assert not store.withdraw("nothing")["accepted"] and jobs(team) == []


def test_a_waiting_job_cannot_start_before_the_commit_that_counts_on_it(team):
    person = add(team, "ann").person
    team.jobs.wake(None, person.id)
    fetch = "SELECT id FROM procrastinate_fetch_job_v2(NULL, NULL)"
    with team.database.transaction() as db:
        team.jobs.wake(db, person.id)
        assert team.database.run(fetch) == [(None,)]
    assert team.database.run(fetch) != [(None,)]


@pytest.mark.parametrize(
    "text", ["a\0b", "\x010\x011\x01", "'; DROP TABLE x; -- $1 ? %s", "发\\票"]
)
def test_any_text_comes_back_as_it_was(shared_team, tmp_path, text):
    person = TeamPerson(tmp_path, shared_team)
    entry = Delivery(NOW, "c", "alert", "ring", "failed", "new", detail=text, message_id=text)
    ledger = Ledger(person.home, pytest.fail)
    ledger.write(lambda entries: entries.note(entry))
    assert ledger.message("c", text) == entry
    assert person.store.annotate(text, "x")["error"]["code"] in ("unknown_item", "invalid_request")
    assert person.store.history(batch=text) == {"records": []}


def test_each_view_holds_one_persons_rows_and_no_table_is_within_reach(team):
    ann, bob = add(team, "ann"), add(team, "bob")
    FoldStore(ann).place({"id": "a"})
    session = Session(team.database, bob.person.id)
    views = team.database.run("SELECT viewname FROM pg_views WHERE schemaname = 'fold_mine'")
    whose = {row for (v,) in views for row in session.execute(f"SELECT person FROM {v}")}
    assert whose == {(bob.person.id,)}
    session.execute("DELETE FROM records").fetchall()
    assert len(FoldStore(ann).history()["records"]) == 1
    with pytest.raises(psycopg.errors.UndefinedTable):
        session.execute("SELECT * FROM people").fetchall()
    with pytest.raises(psycopg.Error):  # no one's transaction sees no one's rows
        team.database.run("SELECT * FROM records WHERE seq = 1")


def test_a_failed_ledger_transaction_leaves_nothing(team):
    ledger = Ledger(add(team, "ann"), pytest.fail)

    def work(entries):
        assert entries.note(Delivery(NOW, "c", "alert", "ring", "unknown", "new")).lastrowid
        raise KeyError

    with pytest.raises(KeyError):
        ledger.write(work)
    assert ledger.deliveries() == []


def test_a_cold_snapshot_of_a_flat_board_takes_two_round_trips(team, monkeypatch):
    store = FoldStore(home := add(team, "ann"))
    store.place([{"id": "a"}, {"id": "b"}])
    store.annotate("b", "Why?")
    trips = []
    monkeypatch.setattr(
        database, "run_pipeline", lambda *asked: trips.append(asked) or run_pipeline(*asked)
    )
    snapshot = team.home(home.person).storage.read(lambda index: take_snapshot(index.now))
    assert set(snapshot.items) == {"a", "b"} and [n.item for n in snapshot.pending()] == ["b"]
    assert len(trips) == 2


def test_a_connection_goes_on_after_a_statement_that_cannot_be_prepared(team):
    with team.database.connection() as db:
        with pytest.raises(psycopg.errors.SyntaxError):
            run_pipeline(db, [("SELECT 1", ()), ("SELEC", ()), ("SELECT 2", ())])
        assert run_pipeline(db, [("SELECT 3", ()), ("SELECT 2", ()), ("SELECT 1", ())]) == [
            [(3,)],
            [(2,)],
            [(1,)],
        ]
        large = bytes(range(256)) * 20_000
        assert run_pipeline(db, [("SELECT $1::bytea", (large,))] * 2) == [[(large,)]] * 2


def test_a_frozen_holder_loses_its_lock(team):
    frozen = Database(team.settings.database, frozen_after=1)
    with pytest.raises(FoldError, match="cannot be used"), frozen.lock("x") as held:  # noqa: PT012
        with team.database.lock("x"):
            pass
        run_pipeline(held, [("COMMIT", ())])
    frozen.close()


def test_connections_that_the_server_ended_are_replaced(team, postgres):
    store = FoldStore(add(team, "ann"))
    name = team.settings.database.rpartition("/")[2]
    with psycopg.connect(postgres.url(), autocommit=True) as admin:
        query = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = %s"
        assert admin.execute(query, (name,)).rowcount
    assert store.place({"id": "a"})["accepted"]


def test_a_removed_person_is_said_to_be(team):
    home = add(team, "ann")
    team.database.run("DELETE FROM fold.people")
    for use in (FoldStore(home).state, lambda: home.small_files.write("x", b"")):
        with pytest.raises(FoldError) as raised:
            use()
        assert raised.value.code == "unknown_person"


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://u:hunter2@127.0.0.1:{}/x", "database_unavailable"),
        ("hunter2", "invalid_settings"),
    ],
)
def test_a_bad_database_is_named_without_its_password(url, code):
    with pytest.raises(FoldError) as raised:
        new_team(url.format(free_port()))
    assert raised.value.code == code and "hunter2" not in raised.value.message


class TestMigrations:
    def test_the_first_release_s_database_opens_whole(self, postgres, tmp_path, monkeypatch):
        frozen, url = FIXTURES / "formats" / "team-v1", postgres.database()
        for line in (frozen / "migrations.sha256").read_text().splitlines():
            digest, name = line.split()
            assert hashlib.sha256((schema.OURS / name).read_bytes()).hexdigest() == digest, name
            shutil.copy(schema.OURS / name, tmp_path)
        with monkeypatch.context() as then:
            then.setattr(schema, "OURS", tmp_path)
            new_team(url).close()
        with psycopg.connect(url) as db:
            db.execute("SET session_replication_role = replica")  # its tables come in any order
            db.execute((frozen / "rows.sql").read_bytes())

        with new_team(url, allowed_hosts=("127.0.0.1:59951",)) as team:
            home = team.home(team.person("ann"))
            assert b"".join(home.storage.lines()) == (frozen / "events.jsonl").read_bytes()
            assert [n["text"] for n in FoldStore(home).feedback()["annotations"]] == ["周五可以"]
            assert [d.action for d in Ledger(home, pytest.fail).deliveries()] == ["ring"]
            assert home.checked_config.reader.lang == "zh"
            assert [grant.name for grant in Tokens(home).grants()] == ["agent"]
            assert home.small_files.read("attachments/note.txt") == b"kept"
            assert FoldStore(home).place({"id": "later"})["event_seq"] == 3
            enrol_all(team)
            assert team.database.run("SELECT awaited, vouched FROM fold.proofs") == [("", True)]

    def test_what_was_committed_before_items_aged_is_curated(self, postgres, team_template):
        url, odd = postgres.database(team_template), 'nul \0 \\u0000 "command":"place"'
        with new_team(url) as team:
            store = FoldStore(add(team, "ann"))
            store.commit({"batch_id": "b", "declarations": [new("a", summary=odd), new("b")]})
            store.place([{"id": "b", "summary": "Placed."}, {"id": "c", "weight": "critical"}])
            store.place([{"id": name, "weight": "critical"} for name in "de"])  # squeezes `a`
            whole = store.backend.journal.read(
                lambda index: [
                    (json.dumps(item.to_json()), name, seq)
                    for seq, name in product((1, 2, 3), "abcde")
                    if (item := index.at(seq).item(name))
                ]
            )
        with psycopg.connect(url) as db:
            as_then = "UPDATE fold.versions SET body = %s WHERE id = %s AND seq = %s"
            db.cursor().executemany(as_then, whole)
            db.execute("DROP TABLE fold.changes, fold.passages CASCADE")
            db.execute("DELETE FROM fold.migrations WHERE name ~ '_(changes|passages).sql'")
            db.execute("""UPDATE fold.versions SET body = replace(body, ', "curated": true', '')""")
        with new_team(url) as team:
            journal = Journal(team.home(team.person("ann")))
            assert [item.id for item in journal.snapshot().walk() if item.curated] == ["a"]
            assert journal.read(lambda index: search(index, "NUL \\u0000", most=1)[1]) == 1

    def test_many_may_start_at_once(self, postgres):
        url = postgres.database()
        with ThreadPoolExecutor(3) as pool:
            teams = list(pool.map(new_team, [url] * 3))
        assert FoldStore(add(teams[0], "ann")).place({"id": "a"})["accepted"]
        for team in teams:
            team.close()

    def test_a_later_one_is_applied_whole_or_not_at_all(self, team, tmp_path, monkeypatch):
        FoldStore(add(team, "ann")).place({"id": "a"})
        monkeypatch.setattr(schema, "OURS", shutil.copytree(schema.OURS, tmp_path / "later"))
        add_column = "ALTER TABLE fold.people ADD later int DEFAULT 7;"
        (schema.OURS / "999_later.sql").write_text(f"{add_column} SELECT nonsense;")
        with pytest.raises(FoldError, match="unchanged"):
            schema.migrate(team.database)
        (schema.OURS / "999_later.sql").write_text(add_column)
        schema.migrate(team.database)
        assert team.database.run("SELECT name, later FROM fold.people") == [("ann", 7)]
        monkeypatch.undo()
        with pytest.raises(FoldError, match="999_later") as raised:
            new_team(team.settings.database)
        assert raised.value.code == "format_too_new"
