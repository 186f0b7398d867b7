"""Undoing and redoing, from one page or two, and what becomes of typing that crosses a change."""

import json
import random
import shutil

import pytest

from fold.gateway.apps.canvas import history, storage
from tests.support.homes import FIXTURES


def second_page(served, tab):
    other = served.client()
    other("open", canvas=tab.canvas["id"])
    return other


def content(tab):
    """What the file holds, apart from the numbers that are never given again."""
    canvas = storage.parse(tab.file, tab.file.read_bytes())
    cards = {card.id: card.model_dump() for card in canvas.cards}
    return cards, {link.id for link in canvas.links}, canvas.name, canvas.agent, canvas.models


def texts(tab):
    return {card["number"]: card["text"] for card in content(tab)[0].values()}


def test_each_undo_restores_the_card_that_it_names(served, tab):
    other = second_page(served, tab)
    a, b, c = (tab.add("note", text=text)["id"] for text in "abc")
    tab("link", source=a, target=b)
    first = tab("delete", cards=[a])["step"]
    second = other("delete", cards=[b])["step"]
    tab("export")
    tab("delete", cards=[c])
    assert tab("undo", step=first)["restored"] == [a]
    assert (texts(tab), content(tab)[1]) == ({"1": "a"}, set())
    assert other.refusal("undo", step=first)["code"] == "already_undone"

    served.restart()
    back = second_page(served, tab)
    assert back("undo", step=second)["restored"] == [b]
    assert texts(back) == {"1": "a", "2": "b"}
    assert len(content(back)[1]) == 1  # the link waited for its other end
    assert back.add("note")["number"] == "4"


def test_every_kind_of_change_is_undone_and_redone_in_order(tab):
    states = [content(tab)]

    def do(op, **arguments):
        result = tab(op, **arguments)
        tab("rename", name=content(tab)[2])  # changes nothing, and so is no step
        tab("close"), tab("open", canvas=tab.canvas["id"])  # saves positions now
        states.append(content(tab))
        return result

    do("rename", name="Launch")
    note = do("add_note", text="Budget", x=0, y=0)["card"]
    file = do("add_file", path="plan.md", x=500, y=0)["card"]
    do("add_passage", path="plan.md", text="Then rest.")
    do("edit", card=note, text="Budget: 480")
    link = do("link", source=note, target=file)["link"]
    do("move", cards=[{"id": note, "x": 7, "y": 9, "why": "hand"}])
    do("move", action="tidy", cards=[{"id": file, "x": 1, "y": 2, "why": "hand"}])
    do("set_model", agent="claude", model="large")
    asked = tab.ask("Is it enough?", {"id": note})["id"]
    states.append(content(tab))
    do("edit", card=asked, text="No.")
    do("set_agent", agent="codex")
    do("unlink", link=link)
    do("delete", cards=[note, asked])

    for way, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in expected:
            tab(way, step=tab.history[way]["id"])
            assert content(tab) == state
        assert tab.history[way] is None
    assert tab("list")["canvases"][0]["name"] == "Launch"


def test_no_order_of_undoing_loses_a_text_or_damages_the_file(tab):
    chance, typed = random.Random(7), set()
    for n in range(120):
        ids, steps = list(tab.cards), [s for s in tab("history")["steps"] if s["possible"]]
        act = chance.choice(["add", "edit", "delete", "link", "flip", "flip"]) if ids else "add"
        if act == "add":
            tab.add("note", text=f"<{n}>")
        elif act == "edit":
            tab("edit", card=chance.choice(ids), text=f"<{n}>")
        elif act == "delete":
            tab("delete", cards=[chance.choice(ids)])
        elif act == "link" and len(ids) > 1:
            tab("link", **dict(zip(("source", "target"), chance.sample(ids, 2), strict=True)))
        elif act == "flip":
            step = chance.choice(steps)
            tab("redo" if step["undone"] else "undo", step=step["id"])
        typed |= {f"<{n}>"} if act in ("add", "edit") else set()
        assert set(content(tab)[0]) == set(tab.cards)
    kept = tab.file.read_text() + "".join(
        json.dumps(json.loads(file.read_bytes())["change"])
        for file in tab.file.parents[1].glob("home/canvas/history/*/*.json")
    )
    assert [text for text in typed if text not in kept] == []


def test_a_drag_or_a_spell_of_typing_is_one_step_and_a_push_is_none(tab):
    id = tab.add("note", x=0, y=0)["id"]
    for text in ("A", "A long", "A long thought, " * 5, "x", "xy"):
        tab("edit", card=id, text=text, gesture="typing")
    for y in (10, 20, 30):
        tab("move", cards=[{"id": id, "x": 0, "y": y, "why": "hand"}], gesture="drag")
    tab("move", cards=[{"id": id, "x": 0, "y": 99, "why": "push"}])
    seen = []
    for _ in range(3):
        tab("undo", step=tab.history["undo"]["id"])
        seen.append((tab.cards[id]["y"], tab.cards[id]["text"]))
    # Typing over a whole text begins a new step, so that text can be had back.
    assert seen == [(0, "xy"), (0, "A long thought, " * 5), (0, "")]


@pytest.mark.parametrize(
    ("first", "over"),
    [("A thought that took ten minutes to find.", "Pasted over it by mistake, and longer than it."),
     ("想了十分钟才想到的一句话。", "误贴上来的另外一句话，比它还长。")],
)  # fmt: skip
def test_text_that_is_pasted_over_in_the_same_spell_can_be_had_back(tab, first, over):
    id = tab.add("note")["id"]
    for text in (first[:-1] + "x", first, over):
        tab("edit", card=id, text=text, gesture="typing")
    for left in (first, ""):
        tab("undo", step=tab.history["undo"]["id"])
        assert tab.cards[id]["text"] == left


