"""Seeded damage to good input: of its values, where it has a structure, and of its bytes."""

import copy

from tests.survival.faults import KILLS

TRIALS = KILLS * 2
WORDS = [
    *("", " ", "\n", "\0", "\x1b[2J", "\u202e", "\ud800", "\ufeff", "é\u0301" * 40, "👨‍👩‍👧" * 30),
    *("x" * 5000, "9" * 5000, "-1", "0", "²", "٣", "３", "①", "1e999", "nan", "inf", "1.2.3", "#"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31", "24:00", "0m"),
    *("0001-01-01T00:00:00", "2026-02-30T08:00", "999999999999d", "9999999d", "99999d", "2h"),
    *("* * * * *", "0 0 31 2 *", "*/0 * * * *", "../..", "/", "%s{0}{x}", "${", "${UNSET_NAME}"),
    *("://", "[", "http://[", "a:b", "a:²", "on:", "on:x", "merges:[", "merges:[a,a]", "withdraw"),
    *("supersedes:", "supersedes:a", "detail-of:a", "a", "b", "phone", "alert", "voice", "ann-1"),
]
VALUES = [None, True, False, 0, -1, 1.5, 1e308, 2**63, -(2**63), 10**30, [], {}, [[]], [None], [{}]]


def places(value):
    keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutated(value, rng):
    value = copy.deepcopy(value)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        if not (found := list(places(value))):
            break
        (owner, key), (other, name) = rng.choice(found), rng.choice(found)
        match rng.randrange(8):
            case 0:
                del owner[key]
            case 1:
                owner[key] = copy.deepcopy(other[name])
            case 2 | 3:
                owner[key] = copy.deepcopy(rng.choice(VALUES))
            case 4 if isinstance(text := owner[key], str):
                cut = rng.randint(0, len(text))
                owner[key] = text[:cut] + rng.choice(WORDS) + text[cut + rng.randrange(3) :]
            case 5 if isinstance(owner, dict) and isinstance(name, str):
                owner[rng.choice((name, rng.choice(WORDS)))] = copy.deepcopy(other[name])
            case 6 if isinstance(text := owner[key], str):  # the likeliest to pass a first check
                owner[key] = rng.choice([word for word in WORDS if _like(word, text)] or WORDS)
            case _:
                owner[key] = rng.choice(WORDS)
    return value


def _like(word, text):
    return word[:1].isdigit() == text[:1].isdigit() and (":" in word) == (":" in text)


def garbled(data, rng):
    """One time in four; otherwise most input would get no further than the syntax."""
    if rng.randrange(4):
        return data
    cut = rng.randint(0, len(data))
    noise = rng.choice((rng.randbytes(3), b"", b"[" * 5000, b"9" * 5000, data[:cut], b"\0"))
    return data[:cut] + noise + data[cut + rng.choice((0, 1, 9, len(data))) :]
