"""Typing with an input method, at length, and in a field that is taken away."""

import pytest
from playwright.sync_api import expect

from tests.support.canvas_page import saved
from tests.support.processes import wait_for

pytestmark = pytest.mark.xdist_group("canvas-typing")  # one browser for the file


def other_page(page, server):
    client = server.client()
    client("open", canvas=page.tab.url.rpartition("/")[2])
    return client


def test_a_word_that_is_being_composed_is_neither_cut_nor_saved_as_pinyin(page, server):
    page.tab.clock.install()
    page.composer.fill("第一个问题")
    with server.paused():
        page.composer.press("Enter")
        page.compose("xia")
    expect(page.card("1")).to_have_attribute("data-status", "done")
    page.compose("xia yi ge", "下一个")
    expect(page.composer).to_have_value("下一个")

    with server.paused():
        page.button("Note").click()
        page.compose("zh")
    editor = page.card("2").locator(".editor textarea")
    expect(editor).to_be_visible()
    page.compose("zhong wen", "中文")
    expect(editor).to_have_value("中文")

    page.compose("wo men xia zhou yao fa bu xin ban ben")
    page.tab.clock.fast_forward(1000)
    expect(page.tab.locator(".saved")).to_contain_text("Saving")
    page.compose("wo men xia zhou yao fa bu xin ban ben", "我们下周要发布新版本")
    wait_for(lambda: saved(server)["2"] == "中文我们下周要发布新版本")
    steps = other_page(page, server)("history")["steps"]
    assert [step["action"] for step in steps] == ["edit", "add", "ask"]


@pytest.mark.parametrize("pause", [False, True])
def test_keys_that_lose_their_field_are_kept_and_are_no_shortcuts(page, server, pause):
    keys = page.tab.keyboard
    page.note("One", "1")
    page.card("1").locator(".prose").dblclick()
    keys.type(", typed")
    wait_for(lambda: saved(server) == {"1": "One, typed"})
    expect(page.tab.locator(".saved")).to_contain_text("Saved")
    other = other_page(page, server)
    other("delete", cards=list(other.cards))
    expect(page.node("1")).to_have_count(0)
    if pause:
        wait_for(lambda: saved(server) == {"2": "One, typed"})
        expect(page.card("2").locator(".editor textarea")).to_be_focused()
    keys.type(" on and on")
    wait_for(lambda: saved(server) == {"2": "One, typed on and on"})

    page.card("2").locator(".ask textarea").fill("A follow-up")
    other("list")
    other("delete", cards=list(other.cards))
    expect(page.cards).to_have_count(0)
    keys.type(", unfinished")
    expect(page.composer).to_have_value("A follow-up, unfinished")

    page.composer.fill("")
    keys.press("Escape")
    server.stop()
    expect(page.tab.locator(".banner")).to_be_visible()
    keys.type("na thought offline")
    expect(page.composer).to_have_value("a thought offline")


def test_the_view_keeps_to_the_caret_of_a_long_note_and_a_long_question_hides_nothing(page, server):
    def ends():
        box = editor.bounding_box()
        return box["y"], box["y"] + box["height"]

    keys, editor = page.tab.keyboard, page.card("1").locator(".editor textarea")
    page.button("Note").click()
    expect(editor).to_be_focused()
    top, bottom = (page.tab.locator(part).bounding_box()["y"] for part in (".tools", ".composer"))
    keys.insert_text(("很长的一段话，with English words. " * 8 + "\n\n\n\n") * 40)
    keys.type("The end")
    wait_for(lambda: top < ends()[1] < bottom)
    keys.press("Control+Home")
    wait_for(lambda: top < ends()[0] < bottom)
    keys.press("Control+End")
    wait_for(lambda: top < ends()[1] < bottom)
    keys.press("Control+Enter")  # the note is far shorter than its editor was
    expect(page.card("1").get_by_text("The end")).to_be_in_viewport()

    page.send("A pasted line.\n" * 200 + "/wait never")
    expect(page.button("Stop")).to_be_in_viewport()
    page.assert_accessible()

    page.composer.evaluate("""(field) => {
        field.style.display = "none";  // laying this out would take seconds
        field.setRangeText("x".repeat(2_000_001));
        field.dispatchEvent(new Event("input", { bubbles: true }));
    }""")
    page.button("Send", page.tab.locator(".composer")).click()
    expect(page.tab.locator(".notice")).to_contain_text("two million characters")
    assert page.composer.evaluate("(field) => field.value.length") == 2_000_001