def test_typing_that_crosses_another_programs_change_keeps_both(served, tab):
    id = tab.add("note")["id"]
    tab("edit", card=id, text="Mine", base="", gesture="a")
    with served.paused():
        tab.file.write_text(tab.file.read_text().replace("Mine", "Theirs"))
    tab.until(lambda: tab.cards[id]["text"] == "Theirs")
    tab("edit", card=id, text="Mine, more", base="Mine", gesture="a")
    assert texts(tab) == {"1": "Theirs", "2": "Mine, more"}


def test_a_page_that_lags_does_not_pull_a_card_back(tab):
    id = tab.add("note")["id"]

    def place(x, y, why):
        [moved] = tab("move", cards=[{"id": id, "x": x, "y": y, "why": why}])["moved"]
        return moved["x"], moved["y"]

    assert [place(0, 10, "guess"), place(5, 5, "guess")] == [(0, 10)] * 2
    assert [place(0, 500, "push"), place(0, 480, "push")] == [(0, 500)] * 2
    assert [place(900, 0, "hand"), place(0, 600, "push")] == [(900, 0)] * 2


def test_typing_that_crosses_another_pages_change_is_kept_as_a_note(served, tab):
    other, id = second_page(served, tab), tab.add("note", text="Start")["id"]
    tab("edit", card=id, text="Mine", base="Start", gesture="a")
    # The answer to that was lost, so the page still gives the old base.
    assert tab("edit", card=id, text="Mine, more", base="Start", gesture="a")["card"] == id
    other("edit", card=id, text="Theirs", base="Start", gesture="b")
    assert texts(tab) == {"1": "Mine, more", "2": "Theirs"}
    other("edit", card=id, text="Later", base="Mine, more", gesture="c")
    other("edit", card=id, text="Mine, more", base="Start", gesture="a")  # a closed window's draft
    assert texts(tab) == {"1": "Later", "2": "Theirs"}
    other("delete", cards=[id])
    tab("edit", card=id, text="Typed offline", base="Later", gesture="d")
    assert texts(tab) == {"2": "Theirs", "3": "Typed offline"}


def test_an_answer_that_never_pauses_is_stopped_undone_and_asked_again_whole(served, tab):
    other = second_page(served, tab)
    id = tab("ask", text="/stream 0")["card"]
    tab.until(lambda: "word300 " in tab.cards[id]["html"])
    note = other.add("note", text="Meanwhile")["id"]
    other("edit", card=note, text="Meanwhile, typed")
    tab("cancel", card=id)
    stopped = tab.cards[id]["answer"]
    assert stopped.split()[:-1] == [f"word{n}" for n in range(len(stopped.split()) - 1)]

    tab("retry", card=id)
    tab.until(lambda: tab.cards[id]["html"])
    tab("undo", step=tab.history["undo"]["id"])
    assert tab.ask("Next")["status"] == "done"
    saved = content(tab)[0]
    assert (saved[id]["status"], saved[id]["answer"]) == ("cancelled", stopped)
    assert saved[note]["text"] == "Meanwhile, typed"


def test_arranging_pushes_no_deleted_card_out_of_the_history(served, tab, monkeypatch):
    monkeypatch.setattr(history, "MOVES_KEPT", 2)
    monkeypatch.setattr(history, "KEPT", 2)
    kept, gone = (tab.add("note", x=0, y=0)["id"] for _ in range(2))
    step = tab("delete", cards=[gone])["step"]
    for x in range(1, 6):
        tab("move", cards=[{"id": kept, "x": x, "y": 0, "why": "hand"}])
    assert [s["action"] for s in tab("history")["steps"]] == ["move", "move", "delete", "add"]
    assert len(list(served.config.glob("history/*/*"))) == 4
    assert tab("undo", step=step)["restored"] == [gone]


def test_a_damaged_or_newer_step_is_told_and_left_and_the_rest_still_undo(served, tab):
    for text in "abc":
        tab.add("note", text=text)
    served.stop()
    folder = served.config / "history" / tab.canvas["id"]
    odd = {"2.json": "{broken", "3.json": '{"fold_canvas_step": 2}'}
    for name, text in odd.items():
        (folder / name).write_text(text)
    served.start()
    back = second_page(served, tab)
    assert [notice["code"] for notice in back.notices()] == ["damaged", "newer"]
    back("undo", step=back.history["undo"]["id"])
    back.add("note", text="d")
    assert texts(back) == {"2": "b", "3": "c", "4": "d"}
    assert {name: (folder / name).read_text() for name in odd} == odd


def test_a_history_that_cannot_be_written_is_told_once_and_still_undoes(served, tab):
    (served.config / "history").write_text("in the way")
    step = tab("delete", cards=[tab.add("note", text="a")["id"]])["step"]
    tab("undo", step=step)
    assert texts(tab) == {"1": "a"}
    assert [notice["code"] for notice in tab.notices()] == ["history_unsaved"]


def test_a_stored_step_restores_its_card_even_if_its_number_was_given_again(served, tab):
    tab.add("note", text="Took the number")
    served.stop()
    folder = served.config / "history" / tab.canvas["id"]
    shutil.copy(FIXTURES / "formats" / "canvas-step-v1" / "2.json", folder)
    served.start()
    back = second_page(served, tab)
    back("undo", step=2)
    assert texts(back) == {"1": "Took the number", "2": "Ask about the review."}
