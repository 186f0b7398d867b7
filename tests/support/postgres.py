"""A real PostgreSQL: a cluster of its own, on a free loopback port."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
from psycopg import sql

from tests.support.processes import TOOLS, free_port, wait_for

_MEMORY = "/dev/shm"


def program(name):
    found = (TOOLS.parent / "postgres").resolve() / name
    assert found.exists(), "PostgreSQL is not installed; run `make tools`"
    return str(found)


class PostgresServer:
    """Unless `durable`, it does not sync: a kill loses nothing by that, as a power cut would.

    Any other keyword is a setting of PostgreSQL's.
    """

    def __init__(self, folder, *, durable=False, **settings):
        self.folder, self.port = Path(folder), None
        self.log = self.folder / "postgres.log"
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "dynamic_shared_memory_type": "mmap",  # so a kill leaves nothing outside the cluster
            "max_connections": 200,
            "jit": "off",
            **({} if durable else {"fsync": "off", "full_page_writes": "off"}),
            **settings,
        }
        self._numbers, self._process, self._data = itertools.count(1), None, None
        self._how = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            self._how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    @contextmanager
    def online(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        parent = self._parent()
        self._data = Path(tempfile.mkdtemp(prefix="fold-postgres-", dir=parent)).absolute()
        try:
            if "user" in self._how:
                os.chown(self._data, self._how["user"], self._how["group"])
            flags = ("--username=fold", "--auth=trust", "--encoding=UTF8", "--no-sync")
            made = self._run("initdb", *flags, "--locale=C")
            assert made.wait() == 0, self.log.read_text()
            self.start()
            yield self
        finally:
            self.stop(signal.SIGQUIT)
            shutil.rmtree(self._data)

    def url(self, name="postgres"):
        return f"postgresql://fold@127.0.0.1:{self.port}/{name}"

    def database(self, template=None):
        """The URL of a new database: empty, or a copy of one (a URL) that nobody is using."""
        name = f"test_{next(self._numbers)}"
        names = map(sql.Identifier, (name, (template or "template1").rpartition("/")[2]))
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*names))
        return self.url(name)

    def dump(self, url):
        command = [program("pg_dump"), "--dbname", url]
        return subprocess.run(command, capture_output=True, check=True).stdout

    def start(self):
        """Returns once it takes connections. After a kill or a stop, it has the same port."""
        assert self._process is None, "it is running"
        first = self.port is None
        for _ in range(5):  # another process may take the port before we do
            self.port = free_port() if first else self.port
            flags = (f"--{key}={value}" for key, value in self._settings.items())
            self._process = self._run("postgres", f"--port={self.port}", *flags)
            wait_for(lambda: self._process.poll() is not None or self._ready())
            if self._process.poll() is None:
                return
            self._process = None
        raise AssertionError(self.log.read_text())

    def stop(self, how=signal.SIGINT):
        if process := self._process:
            process.send_signal(how)
            process.wait(60)
            self._process = None

    def kill(self):
        """As by kill -9 of every one of its processes."""
        head = psutil.Process(self._process.pid)
        head.suspend()  # so that it starts no more of them
        wait_for(lambda: head.status() == psutil.STATUS_STOPPED)
        children = head.children(recursive=True)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        wait_for(lambda: all(map(ended, children)))
        self.stop(signal.SIGKILL)

    def _parent(self):
        # A disk can take many seconds to delete the thousands of files of a suite's databases.
        roomy = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > 8 << 30
        if roomy and self._settings.get("fsync") == "off":
            return _MEMORY
        # Root's folders are closed to the user who runs it in root's place.
        return "/tmp" if "user" in self._how else self.folder

    def _run(self, name, *flags):
        with open(self.log, "ab") as log:
            return subprocess.Popen(
                [program(name), "-D", str(self._data), *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._how,
            )

    def _ready(self):
        """By its own word, since an answer on the port could be another server's."""
        with suppress(FileNotFoundError):
            rows = (self._data / "postmaster.pid").read_text().split()
            return rows[:1] == [str(self._process.pid)] and rows[-1] == "ready"
        return False


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
