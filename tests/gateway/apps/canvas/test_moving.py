"""A canvas whose file or folder is renamed, changed or taken away."""

import itertools
import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from fold import FoldStore
from fold.gateway.apps.canvas import open_canvas, tracker
from fold.gateway.base import swapping
from tests.support.canvas import canvas_server
from tests.support.processes import wait_for
from tests.support.races import before_each_step, in_place, renamed_over


@pytest.fixture(params=["here", "Windows"])
def system(request, monkeypatch):
    """Windows can neither keep a file open while it is renamed, nor exchange two."""
    if request.param == "Windows":
        rename = swapping._rename
        monkeypatch.setattr(tracker, "_CAN_HOLD", False)
        monkeypatch.setattr(swapping, "_rename", lambda *to: to[2] == "exclusive" and rename(*to))


def reopened(served, tab):
    served.restart()
    back = served.client()
    back("open", canvas=tab.canvas["id"])
    return back


def texts(tab):
    return [card["text"] for card in tab.cards.values()]


@pytest.mark.parametrize("moved", ["file", "into a sub-folder", "folder"])
def test_an_open_canvas_is_followed_with_its_history_and_conversation(system, served, tab, moved):
    first = tab.ask("One")
    step = tab("delete", cards=[tab.add("note", text="Deleted")["id"]])["step"]
    if moved == "folder":
        path = served.folder.rename(served.folder.with_name("笔记")) / tab.file.name
    else:
        path = tab.file.rename(served.folder / ("src" if " " in moved else "") / "a.canvas.json")
    card = tab.ask("Two", first)
    assert (card["answer"][:8], card["warnings"]) == ("Answer 2", [])
    assert served.frames("session/resume" if moved != "file" else "session/new")[-1]["params"][
        "cwd"
    ] == str(path.parent)
    assert "main.py" in str(tab("tree", path="" if " " in moved else "src"))

    back = reopened(served, tab)
    back("undo", step=step)
    assert (back.file, texts(back)) == (path, ["One", "Two", "Deleted"])
    assert [entry["file"] for entry in back("list")["canvases"]] == [str(path)]
    assert list(served.folder.parent.rglob("*.canvas.json")) == [path]
    assert len(list(served.folder.parent.rglob("*.canvas.json.lock"))) == 1
    assert tab.notices() == back.notices() == []


def test_a_page_is_told_of_a_rename_and_a_new_file_at_the_old_path_is_another_canvas(served, tab):
    tab.add("note", text="Ours")
    path = tab.file.rename(served.folder / "plan.canvas.json")
    tab.until(lambda: any(e.get("meta", {}).get("file") == str(path) for e in tab.events))
    tab.file.write_text('{"fold_canvas": 1, "cards": []}')
    ids = {Path(entry["file"]): entry["id"] for entry in tab("folders")["canvases"]}
    assert ids[path] == tab.canvas["id"] != ids[tab.file]
    assert tab("open", canvas=ids[tab.file])["canvas"]["cards"] == []


def racing(served, tab, act, before=lambda: None):
    """Edit a note once for each step of a save, with `act(step)` done just before that step."""
    id = tab.add("note")["id"]
    for step in itertools.count():
        acts, steps = {step: lambda step=step: act(step)}, []
        [opened] = served.registry.open_canvases.values()
        save = opened.save

        def raced(acts=acts, steps=steps, save=save):
            with before_each_step(acts, served.folder) as taken:
                save()
            steps += taken

        before()
        opened.save = raced
        tab("edit", card=id, text=f"Ours {step}")
        del opened.save
        if step >= len(steps):
            assert step > 3
            return
        served.settle()
        tab("list")
        yield step


@pytest.mark.parametrize("write", [in_place, renamed_over])
def test_a_write_before_any_step_of_a_save_is_kept_with_ours(system, served, tab, write):
    other = tab.add("note")["id"]

    def edit_other(step):
        theirs = json.loads(last[0])
        theirs["cards"][0]["text"] = f"Theirs {step}"
        write(tab.file, json.dumps(theirs).encode())

    last = []
    for step in racing(served, tab, edit_other, lambda: last.insert(0, tab.file.read_bytes())):
        assert tab.cards[other]["text"] == f"Theirs {step}"
        assert f"Theirs {step}" in tab.file.read_text() and tab.meta["file"] == str(tab.file)
        if f"Ours {step}" not in texts(tab):  # theirs came after ours, and put the old words back
            tab("undo", step=tab.history["undo"]["id"])
        assert f"Ours {step}" in tab.file.read_text()


