"""The canvas's page in a real browser, driven as a person drives it."""

import json
from contextlib import contextmanager
from itertools import combinations

from playwright.sync_api import expect

from tests.support.homes import ROOT
from tests.support.processes import wait_for

PATIENCE = 60_000

_RECTANGLES = """() => Object.fromEntries([...document.querySelectorAll(".react-flow__node-card")]
    .map((node) => {
        const { e: x, f: y } = new DOMMatrix(node.style.transform);
        const number = node.querySelector(".number").textContent;
        return [number, [x, y, node.offsetWidth, node.offsetHeight]];
    }))"""
_VIEW = """() => {
    const view = new DOMMatrix(document.querySelector(".react-flow__viewport").style.transform);
    return [view.e, view.f, view.a];
}"""


@contextmanager
def window(browser, url, size=(1600, 1200), **how):
    """A window in which a script's error, or anything asked of another host, is a failure."""
    expect.set_options(timeout=PATIENCE)
    faults, origin = [], "/".join(url.split("/")[:3])
    viewport = {"width": size[0], "height": size[1]}
    with browser.new_context(viewport=viewport, reduced_motion="reduce", **how) as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        context.on("request", lambda r: r.url.startswith(origin) or faults.append(r.url))
        tab = context.new_page()
        try:
            tab.goto(url)
            yield Window(tab)
        finally:
            assert faults == []


class Window:
    def __init__(self, tab):
        self.tab = tab
        self.composer = tab.locator(".composer textarea")
        self.cards = tab.locator(".react-flow__node-card")
        self.selected = tab.locator(".selection .number")

    def button(self, name, within=None):
        return (within or self.tab).get_by_role("button", name=name, exact=True)

    def node(self, number):
        label = self.tab.locator(".top > .number").get_by_text(number, exact=True)
        return self.cards.filter(has=label)

    def card(self, number):
        return self.node(number).locator(".card")

    def lines(self, kind):
        return self.tab.locator(f".react-flow__edge.{kind}")

    def new_canvas(self, folder):
        # The first button browses within the page, whether or not the system has a dialog.
        self.tab.locator(".home > header > button").first.click()
        self.tab.locator("dialog input").fill(str(folder))
        self.tab.locator("dialog .primary").click()
        expect(self.tab.locator(".welcome")).to_be_visible()
        return self

    def second_tab(self, url=None):
        tab = self.tab.context.new_page()
        tab.goto(url or self.tab.url)
        expect(tab.locator(".board")).to_be_visible()
        return Window(tab)

    def assert_accessible(self):
        self.tab.evaluate((ROOT / ".tools" / "axe.min.js").read_text(encoding="utf-8"))
        faults = self.tab.evaluate("axe.run()")["violations"]
        assert [(f["id"], f["nodes"][0]["html"]) for f in faults if f["impact"] != "minor"] == []

    def send(self, text, on=None):
        field = self.card(on).locator(".ask textarea") if on else self.composer
        field.fill(text)
        field.press("Enter")
        # A card that the view has left has no element, and so no text either.
        expect(self.tab.locator(".ask textarea:not(:placeholder-shown):focus")).to_have_count(0)

    def ask(self, text, number, on=None):
        """Asks, and waits for the whole answer on the card of that number."""
        self.send(text, on)
        expect(self.card(number)).to_have_attribute("data-status", "done")
        return self.card(number)

    def note(self, text, number):
        self.tab.locator(".tools button").first.click()
        editor = self.card(number).locator(".editor textarea")
        expect(editor).to_be_focused()
        editor.fill(text)
        editor.press("Control+Enter")
        expect(editor).to_have_count(0)

    def compose(self, pinyin, word=None):
        """Types as a Chinese input method does. With no `word`, none has been chosen yet."""
        method = self.tab.context.new_cdp_session(self.tab)
        end = {"selectionStart": len(pinyin), "selectionEnd": len(pinyin)}
        method.send("Input.imeSetComposition", {"text": pinyin, **end})
        if word:
            method.send("Input.insertText", {"text": word})

    def fit(self, count):
        self.tab.locator(".zoom > button").nth(2).click()
        expect(self.cards).to_have_count(count)

    def select(self, *numbers):
        for n, number in enumerate(numbers):
            self.card(number).locator(".about").click(modifiers=["Shift"] if n else [])
            expect(self.selected).to_have_count(n + 1)

    def drag(self, start, end):
        self.tab.mouse.move(*start)
        self.tab.mouse.down()
        self.tab.mouse.move(*end, steps=5)
        self.tab.mouse.up()
        # D3 swallows every click until its own timer has run, and input overtakes timers.
        self.tab.evaluate("new Promise((done) => setTimeout(done))")

    def rectangles(self):
        """Each drawn card's left, top, width and height on the board, by number."""
        return self.tab.evaluate(_RECTANGLES)

    def view(self):
        """The board's offset across and down, and its zoom."""
        return self.tab.evaluate(_VIEW)

    def until(self, holds):
        """Waits until the rectangles satisfy `holds`, and returns them."""
        return wait_for(lambda: holds(found := self.rectangles()) and found)


def saved(server):
    """The text of each card in the folder's one canvas file, by number."""
    [file] = server.folder.glob("*.canvas.json")
    return {card["number"]: card.get("text", "") for card in json.loads(file.read_bytes())["cards"]}


def apart(rectangles):
    return all(
        any(p[n] + p[n + 2] <= q[n] for n in (0, 1) for p, q in ((a, b), (b, a)))
        for a, b in combinations(rectangles.values(), 2)
    )


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
