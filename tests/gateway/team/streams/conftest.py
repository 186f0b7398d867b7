import pytest

from tests.support.processes import wait_for
from tests.support.proxy import serving
from tests.support.streams import Member, sharing, table
from tests.support.synapse import Synapse
from tests.support.teams import new_team
from tests.support.telegram import TOKEN, BotApi


@pytest.fixture(scope="session")
def streams_database(postgres, team_template):
    return postgres.database(team_template)


@pytest.fixture
def team(streams_database, ntfy):
    """Emptying a database is much quicker than making one."""
    with new_team(streams_database, allowed_hosts=(ntfy.host,)) as team:
        with team.database.connection() as db:
            for name in ("fold.records", "fold.kept_replies"):
                db.execute(f"ALTER TABLE {name} DROP CONSTRAINT IF EXISTS full_disk")
            for name in ("fold.people", "fold.streams", "fold.reply_key", "procrastinate_jobs"):
                db.execute(f"DELETE FROM {name}")
            db.execute("ALTER TABLE fold.streams ALTER id RESTART")
        yield team


class SharedBot(BotApi):
    def polled(self, times):
        """Waits until that call for updates has become a long poll."""
        wait_for(lambda: self.calls.count("getUpdates") == times and self.waiting)

    def join(self, name, chat):
        return Member(self.team, name, table(f"shared://bot/{chat}"))

    def write(self, chat, text=None, **more):
        return self.say(text, user=chat, chat=chat, **more)


@pytest.fixture
def bot(team):
    """The operator's Telegram bot; `bot.team` is the team that shares it."""
    api = SharedBot()
    with serving(api) as base:
        api.table = {"url": f"tgram://{TOKEN}", "api_base": base}
        with sharing(team, base, bot=api.table) as api.team:
            yield api
        api.push("message", {})  # ends a long poll that was left behind


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    with Synapse(tmp_path_factory.mktemp("synapse")).online() as server:
        yield server