def test_a_rename_before_any_step_of_a_save_leaves_one_file(system, served, tab):
    def rename(step):
        for path in served.folder.glob("[fp]*.canvas.json"):
            path.rename(served.folder / f"plan {step}.canvas.json")

    for step in racing(served, tab, rename):
        with served.paused():
            [path] = served.folder.glob("*.json")
            assert f"Ours {step}" in path.read_text() and tab.meta["file"] == str(path)
    assert tab.notices() == []


def test_a_program_that_is_halfway_through_its_write_is_waited_for(served, tab, monkeypatch):
    theirs = tab.file.read_text().replace('"cards"', '"name": "Synced", "cards"')
    clock = SimpleNamespace(**vars(time) | {"sleep": lambda s: s and tab.file.write_text(theirs)})
    monkeypatch.setattr(open_canvas, "time", clock)
    with served.paused():
        tab.file.write_text(theirs[:20])
    tab.add("note", text="Ours")
    assert list(served.folder.glob("*.json")) == [tab.file]
    assert "Synced" in tab.file.read_text() and "Ours" in tab.file.read_text()


def test_a_file_that_git_wrote_again_unchanged_is_still_followed(system, served, tab):
    renamed_over(tab.file, tab.file.read_bytes())
    served.settle()
    path = tab.file.rename(served.folder / "plan.canvas.json")
    tab.add("note", text="Ours")
    assert list(served.folder.glob("*.json")) == [path] and "Ours" in path.read_text()


def test_a_canvas_that_is_moved_far_away_goes_on_being_saved(system, served, tab, tmp_path):
    (far := tmp_path / "a" / "b" / "c").mkdir(parents=True)
    served.folder.rename(far / "notes")
    tab.add("note", text="Later work")
    if tab.meta["unsaved"]:  # the search on Windows stays near
        tab("save_in", folder=str(far / "notes"))
    back = reopened(served, tab)
    assert (back.file.parent, texts(back)) == (far / "notes", ["Later work"])


def test_a_canvas_that_was_renamed_while_closed_is_found_again(served, tab):
    tab.add("note", text="Ours")
    served.stop()
    path = tab.file.rename(served.folder / "plan.canvas.json")
    back = reopened(served, tab)
    assert (back.file, back.history["undo"]["title"]) == (path, "Ours")


def test_a_canvas_that_was_renamed_after_a_crash_is_found_again(served, tab):
    tab.add("note", text="Ours")
    served.settle()
    left_by_a_crash = (served.config / "canvases.json").read_bytes()
    served.stop()
    (served.config / "canvases.json").write_bytes(left_by_a_crash)
    path = tab.file.rename(served.folder / "plan.canvas.json")
    assert reopened(served, tab).file == path


def test_a_change_from_outside_is_taken_in_and_can_be_undone(served, tab):
    tab.add("note", text="Kept"), tab.add("note", text="Deleted there")
    theirs = json.loads(tab.file.read_bytes()) | {"name": "Synced", "retired": ["2"]}
    added = {"id": "new", "number": "3", "kind": "note", "text": "Added there"}
    theirs["cards"] = [theirs["cards"][0] | {"text": "Edited there"}, added]
    with served.paused():
        tab.file.write_text(json.dumps(theirs))
    tab.until(lambda: texts(tab) == ["Edited there", "Added there"])
    assert tab("list")["canvases"][0]["name"] == "Synced"
    assert [notice["code"] for notice in tab.notices()] == ["taken_in"]
    assert tab.file.read_text() == json.dumps(theirs)
    step = tab.history["undo"]["id"]
    assert tab.add("note", text="Ours")["number"] == "4"

    back = reopened(served, tab)
    assert (back.file, texts(back)) == (tab.file, ["Edited there", "Added there", "Ours"])
    back("undo", step=step)
    assert texts(back) == ["Kept", "Ours", "Deleted there"]


