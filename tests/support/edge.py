"""A loopback stand-in for Microsoft's read-aloud service, which the real edge-tts talks to."""

import asyncio
import html
import io
import re
import threading
from email.utils import formatdate

import numpy as np
import soundfile
from aiohttp import web

from fold.renderers.voice.notation import has_han


def tone(seconds, rate=24_000, format="WAV"):
    """A hum, with the quarter second of silence that engines leave at each end."""
    wave = 0.3 * np.sin(np.arange(int(seconds * rate)) * 2 * np.pi * 220 / rate)
    buffer = io.BytesIO()
    soundfile.write(buffer, np.pad(wave, rate // 4), rate, format=format)
    return buffer.getvalue()


class EdgeService:
    """Use it as a context, with `table` in the person's config.

    `faults` holds what the next connections meet: an HTTP status, "cut", "stall", "mute" or
    "noise". `always` is what the rest meet. `said` holds each (voice, rate, text) asked for.
    """

    def __init__(self):
        self.said, self.faults, self.always = [], [], None
        self.seconds_per_byte = 0.04

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application()
        app.router.add_get("/{path:.*}", self._serve)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.options = {"fallback": False, "edge": {"api_base": self.url}}
        self.table = f'[voice]\nfallback = false\n[voice.edge]\napi_base = "{self.url}"\n'
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def texts(self):
        return [text for _, _, text in self.said]

    async def _serve(self, request):
        fault = self.faults.pop(0) if self.faults else self.always
        if not {"TrustedClientToken", "Sec-MS-GEC"} <= set(request.query):
            fault = 403
        if isinstance(fault, int):
            return web.Response(status=fault, headers={"Date": formatdate(usegmt=True)})
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        assert "Path:speech.config" in await socket.receive_str()
        asked = r"<voice name='(.*?)'>.*rate='(.*?)'.*?>(.*)</prosody>"
        voice, rate, text = re.search(asked, await socket.receive_str(), re.S).groups()
        self.said.append((voice, rate, text := html.unescape(text)))

        await socket.send_str("X-RequestId:1\r\nPath:turn.start\r\n\r\n{}")
        data = tone(len(text.encode()) * self.seconds_per_byte, format="MP3")
        # The service answers with no audio when a voice cannot read the text.
        if fault == "mute" or (has_han(text) and "zh-" not in voice) or not re.search(r"\w", text):
            data = b""
        elif fault == "noise":
            data = b"<html>" * 100
        elif fault in ("cut", "stall"):
            data = data[: len(data) // 2]
        head = b"X-RequestId:1\r\nContent-Type:audio/mpeg\r\nPath:audio\r\n"
        for at in range(0, len(data), 720):
            await socket.send_bytes(len(head).to_bytes(2) + head + data[at : at + 720])
        if fault == "cut":
            request.transport.close()
        elif fault == "stall":
            await asyncio.sleep(3600)
        else:
            await socket.send_str("X-RequestId:1\r\nPath:turn.end\r\n\r\n{}")
            await socket.receive()
        return socket
