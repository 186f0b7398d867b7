"""Questions and answers, through the page, the server and a scripted agent."""

import re

import pytest
from playwright.sync_api import expect

from fold import FoldStore
from tests.support.canvas import canvas_server
from tests.support.canvas_page import apart, middle, window
from tests.support.processes import wait_for

pytestmark = pytest.mark.xdist_group("canvas-asking")  # one browser for the file


def test_a_tree_grows_with_numbers_and_shows_what_was_sent(page, server):
    expect(page.ask("Where do we start?", "1")).to_contain_text("Answer 1 from claude")
    expect(page.tab.get_by_label("Canvas name")).to_have_value("Where do we start?")
    page.ask("And then?", "1.1", on="1")
    page.ask("Or else?", "1.2", on="1")
    page.button("Delete", page.card("1.2")).click()
    expect(page.node("1.2")).to_have_count(0)
    page.ask("A third way?", "1.3", on="1")

    page.select("1.3", "1.1")
    expect(page.composer).to_have_attribute("placeholder", "Ask about these 2 together")
    joint = page.ask("Which is cheaper?", "[1.1&1.3].1")
    sent, composer = page.button("What was sent", joint), page.composer.bounding_box()
    page.tab.mouse.wheel(0, middle(sent)[1] - composer["y"] + 60)
    wait_for(lambda: middle(sent)[1] == pytest.approx(composer["y"] - 60, abs=2))
    sent.click()
    assert joint.locator(".sent pre").text_content() == server.prompts()[-1]
    panel = joint.locator(".sent .panel")
    wait_for(lambda: (box := panel.bounding_box())["y"] + box["height"] < composer["y"])
    page.fit(4)
    expect(page.lines("lineage")).to_have_count(4)
    page.until(apart)

    page.tab.get_by_role("link", name="All canvases").click()
    entry = page.tab.get_by_role("link", name="Where do we start?")
    expect(entry).to_contain_text(str(server.folder))
    page.assert_accessible()
    entry.click()
    expect(page.card("1.1")).to_contain_text("And then?")


def test_an_answer_streams_and_pushes_aside_what_it_would_cover(page, server):
    long = r"\n\n".join(f"Paragraph {n}." for n in range(14))
    page.send(f"Look\n/say The start.\n/read plan.md\n/wait g\n/say {long}")
    card = page.card("1")
    expect(card.locator(".prose")).to_have_text("The start.")
    expect(card.locator(".activity")).to_contain_text("plan.md")
    expect(card.get_by_role("timer")).to_have_text(re.compile(r"^[1-9]\d* s$"))
    page.send("Meanwhile", on="1")
    expect(page.card("1.1")).to_have_attribute("data-status", "queued")
    page.fit(2)
    before = page.until(apart)

    server.release("g")
    expect(page.card("1")).to_contain_text("Paragraph 13.")
    expect(card.get_by_role("timer")).to_have_count(0)
    page.fit(2)
    after = page.until(apart)
    assert after["1"][:2] == before["1"][:2]
    assert after["1"][1] + after["1"][3] > before["1.1"][1]


def test_each_way_that_a_turn_goes_wrong_leaves_a_mark(page, server):
    expect(page.ask("Change it\n/write plan.md", "1").locator(".mark")).to_contain_text("plan.md")
    page.send("Slowly\n/say So far\n/wait g")
    expect(page.card("2").locator(".prose")).to_have_text("So far")
    page.button("Stop").click()
    expect(page.card("2").locator(".mark")).to_contain_text("Stopped.")
    server.release("g")
    page.button("Try again").click()
    expect(page.card("2")).to_have_attribute("data-status", "done")
    page.send("/die")
    expect(page.card("3").get_by_role("alert")).to_contain_text("Claude Code")

    page.tab.evaluate("location.hash = '#/canvas/nowhere'")
    expect(page.tab.locator(".starting").get_by_role("alert")).to_be_visible()


def test_markup_stays_text_and_only_local_pictures_load(page):
    markup = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
    pictures = "![far](http://127.0.0.1:9/far.png) ![near](img/dot.png)"
    links = "[run](javascript:document.title='ran') [the plan](plan.md)"
    card = page.ask(rf"{markup}{chr(10)}/say {markup}\n\n{pictures}\n\n{links}", "1")
    for part in (".asked", ".prose"):
        expect(card.locator(part)).to_contain_text(markup)
    expect(card.locator("img")).to_have_count(1)
    expect(card.locator("img")).to_have_js_property("naturalWidth", 24)
    expect(card.locator(".no-image")).to_have_count(1)
    expect(card.locator("a")).to_have_text(["the plan"])
    card.locator("a").click()
    expect(page.tab.locator(".reader > .row h2")).to_have_text("plan.md")
    expect(page.tab).not_to_have_title("ran")