def test_a_change_from_outside_that_crosses_ours_keeps_both(served, tab):
    with served.paused():
        tab.file.write_text(tab.file.read_text().replace('"cards"', '"name": "Synced", "cards"'))
        tab.socket.send(json.dumps({"id": 0, "op": "add_note", "text": "Ours"}))
    tab("list")
    back = reopened(served, tab)
    assert (back.file, back.canvas["name"], texts(back)) == (tab.file, "Synced", ["Ours"])


@pytest.mark.parametrize("theirs", ['{"fold_canvas": 1, "cards": []}', '{"fold_canvas": 2}', "<<<"])
def test_an_older_or_unreadable_version_is_left_and_the_page_keeps_its_work(served, tab, theirs):
    tab.add("note", text="One")
    tab.file.write_text(theirs)
    tab.add("note", text="Two")
    back = reopened(served, tab)
    assert (texts(back), tab.file.read_text()) == (["One", "Two"], theirs)
    assert [(n["code"], str(back.file) in n["message"]) for n in tab.notices()] == [
        ("changed_outside", True)
    ]
    assert len({entry["id"] for entry in back("folders")["canvases"]}) == 2


@pytest.mark.parametrize(
    ("theirs", "then"), [('{"fold_canvas": 1, "cards": []}', "wait"), ("<<<", "quit"), ("", "quit")]
)
def test_work_that_was_overwritten_is_saved_again_with_no_further_change(served, tab, theirs, then):
    tab.add("note", text="Ours")
    tab.file.write_text(theirs)
    if then == "wait":
        assert tab.until(tab.notices)[0]["code"] == "changed_outside"
    assert (texts(reopened(served, tab)), tab.file.read_text()) == (["Ours"], theirs)


@pytest.mark.parametrize("name", [".trash/a.canvas.json", "a.canvas.json.bak"])
def test_a_file_in_the_trash_or_set_aside_is_not_written_to(system, served, tab, name):
    (served.folder / ".trash").mkdir()
    before = (aside := tab.file.rename(served.folder / name)).read_bytes()
    tab.add("note", text="Ours")
    assert aside.read_bytes() == before and "Ours" in tab.file.read_text()
    assert [notice["code"] for notice in tab.notices()] == ["written_again"]


def test_work_whose_folder_has_gone_can_be_saved_elsewhere(system, served, tab, tmp_path):
    shutil.rmtree(served.folder)
    tab.add("note", text="Later work")
    assert str(tab.file) in tab.meta["unsaved"]
    assert tab.refusal("save_in", folder=str(served.folder))["code"] == "no_folder"
    (elsewhere := tmp_path / "elsewhere").mkdir()
    tab("save_in", folder=str(elsewhere))
    assert tab.meta["unsaved"] is None
    back = reopened(served, tab)
    assert (back.file.parent, texts(back), back.notices()) == (elsewhere, ["Later work"], [])


def test_work_that_could_not_be_saved_by_the_end_is_on_the_list_at_the_next_start(served, tab):
    shutil.rmtree(served.folder)
    tab.add("note", text="Later work")
    [copy] = served.config.glob("rescued/*.json")  # already, in case the server is killed
    served.restart()
    back = served.client()
    assert [(n["code"], str(copy) in n["message"]) for n in back.notices()] == [("rescued", True)]
    back("open", canvas=back("list")["canvases"][0]["id"])
    assert texts(back) == ["Later work"]


def test_a_reply_from_the_phone_finds_a_canvas_that_has_been_renamed(tmp_path):
    with canvas_server(tmp_path) as server:
        tab, store = server.client(), FoldStore(server.home)
        tab("create", folder=str(server.folder))
        tab("presence", active=False)
        tab.ask("Is it ready?")
        [item] = wait_for(lambda: store.state()["root"]["items"])
        path = tab.file.rename(server.folder / "plan.canvas.json")
        store.annotate(item["id"], "And the budget?")
        wait_for(lambda: "And the budget?" in path.read_text())
