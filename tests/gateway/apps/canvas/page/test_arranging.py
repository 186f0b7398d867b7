"""Editing the board: gestures, keys, links, tidying, the map, and many cards."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.canvas_page import apart, middle, window
from tests.support.processes import wait_for

pytestmark = pytest.mark.xdist_group("canvas-arranging")  # one browser for the file


def test_notes_are_linked_by_hand_and_the_link_is_sent(page, server):
    page.note("Budget", "1")
    page.tab.locator(".react-flow__pane").dblclick(position={"x": 100, "y": 700})
    expect(page.card("2").locator(".editor textarea")).to_be_focused()
    page.tab.keyboard.type("Deadlinex")
    page.tab.keyboard.press("Backspace")
    page.composer.click()
    expect(page.card("2").locator(".prose")).to_have_text("Deadline")

    page.drag(middle(page.node("2").locator(".react-flow__handle-right")), middle(page.card("1")))
    expect(page.tab.locator(".link-label")).to_have_text("My link")
    page.ask("So?", "1.1", on="1")
    assert "Deadline" in server.prompts()[-1]

    page.fit(3)
    page.select("2")
    page.tab.keyboard.press("Backspace")
    page.button("Delete", page.tab.locator(".selection")).click()
    expect(page.lines("link")).to_have_count(0)
    page.button("Undo").click()
    expect(page.lines("link")).to_have_count(1)
    page.tab.locator(".link-label button").click()
    expect(page.lines("link")).to_have_count(0)


def test_an_edited_answer_says_so_and_can_be_restored(page):
    card = page.ask("/say Forty", "1")
    card.locator(".prose").dblclick()
    card.locator(".editor textarea").fill("Forty-**two**")
    page.button("Save").click()
    expect(card.locator(".prose strong")).to_have_text("two")
    expect(card).to_contain_text("Edited by you")
    page.button("Restore").click()
    expect(card.locator(".prose")).to_have_text("Forty")


def test_two_fingers_pan_a_pinch_zooms_and_shift_draws_a_box(page):
    page.note("One", "1")
    page.note("Two", "2")
    x, y, zoom = page.view()
    page.card("1").hover()
    page.tab.mouse.wheel(30, 50)
    wait_for(lambda: page.view() == pytest.approx([x - 30, y - 50, zoom]))
    page.drag((400, 900), (440, 930))
    wait_for(lambda: page.view() == pytest.approx([x + 10, y - 20, zoom]))
    page.tab.keyboard.down("Control")
    page.tab.mouse.wheel(0, 20)
    page.tab.keyboard.up("Control")
    wait_for(lambda: page.view()[2] < zoom)

    page.tab.keyboard.down("Shift")
    page.drag((400, 900), (middle(page.card("2"))[0], 200))
    page.tab.keyboard.up("Shift")
    expect(page.selected).to_have_text(["1", "2"])

    second = page.second_tab()
    before = page.rectangles()
    grip = middle(page.card("1").locator(".about"))
    page.drag(grip, (grip[0], grip[1] + 100))
    after = page.until(lambda now: all(now[n][1] > before[n][1] + 50 for n in "12"))
    second.until(lambda now: now == after)


def test_a_window_that_only_measures_a_card_does_not_move_it(browser, server):
    canvas = server.seed(cards=1)
    with window(browser, server.url) as page:
        sent = []
        page.tab.on("websocket", lambda socket: socket.on("framesent", lambda f: sent.append(f)))
        page.tab.goto(server.url_of(canvas))
        expect(page.card("1")).to_be_visible()
        page.until(lambda _: any('"move"' in frame for frame in sent))
        moves = [card for frame in sent for card in json.loads(frame).get("cards", ())]
        assert {tuple(card) for card in moves} == {("id", "height")}


def test_the_keyboard_alone_writes_finds_moves_and_links(page):
    keys = page.tab.keyboard
    keys.press("Escape")
    for number, text in (("1", "Apples"), ("2", "Pears")):
        keys.press("n")
        expect(page.card(number).locator(".editor textarea")).to_be_focused()
        keys.type(text)
        keys.press("Control+Enter")
        expect(page.card(number).locator(".prose")).to_have_text(text)
    keys.press("f")
    keys.type("pear")
    keys.press("Enter")
    expect(page.node("2")).to_be_focused()
    top = page.rectangles()["2"][1]
    keys.press("ArrowDown")
    page.until(lambda now: now["2"][1] > top)

    page.node("1").focus()
    keys.press("Shift+Enter")
    expect(page.selected).to_have_text(["1", "2"])
    page.button("Link").press("Enter")
    expect(page.lines("link")).to_have_count(1)
    keys.press("/")
    expect(page.composer).to_be_focused()


def test_tidy_follows_the_numbers_and_is_undone_like_a_move(browser, server):
    with window(browser, server.url_of(server.seed(cards=7)), (2400, 1400)) as page:
        page.fit(7)
        grip = middle(page.card("1").locator(".about"))
        start = page.rectangles()["1"]
        page.drag(grip, (grip[0] + 90, grip[1] - 30))
        before = page.until(lambda now: now["1"] != start)
        for _ in range(2):
            page.button("Tidy").click()
            expect(page.button("Undo: Tidy")).to_be_visible()
        tidied = page.until(lambda now: len(now) == 7 and now != before and apart(now))
        for number, (x, y, _, _) in tidied.items():
            parent, _, last = number.rpartition(".")
            if parent:
                assert y > tidied[parent][1] + tidied[parent][3]
            if elder := tidied.get(f"{parent}.{int(last) - 1}".lstrip(".")):
                assert x > elder[0] and y == elder[1]

        page.button("Undo: Tidy").click()
        page.until(lambda now: now == before)
        expect(page.button("Undo: Move card 1")).to_be_visible()
        page.button("Redo: Tidy").click()
        page.until(lambda now: now == tidied)
        page.select("1")
        for _ in range(3):
            page.node("1").press("ArrowLeft")
        page.until(lambda now: now != tidied)
        page.tab.keyboard.press("Control+z")
        page.until(lambda now: now == tidied)


@pytest.mark.parametrize(("start", "left"), [("Map", 0.1), ("Map", 0.7), ("All", 0.1)])
def test_a_change_of_layer_leaves_more_than_slivers_in_view(page, start, left):
    page.note("One", "1")
    page.select("1")
    page.button("Distil").click()
    expect(page.button("Map")).to_be_visible()
    page.fit(4)
    places = page.until(apart)
    page.button(start).click()
    expect(page.cards).to_have_count(2 if start == "Map" else 4)
    # Pan until only so much of the conversation's right side would be on the board.
    x, _, width, _ = max(places["1"], places["1.1"], key=lambda box: box[0] + box[2])
    page.tab.mouse.move(400, 1000)

    def pan():
        across, _, zoom = page.view()
        page.tab.mouse.wheel(by := across + (x + width * (1 - left)) * zoom, 0)
        return abs(by) < 2

    wait_for(pan)
    page.button("Conversation").click()
    for number in ("1", "1.1"):
        expect(page.card(number)).to_be_in_viewport(ratio=0.99)


def test_distilled_blocks_lead_back_to_their_sources_and_are_exported(page, server):
    page.note("One", "1")
    page.note("Two", "2")
    grip = middle(page.card("2").locator(".about"))
    page.drag(grip, (grip[0], grip[1] - 200))
    page.select("2", "1")
    page.button("Distil").click()
    page.button("Map").click()
    blocks = page.cards.locator(".card.block")
    expect(blocks).to_have_count(2)
    expect(page.cards).to_have_count(2)
    page.button("Go to card 1").first.click()
    expect(page.button("All")).to_have_attribute("aria-pressed", "true")
    expect(page.node("1")).to_be_focused()
    page.fit(5)
    page.until(lambda now: apart(now) and now["3"][1] == now["4"][1])
    expect(page.lines("citation")).not_to_have_count(0)
    page.button("Map").click()
    expect(page.cards).to_have_count(2)
    page.tab.mouse.move(400, 900)
    page.tab.mouse.wheel(0, 4000)
    expect(page.cards).to_have_count(0)
    page.button("Conversation").click()
    expect(page.card("1")).to_be_in_viewport()
    expect(blocks).to_have_count(0)

    page.button("Export").click()
    with page.tab.expect_download() as download:
        page.tab.get_by_role("link", name="Download").click()
    [written] = server.folder.glob("*.canvas")
    for file in (written, download.value.path()):
        assert len(json.loads(file.read_text(encoding="utf-8"))["nodes"]) == 5


def test_many_cards_are_painted_from_afar_and_can_still_be_reached(browser, server):
    with window(browser, server.url_of(server.seed(cards=100))) as page:
        overview = page.tab.get_by_role("img", name=re.compile("^100 cards"))
        page.fit(0)
        expect(overview).to_be_visible()
        page.tab.keyboard.down("Shift")
        page.drag((240, 115), (1590, 1115))
        page.tab.keyboard.up("Shift")
        expect(page.composer).to_have_attribute("placeholder", "Ask about these 100 together")

        page.tab.get_by_role("combobox").fill("1.2")
        page.tab.get_by_role("option").first.click()
        expect(page.selected).to_have_text(["1.2"])
        expect(page.node("1.2")).to_be_focused()
        assert page.cards.count() < 40
        spot = middle(page.card("1.2"))
        page.tab.keyboard.press("Escape")
        for _ in range(3):
            page.button("Zoom out").click()
        expect(overview).to_be_visible()
        page.tab.mouse.dblclick(*spot)
        expect(page.node("1.2")).to_be_focused()
