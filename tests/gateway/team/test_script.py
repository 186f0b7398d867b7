"""`make team`, as a person at a terminal would use it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import psutil

from fold.gateway.team.settings import VARIABLES
from tests.support.homes import FOLD, ROOT
from tests.support.ntfy import Phone
from tests.support.postgres import ended
from tests.support.processes import free_port, running, wait_for


def test_it_delivers_for_the_sample_person_and_leaves_nothing(tmp_path, ntfy):
    phone, log = Phone(ntfy), tmp_path / "team.log"
    env = {k: v for k, v in os.environ.items() if k not in (*VARIABLES.values(), "FOLD_SETTINGS")}
    team = {"FOLD_LISTEN": f"127.0.0.1:{free_port()}", "FOLD_ALLOWED_HOSTS": ntfy.host}
    with running("sh", ROOT / "scripts/team.sh", phone.url, log=log, env=env | team) as script:

        def ready():
            said = log.read_text()
            assert script.poll() is None, said
            return "The team is running" in said and said.count("Working on") == 2

        wait_for(ready, 120)
        agent = Path(re.search(r"\S+/agent\.env", log.read_text())[0])
        head = int((agent.parent / "postgres" / "postmaster.pid").read_text().split()[0])
        started = [psutil.Process(head), *psutil.Process(script.pid).children()]
        place = f'. {agent}; "$0" place hello --title Hello --weight high --kind needs-you'
        subprocess.run(["sh", "-c", place, FOLD], env=env, check=True, capture_output=True)
        wait_for(phone.rings)
        script.send_signal(signal.SIGTERM)
        assert script.wait(60) == 0
    wait_for(lambda: all(map(ended, started)))
    assert not agent.parent.exists() and "Traceback" not in log.read_text()
