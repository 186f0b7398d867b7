import pytest

from tests.support.vault_search import lived_vault


@pytest.fixture
def vault(tmp_path):
    return lived_vault(tmp_path / "vault")
