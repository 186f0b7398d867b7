"""A real Alertmanager on loopback, with no cluster, whose one receiver is a webhook."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx2

from tests.support.processes import free_port, listening, running, tool, wait_for


class Alertmanager(httpx2.Client):
    def report(self, labels, *, resolved=False, **annotations):
        """As Prometheus would."""
        ends = datetime.now(UTC) + timedelta(hours=0 if resolved else 1)
        alert = {"labels": labels, "annotations": annotations, "endsAt": ends.isoformat()}
        began = self.began.setdefault(json.dumps(labels), datetime.now(UTC).isoformat())
        self.post("/api/v2/alerts", json=[alert | {"startsAt": began}]).raise_for_status()

    def webhooks(self, counter="requests_total"):
        name = f'alertmanager_notification_{counter}{{integration="webhook"'
        rows = self.get("/metrics").text.splitlines()
        return sum(float(row.split()[-1]) for row in rows if row.startswith(name))


@contextmanager
def alertmanager(folder, url, token):
    hook = {"url": url, "http_config": {"authorization": {"credentials": token}}}
    pace = {"group_wait": "0s", "group_interval": "300ms", "repeat_interval": "300ms"}
    config = {
        "route": {"receiver": "fold", "group_by": ["alertname"], **pace},
        "receivers": [{"name": "fold", "webhook_configs": [hook]}],
    }
    folder.mkdir()
    (folder / "config.yml").write_text(json.dumps(config))
    port = free_port()
    with running(
        tool("alertmanager"),
        f"--config.file={folder / 'config.yml'}",
        f"--storage.path={folder}",
        f"--web.listen-address=127.0.0.1:{port}",
        f"--web.external-url=http://127.0.0.1:{port}",
        "--cluster.listen-address=",
        log=folder / "log",
    ) as process:
        wait_for(lambda: listening(port) or process.poll() is not None)
        assert process.poll() is None, (folder / "log").read_text()
        with Alertmanager(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
            client.began = {}
            yield client