def test_the_agent_and_its_model_are_chosen_on_the_canvas(page):
    page.button("Codex").click()
    expect(page.button("Codex")).to_have_attribute("aria-pressed", "true")
    page.button("Model: Default").click()
    page.tab.locator(".models .panel").get_by_role("button", name="large").click()
    expect(page.ask("Who?", "1")).to_contain_text("from codex (large)")
    page.button("Claude Code").click()
    expect(page.button("Model: Default")).to_be_visible()


def test_a_lost_connection_keeps_what_was_typed_and_comes_back(page, server):
    page.note("Kept", "1")
    page.card("1").locator(".prose").dblclick()
    server.stop()
    banner = page.tab.locator(".banner")
    expect(banner).to_contain_text("Not connected")
    page.card("1").locator(".editor textarea").fill("Kept, and changed")
    page.composer.fill("Still there?")
    page.composer.press("Enter")
    expect(page.tab.locator(".notice")).to_contain_text("Not sent")
    expect(page.button("Send", page.tab.locator(".composer"))).to_be_disabled()

    server.start()
    expect(banner).to_have_count(0)
    page.button("Save").click()
    expect(page.card("1").locator(".prose")).to_have_text("Kept, and changed")
    page.tab.reload()
    expect(page.card("1").locator(".prose")).to_have_text("Kept, and changed")
    expect(page.composer).to_have_value("Still there?")
    page.composer.press("Enter")
    expect(page.card("2").locator(".prose")).to_contain_text("Still there?")


def test_an_answer_that_nobody_saw_goes_to_fold_and_the_reply_comes_back(page, server):
    page.tab.evaluate("() => { document.hasFocus = () => false; dispatchEvent(new Event('blur')) }")
    page.ask("Is it ready?", "1")
    store = FoldStore(server.home)
    [item] = wait_for(lambda: store.state()["root"]["items"])
    store.annotate(item["id"], "And the budget?")
    expect(page.card("1.1").locator(".about")).to_contain_text("From your phone")
    expect(page.card("1.1").locator(".asked")).to_have_text("And the budget?")
    page.until(apart)


def test_in_chinese_and_in_the_dark_with_an_input_method(browser, tmp_path):
    with (
        canvas_server(tmp_path, lang="zh", agents=("claude",)) as server,
        window(browser, server.url, color_scheme="dark") as page,
    ):
        expect(page.tab.locator(".agents .warning")).to_contain_text("Codex")
        page.new_canvas(server.folder)
        expect(page.composer).to_be_focused()
        keyboard = page.tab.context.new_cdp_session(page.tab)
        composition = {"text": "xian", "selectionStart": 4, "selectionEnd": 4}
        keyboard.send("Input.imeSetComposition", composition)
        keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
        keyboard.send("Input.insertText", {"text": "先做什么"})
        # Safari's order: the composition ends, and then its Enter arrives.
        page.composer.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
        page.composer.press("Shift+Enter")
        page.composer.press_sequentially("?")
        page.composer.press("Enter")
        expect(page.card("1")).to_have_attribute("data-status", "done")
        assert page.card("1").locator(".asked").text_content() == "先做什么\n?"
        expect(page.button("发出的原文")).to_be_visible()

        page.button("Codex").click()
        expect(page.tab.locator(".banner")).to_contain_text("Codex")
        expect(page.tab.locator("body")).to_have_css("background-color", "rgb(22, 26, 34)")
        page.assert_accessible()


def test_files_and_passages_become_cards(page, server):
    (server.folder / "src" / "why.md").write_text("Before.\n\nThe *one* reason.\n\nAfter.\n")
    reader = page.tab.get_by_role("complementary")
    page.button("plan.md").click()
    expect(reader.locator("img")).to_have_js_property("naturalWidth", 24)
    page.button("src").click()
    # Two at once: neither may replace the other, or land on it.
    expect(page.button("why.md")).to_be_visible()
    page.tab.locator("ul ul .square").evaluate_all("(all) => all.map((add) => add.click())")
    expect(page.card("2")).to_contain_text("src/why.md")
    page.fit(2)
    page.until(apart)

    page.button("why.md").click()
    expect(page.button("Add selected passage")).to_be_disabled()
    reader.get_by_text("reason").click(click_count=3, position={"x": 5, "y": 8})
    page.button("Add selected passage").click()
    expect(page.card("3").locator("blockquote")).to_have_text("The one reason.")
    page.button("Close").click()
    page.button("src/why.md", page.card("3")).click()
    page.tab.wait_for_function(
        "() => String([...CSS.highlights.get('passage') ?? []]) === 'The one reason.'"
    )
    page.ask("Is it?", "3.1", on="3")
    assert "src/why.md" in server.prompts()[-1]
    page.assert_accessible()

    page.button("plan.md").drag_to(page.tab.locator(".board"), target_position={"x": 90, "y": 90})
    expect(page.card("4")).to_contain_text("plan.md")
    (server.folder / "src" / "main.py").unlink()
    page.button("main.py").click()
    expect(reader.get_by_role("alert")).to_contain_text("main.py")
