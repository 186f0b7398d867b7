import pytest

from fold.gateway.team.sealing import Sealer, new_key
from fold.kernel.errors import FoldError
from tests.support.homes import FIXTURES

OLD, NEW = "o" * 32, "n" * 32


def code(call, *args):
    with pytest.raises(FoldError) as caught:
        call(*args)
    return caught.value.code


def test_it_opens_only_where_it_was_sealed():
    sealer = Sealer(new_key())
    sealed = sealer.seal(b"a bot's token", "1/config")
    assert b"token" not in sealed and sealed != sealer.seal(b"a bot's token", "1/config")
    assert sealer.open(sealed, "1/config") == b"a bot's token"
    assert code(sealer.open, sealed, "2/config") == "seal_broken"


def test_no_changed_or_missing_byte_passes():
    sealer = Sealer(OLD)
    sealed = sealer.seal(b"secret", "here")
    for at in range(len(sealed)):
        changed = sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :]
        assert code(sealer.open, changed, "here") == ("wrong_key" if 0 < at < 9 else "seal_broken")
        assert code(sealer.open, sealed[:at], "here") == "seal_broken"


def test_the_first_key_seals_and_any_opens():
    before, both = Sealer(OLD).seal(b"x", "here"), Sealer(f"{NEW}, {OLD}")
    after = both.seal(both.open(before, "here"), "here")
    assert after.startswith(both.head) and not before.startswith(both.head)
    assert Sealer(NEW).open(after, "here") == b"x"
    assert code(Sealer(NEW).open, before, "here") == "wrong_key"


@pytest.mark.parametrize("key", ["", "hunter2", f"{NEW},"])
def test_a_short_key_is_refused(key):
    assert code(Sealer, key) == "invalid_settings"


def test_format_1_opens_and_a_later_one_is_named():
    sealed = bytes.fromhex((FIXTURES / "formats" / "sealed-v1" / "sealed.hex").read_text())
    assert Sealer(OLD).open(sealed, "sample") == "sealed 封".encode()
    assert code(Sealer(OLD).open, b"\2" + sealed[1:], "sample") == "format_too_new"
