"""What agents and editors hand to the installed `fold commit`."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.batches import ask, new
from tests.support.homes import START
from tests.support.memory import MemoryStore

MIB = 1 << 20


def batch(*declarations, name="x"):
    return {"batch_id": name, "declarations": list(declarations)}


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def refusal(person, data):
    error = person.json("commit", "-", stdin=data)["error"]
    assert error["code"] == "invalid_request" and not person.path.exists()
    return error


def chain(depth):
    item = new(f"d{depth}")
    for level in range(depth - 1, 0, -1):
        item = new(f"d{level}", summary="s", children=[item])
    return item


@pytest.mark.parametrize(
    ("encoding", "mark"),
    [
        ("utf-8", "\ufeff"),
        *((f"utf-{n}-{end}", m) for n in (16, 32) for end in ("le", "be") for m in ("\ufeff", "")),
    ],
)
def test_a_file_as_windows_saves_it_is_the_same_batch(person, tmp_path, encoding, mark):
    sent = batch(new("a", title="签证 𠮷 é"))
    person.store.commit(sent)
    text = json.dumps(sent, ensure_ascii=False, indent=2).replace("\n", "\r\n") + "\r\n"
    (path := tmp_path / "批 次.json").write_bytes((mark + text).encode(encoding))
    assert person.json("commit", path)["batch_status"] == "already_committed"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("", "is empty"),
        ('{\n"batch_id": "x",\n}', r"line [23], column \d+.*Remove the comma"),
        ('{"batch_id": "x"', "line 1, column 17.*ends too soon"),
        ("{'batch_id': 'x'}", '"double" quotes'),
        ('{"batch_id": “x”}', '"double" quotes'),
        ('{// today\n"batch_id": "x"}', "Remove the comment"),
        ('```json\n{"batch_id": "x"}\n```', "Markdown fence"),
        ('{"batch_id": None}', "null"),
        ('{"batch_id": "x"}\n{"batch_id": "y"}', "line 2.*one batch at a time"),
        ('{"batch_id": "C:\\Users"}', "backslash"),
        ('{"batch_id": "x", "batch_id": "y"}', "'batch_id' twice"),
        ('{"batch_id": NaN}', "NaN"),
        ('{"batch_id": 1e999}', "plain JSON"),
        pytest.param('{"batch_id": ' + "9" * 5000 + "}", "5000 digits", id="long-number"),
        ('{"batch_id": "\\ud83d"}', "batch_id is not valid Unicode"),
        ('{\n"batch_id": "银行流水"}'.encode("gbk"), "line 2; save it as UTF-8"),
        (compact(batch(new("a", sumary="s"))), r"declarations\[0\].*did you mean 'summary'"),
        (compact(batch(new("m", relation='merges:["a","b"]'))), r"no quotes, as in merges:\[a,b\]"),
    ],
)
def test_bad_json_is_refused_with_its_place_and_cure(person, data, said):
    assert re.search(said, refusal(person, data)["message"])


def test_a_path_that_is_no_file_is_refused(person, tmp_path):
    assert "cannot be read" in person.json("commit", tmp_path)["error"]["message"]
    assert "pipe it" in person.json("commit", '{"batch_id": "x"}')["error"]["message"]


def test_a_batch_may_be_1_mib_however_it_is_indented(person):
    def sized(size):
        room = size - len(compact(batch(new("a", reason=""))))
        return json.dumps(batch(new("a", reason="r" * room)), indent=8)

    assert refusal(person, sized(MIB + 1))["limit"] == MIB
    assert person.json("commit", "-", stdin=sized(MIB))["accepted"]


def test_endless_input_is_refused(person):
    assert person.json("commit", "/dev/zero")["error"]["limit"] == MIB


def test_items_nest_32_deep(person):
    too_deep = [compact(batch(chain(depth))) for depth in (33, 300)]
    too_deep += ['{"batch_id":"x","declarations":' + "[" * n + "]" * n + "}" for n in (980, 99_999)]
    assert [refusal(person, data)["limit"] for data in too_deep] == [32] * 4
    assert person.json("commit", "-", stdin=compact(batch(chain(32))))["accepted"]
    deeper = new("d32", relation="supersedes:d32", summary="s", children=[new("d33")])
    assert person.attempt(deeper)["error"]["limit"] == 32


def test_an_annotation_may_be_16000_code_points(person):
    assert person.json("append", "🙂" * 16_001)["error"]["limit"] == 16_000
    assert not person.path.exists()
    assert person.json("append", "🙂" * 16_000)["accepted"]


def legal(count):
    def leaves(parent):
        return [new(f"{parent}-{n}", "trace") for n in range(count // 32)]

    return [new(f"p{n}", "trace", summary="s", children=leaves(f"p{n}")) for n in range(32)]


SHAPES = {
    "legal": legal,
    "roots": lambda count: [new(f"i{n}") for n in range(count)],
    "children": lambda count: [new("p", summary="s", children=SHAPES["roots"](count))],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_work_on_a_batch_grows_in_step_with_its_size(shape, monkeypatch):
    """Counts comparisons and hashes of ids, which a scan of a layer for each item would square."""
    touches = []

    class Counted(str):
        def __eq__(self, other):
            touches[-1] += 1
            return str.__eq__(self, other)

        def __hash__(self):
            touches[-1] += 1
            return str.__hash__(self)

    monkeypatch.setattr("fold.kernel.declarations.item_id", lambda value, _: Counted(value))
    for count in (512, 2048):
        touches.append(0)
        answer = MemoryStore().commit(batch(*SHAPES[shape](count)), "agent", START)
        assert answer["accepted"] == (shape == "legal")
    assert 512 < touches[0] < touches[1] < 5 * touches[0]


def test_the_refusal_of_thousands_of_declarations_is_short(person):
    done = person.run("commit", "-", stdin=compact(batch(*SHAPES["roots"](15_000))))
    assert json.loads(done.stdout)["error"]["used"] == 90_000 and len(done.stdout) < 2000


def test_control_characters_come_back_whole_and_never_raw(person):
    text = "\x1b[2J\x07\x7f\x9b\u202e\u2028\u2066\r\n"
    sent = batch(new("a", title=f"t{text}\0"), name=f"b{text}")
    outputs = [
        person.run("commit", "-", stdin=compact(sent)),
        person.run("commit", "-", stdin=compact(batch(new("b", **{text: 1})))),
        person.run("annotate", "a", text),
        *(person.run(command) for command in ("history", "feedback", "state")),
    ]
    for done in outputs:
        assert done.stdout.removesuffix("\n").isprintable() and done.stderr == ""
    assert json.loads(outputs[-2].stdout)["annotations"][0]["text"] == text
    assert json.loads(outputs[-1].stdout)["root"]["items"][0]["title"] == f"t{text}\0"


def test_chinese_passes_through_an_ascii_locale(person):
    person.env |= {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert person.json("commit", "-", stdin=compact(batch(name="签证")))["batch_id"] == "签证"


def test_commit_imports_the_standard_library_and_no_more_of_fold_than_it_needs(person):
    person.configure("")
    code = """
import sys
before = set(sys.modules)
from fold.gateway.cli.main import main
main(["commit", "-"])
print(*set(sys.modules) - before)
"""
    sent, env = compact(batch(ask("a", due_at="2026-10-12T18:00:00Z"))), os.environ | person.env
    done = subprocess.run(
        [sys.executable, "-c", code], input=sent, env=env, capture_output=True, text=True
    )
    receipt, names = done.stdout.splitlines()
    assert json.loads(receipt)["accepted"] and "no gateway is running" in done.stderr
    assert {name.partition(".")[0] for name in names.split()} - sys.stdlib_module_names == {"fold"}
    slow = r"fold\.(renderers|channels|gateway\.delivery)|importlib\.metadata|asyncio|logging|ssl"
    assert not [name for name in names.split() if re.match(slow, name)]
