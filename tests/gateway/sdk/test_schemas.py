"""The published schemas, held against the kernel that they describe."""

import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from fold.gateway.sdk import schemas
from fold.kernel import declarations, loose, observations, requests
from tests.support.batches import merge, new, patch, withdraw
from tests.support.homes import story


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("Declaration", declarations.FIELDS),
        ("File", declarations.FILE_FIELDS),
        ("Source", declarations.SOURCE_FIELDS),
        ("Placement", loose.LOOSE_FIELDS),
        ("Batch", requests.COMMIT_FIELDS),
        ("Observation", observations.FIELDS),
    ],
)
def test_every_field_of_the_kernel_is_described(name, fields):
    described = [field for field, body in schemas.schema(name)["properties"].items() if body]
    assert described == list(fields)


def test_the_stories_fit():
    batch = schemas.schema("Batch")
    Draft202012Validator.check_schema(batch)
    assert set(batch["$defs"]) == {"Declaration", "File", "Source", "Time"}
    steps = [step for step in story("us01") + story("day") if "batch" in step]
    assert steps and all(Draft202012Validator(batch).is_valid(step["batch"]) for step in steps)


@pytest.mark.parametrize(
    "declaration",
    [
        *(patch("a"), withdraw("a"), merge("c", "a", "b"), new("c", relation="detail-of:a")),
        *(new("c", title="字" * size) for size in (0, 24, 25)),
        *(new("c", choices=list("abcdefghijk")[:size]) for size in (10, 11)),
        *(new("c", summary="字" * size) for size in (60, 61)),
        *(new("c", link=link) for link in ("https://example.org/?a", "javascript:x", None)),
        *(new("c", choices=["A"], multiple=value, again=value) for value in (True, None, "yes")),
        *(new("c", body="b", draft=draft) for draft in ("", "d", 1)),
        *(new("c", expires=when) for when in ("in:6h", "on:部署", "6h", None)),
        *(new("c", due_at=when) for when in ("2026-10-12 18:00", "2026-10-12", None)),
        *(new("c", evict_policy=how) for how in ("hold", "keep", None)),
        *(new("C"), new("c", weight="urgent"), new("c", titel="x"), new("c", share=0)),
        *({"id": "c", "title": "C"}, {"id": "a", "relation": "supersedes:a", "kind": "fyi"}),
        new("c", summary="s", children=[new("d", sources=[{"channel": "email"}])]),
    ],
    ids=str,
)
def test_the_schema_and_the_kernel_agree(person, declaration):
    person.commit(new("a", summary="s"), new("b"))
    fits = Draft202012Validator(schemas.schema("Declaration")).is_valid(declaration)
    assert fits == person.attempt(declaration)["accepted"]


def test_it_imports_nothing_heavy():
    code = "import sys, fold.gateway.sdk.schemas; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "starlette", "jsonschema", "sqlite3"} & set(loaded)
