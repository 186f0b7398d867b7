"""Nothing typed is lost and every change is undone: beside a streaming answer, and in two tabs."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support.canvas_page import apart, middle, saved, window
from tests.support.processes import wait_for

pytestmark = pytest.mark.xdist_group("canvas-keeping")  # one browser for the file
SHORTCUTS = " and then 0 of n, f + - / too"


def test_a_note_keeps_the_keyboard_from_its_first_key_and_wherever_it_goes(page, server):
    keys = page.tab.keyboard
    keys.press("Escape")
    with server.paused():
        keys.type("nfind 0 notes")
    editor = page.card("1").locator(".editor textarea")
    expect(editor).to_have_value("find 0 notes")
    page.tab.mouse.move(400, 900)
    page.tab.mouse.wheel(0, 3000)
    expect(editor).not_to_be_in_viewport()
    keys.type(SHORTCUTS)
    expect(editor).to_be_in_viewport()
    keys.down("Control"), page.tab.mouse.wheel(0, 600), keys.up("Control")
    expect(page.tab.locator(".overview")).to_be_visible()
    keys.type("!")
    text = f"find 0 notes{SHORTCUTS}!"
    wait_for(lambda: saved(server) == {"1": text})  # with the editor still open

    keys.press("Escape")
    wait_for(lambda: saved(server) == {"1": ""})
    page.button("Undo").click()
    wait_for(lambda: saved(server) == {"1": text})


def test_typing_and_stopping_beside_an_answer_that_never_pauses(page, server):
    second = page.second_tab()
    page.send("/wait g\n/stream 0.01")
    expect(page.card("1").locator(".activity")).to_contain_text("Waiting for Claude")
    box = page.card("1").bounding_box()
    page.tab.mouse.dblclick(box["x"] + 20, box["y"] + box["height"] + 60)
    editor, spot = page.card("2").locator(".editor textarea"), middle(page.button("Stop"))
    page.tab.keyboard.type("Pushed")
    expect(editor).to_have_value("Pushed")
    server.release("g")
    expect(editor).not_to_be_in_viewport()
    assert middle(page.button("Stop")) == spot
    page.tab.keyboard.type(SHORTCUTS)
    page.tab.keyboard.press("Control+Enter")
    expect(editor).to_have_count(0)
    assert saved(server)["2"] == f"Pushed{SHORTCUTS}"

    expect(second.button("Stop 1")).to_be_visible()
    page.composer.press("Escape")
    expect(second.button("Stop 1")).to_have_count(0)

    def settled():  # both tabs have been pushing the note
        cards = server.client()("open", canvas=page.tab.url.rpartition("/")[2])["canvas"]["cards"]
        return apart({c["id"]: [c["x"], c["y"], c["width"], c["height"]] for c in cards})

    wait_for(settled)
    page.send("/wait never")
    wait_for(lambda: len(server.prompts()) == 2)
    page.tab.mouse.click(*middle(page.button("Stop")))
    page.tab.mouse.move(*middle(page.button("Try again", page.card("3"))))
    page.tab.mouse.down(click_count=2), page.tab.mouse.up(click_count=2)
    page.ask("Next", "4")
    assert len(server.prompts()) == 3


def test_two_tabs_share_one_history_and_each_undo_names_its_card(page, server):
    for number, text in enumerate(("One", "Two", "Three"), 1):
        page.note(text, str(number))
    page.fit(3)
    second = page.second_tab()
    second.fit(3)
    page.button("Delete", page.card("1")).dblclick()
    second.button("Delete", second.card("2")).click()
    page.button("Delete", page.card("3")).click()
    page.button("Export").click()
    expect(page.tab.locator(".notice")).to_have_count(3)
    page.button("Undo", page.tab.locator(".notice", has_text="card 1")).click()
    wait_for(lambda: saved(server) == {"1": "One"})
    second.button("Undo").click()
    wait_for(lambda: saved(server) == {"1": "One", "2": "Two"})

    second.tab.reload()
    expect(second.button("Undo: Delete card 3")).to_be_enabled()
    second.tab.keyboard.press("Control+z")
    expect(page.card("3")).to_contain_text("Three")
    page.button("History").click()
    page.button("Undo: Edit card 1").click()
    expect(page.button("Redo: Edit card 1", page.tab.locator(".history"))).to_be_visible()
    assert saved(server) == {"1": "", "2": "Two", "3": "Three"}
    page.assert_accessible()
    second.tab.keyboard.press("Control+Shift+z")
    expect(page.card("1")).to_contain_text("One")


def test_what_two_tabs_typed_offline_outlives_them_both(page, server):
    page.note("Start", "1")
    second, url = page.second_tab(), page.tab.url
    for each in (page, second):
        each.card("1").locator(".prose").dblclick()
    page.card("1").locator(".editor textarea").fill("Agreed")
    expect(second.card("1").locator(".editor textarea")).to_have_value("Agreed")
    server.stop()
    for each, text in ((page, "First tab"), (second, "Second tab")):
        expect(each.tab.locator(".banner")).to_be_visible()
        each.card("1").locator(".editor textarea").fill(text)
    expect(page.tab.locator(".saved")).to_contain_text("Not saved")
    page.composer.fill("Not sent yet")
    page.tab.get_by_label("Canvas name").fill("Half a na")
    page.tab.close(), second.tab.close()

    server.start()
    third = page.second_tab(url)
    expect(third.composer).to_have_value("Not sent yet")
    expect(third.tab.locator(".notice")).to_contain_text("kept as note 2")
    expect(third.tab).to_have_title(re.compile("^Half a na"))
    assert sorted(saved(server).values()) == ["First tab", "Second tab"]


def test_a_double_click_acts_once_and_a_passage_holds_no_label(page, server):
    page.button("plan.md").click()
    text = page.tab.locator(".reader .prose")
    expect(text).to_contain_text("Then rest.")
    page.tab.evaluate("""() => getSelection().setBaseAndExtent(
        document.querySelectorAll(".reader .prose p")[1], 0, document.querySelector(".bar"), 0)""")
    page.button("Add selected passage").dblclick()
    expect(page.cards).to_have_count(1)
    passage = "The plan\nShip on Friday. The budget is 480."
    assert {n: re.sub(r"\n+", "\n", text) for n, text in saved(server).items()} == {"1": passage}

    for _ in range(2):
        server.seed(cards=1)
    page.tab.get_by_role("link", name="All canvases").click()
    entries = page.tab.locator(".entries li")
    expect(entries).to_have_count(3)
    page.tab.mouse.click(*(spot := middle(entries.first.get_by_role("button"))))
    expect(entries).to_have_count(2)
    page.tab.mouse.down(click_count=2), page.tab.mouse.up(click_count=2)
    assert middle(entries.first.get_by_role("button")) == spot
    page.button("Undo").click()
    expect(entries).to_have_count(3)


def test_the_tree_keeps_up_tables_keep_words_whole_and_notices_leave(browser, server, tmp_path):
    with window(browser, server.url) as page:
        page.tab.clock.install()
        page.new_canvas(server.folder)
        row = "|".join(["internationalisation"] * 5)
        page.note(f"{row}\n-|-|-|-|-\n\nSee [[plan]].", "1")
        assert page.card("1").locator("th").first.bounding_box()["height"] < 35
        page.card("1").get_by_role("link", name="plan").click()
        expect(page.tab.locator(".reader > .row h2")).to_have_text("plan.md")

        page.button("Export").click()
        notice, work = page.tab.locator(".notice"), page.tab.locator(".workspace").bounding_box()
        assert notice.bounding_box()["y"] >= work["y"] + work["height"]
        page.tab.clock.fast_forward(11_000)
        expect(notice).to_have_count(0)
        expect(page.button("canvas.canvas")).to_be_visible()

        shutil.rmtree(server.folder)
        page.note("Later", "2")
        page.button("Save elsewhere").click()
        server.folder = tmp_path / "agents"
        page.tab.locator("dialog input").fill(str(server.folder))
        page.button("Save here").click()
        expect(page.tab.locator(".banner")).to_have_count(0)
        assert saved(server)["2"] == "Later"
