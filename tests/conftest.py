import pytest
from hypothesis import HealthCheck, settings

from tests.support.homes import ALERTS, Person
from tests.support.ntfy import NtfyServer, Phone

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_home(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLD_HOME", str(tmp_path / "default-home"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in ("URL", "TOKEN", "TOKEN_FILE", "DATABASE", "SETTINGS", "VAULT"):
        monkeypatch.delenv(f"FOLD_{name}", raising=False)


@pytest.fixture
def person(tmp_path):
    return Person(tmp_path / "home")


@pytest.fixture(scope="session")
def ntfy(tmp_path_factory):
    with NtfyServer(tmp_path_factory.mktemp("ntfy")).online() as server:
        yield server


@pytest.fixture
def phone(ntfy, person):
    """A topic of its own on the shared server, set up as the person's channel for alerts."""
    phone = Phone(ntfy)
    person.configure(phone.table + ALERTS)
    return phone
