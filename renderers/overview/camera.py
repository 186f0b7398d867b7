"""One browser with one page: started on first use, stopped when idle, replaced when it fails."""

import asyncio
import base64
import json
import threading
import time
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from playwright.async_api import Browser, CDPSession, Playwright, async_playwright

from fold.kernel.errors import FoldError, Json
from fold.renderers.overview.browsers import CURE, candidates
from fold.renderers.overview.prints import Page, Prints, Settings

if TYPE_CHECKING:
    from jinja2 import Template

T = TypeVar("T")

_WIDTH, _HEIGHT = 1280, 896
_PATIENCE = 30.0  # seconds for any one step, after which the browser counts as hung
_PICTURES_PER_PAGE = 200  # a page's memory creeps, and a new one costs one picture's time
_NEW_FONTS = 60.0  # seconds after which a browser that lacks a glyph looks for fonts again
_FLAGS = (
    *("--disable-gpu", "--disable-lcd-text", "--font-render-hinting=none"),
    "--disable-frame-rate-limit",  # or a screenshot waits for three frames of a 60 Hz screen
    *("--in-process-gpu", "--no-zygote"),  # each helper process lengthens the start
)


class _Broken(Exception):
    """The browser or Playwright's driver failed, died or hung."""


class Camera:
    """Any thread may call it. The browser is driven from a thread of its own."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        # A failure reaches the caller through `_soon`; Playwright's spare copies would be printed.
        self._loop.set_exception_handler(lambda *_: None)
        self._thread = threading.Thread(target=self._loop.run_forever, name="overview", daemon=True)
        self._thread.start()
        self._turn = asyncio.Lock()
        self._idle: asyncio.Task[None] | None = None
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        self._page: CDPSession | None = None
        self._died: asyncio.Future[None] = self._loop.create_future()
        self._program: str | None = None
        self._launched, self._taken = 0.0, 0

    def shoot(self, sheet: Json, settings: Settings) -> Prints:
        return self._call(self._shoot(sheet, settings))

    def close(self) -> None:
        if self._thread.is_alive():
            self._call(self._finish())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    async def _shoot(self, sheet: Json, settings: Settings) -> Prints:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                if settings.browser != self._program:
                    await self._stop()
                self._program = settings.browser
                with suppress(_Broken):
                    prints = await self._attempt(sheet)
                    if not prints.missing or time.monotonic() - self._launched < _NEW_FONTS:
                        return prints
                await self._stop()
                return await self._attempt(sheet)
            except _Broken as error:
                await self._stop()
                raise _unavailable(f"The browser failed twice: {error}.") from None
            finally:
                self._idle = self._loop.create_task(self._rest(settings.idle))

    async def _attempt(self, sheet: Json) -> Prints:
        if self._page is None or self._taken >= _PICTURES_PER_PAGE:
            await self._open()
        from fold.renderers.pictures import shrink_png  # Pillow came with the templates

        draft, shell = _templates()
        pages: list[Page] = []
        missing: dict[str, None] = {}
        shown = await self._run(f"overview.compose({json.dumps(draft.render(sheet))})")
        while True:
            if shown["faults"]:
                raise _failed(f"on page {len(pages) + 1}, {'; '.join(shown['faults'][:5])}")
            # Playwright's own screenshot compresses the file, which Pillow then does again.
            # Pillow crops it too: for a `clip`, the browser resizes its window and back.
            shot = await self._send("Page.captureScreenshot", optimizeForSpeed=True)
            html = shell.render(page=shown["markup"], lang=sheet["lang"], title=sheet["title"])
            pages.append(Page(html, shrink_png(base64.b64decode(shot["data"]), shown["height"])))
            missing |= dict.fromkeys(shown["missing"])
            self._taken += 1
            if len(pages) == shown["pages"]:
                return Prints(pages, "".join(missing))
            shown = await self._run(f"overview.show({len(pages)})")

    async def _open(self) -> None:
        loading = self._loop.run_in_executor(None, _templates)  # while the browser starts
        browser = self._browser or await self._launch()
        for context in browser.contexts:
            await _soon(context.close())
        page = await _soon(
            browser.new_page(viewport={"width": _WIDTH, "height": _HEIGHT}, offline=True)
        )
        self._died = died = self._loop.create_future()
        page.once("crash", lambda _: died.set_result(None))
        _, shell = await loading
        await _soon(page.set_content(shell.render(page="", lang="en", title="")))
        self._page, self._taken = await _soon(page.context.new_cdp_session(page)), 0
        await self._run(Path(__file__).with_name("page.js").read_text(encoding="utf-8"))

    async def _launch(self) -> Browser:
        try:
            self._driver = self._driver or await _soon(async_playwright().start())
        except _Broken as error:
            raise _unavailable(f"Playwright did not start: {error}.") from None
        problems = []
        for program in candidates(self._program):
            try:
                self._browser = await _soon(
                    self._driver.chromium.launch(executable_path=program, args=_FLAGS)
                )
            except _Broken as error:
                problems += [f"{program} did not start: {error}."] if program else []
            else:
                self._launched = time.monotonic()
                return self._browser
        await self._stop()
        raise _unavailable(" ".join(problems) or "No browser was found.")

    async def _run(self, script: str) -> Any:
        answer = await self._send("Runtime.evaluate", expression=script, returnByValue=True)
        if "exceptionDetails" in answer:
            raise _failed(answer["result"].get("description", "").partition("\n")[0])
        return answer["result"].get("value")

    async def _send(self, method: str, **arguments: object) -> Json:
        assert self._page
        # A page that has died answers nothing, not even with an error.
        answer = asyncio.ensure_future(_soon(self._page.send(method, arguments)))
        try:
            await asyncio.wait((answer, self._died), return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise _Broken("its page crashed")
            return answer.result()
        finally:
            answer.cancel()

    async def _rest(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        async with self._turn:
            await self._stop()

    async def _finish(self) -> None:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            await self._stop()
        await self._loop.shutdown_default_executor()

    async def _stop(self) -> None:
        driver, self._driver, self._browser, self._page = self._driver, None, None, None
        if driver:
            with suppress(_Broken):  # it is dead already; a driver takes its browser with it
                await _soon(driver.stop())


@cache
def _templates() -> "tuple[Template, Template]":
    """For the pages, and for a whole file round one. Text from the state is escaped in both."""
    import PIL.PngImagePlugin  # noqa: F401 (loaded here too, while the browser starts)
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    folder = FileSystemLoader(Path(__file__).parent)
    jinja = Environment(loader=folder, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.auto_reload = False
    return jinja.get_template("draft.html"), jinja.get_template("shell.html")


async def _soon(step: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(step, _PATIENCE)
    except Exception as error:  # Playwright raises the bare class when its own process dies
        first = str(error).partition("\n")[0].removeprefix("BrowserType.launch: ").rstrip(". ")
        raise _Broken(first or f"no answer in {_PATIENCE:.0f} seconds") from error


def _unavailable(problem: str) -> FoldError:
    return FoldError("renderer_unavailable", f"The overview needs a browser. {problem} {CURE}")


def _failed(problem: str) -> FoldError:
    message = f"The overview failed its own check: {problem}. Try a view with fewer fields."
    return FoldError("render_failed", message)
