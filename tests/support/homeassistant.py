"""A real Home Assistant core, and a quick stand-in. The same tests run on both, which keeps the
stand-in true. Both have the players in homeassistant_core/custom_components/rooms."""

import json
import shutil
from base64 import b64decode, b64encode
from contextlib import contextmanager
from email import message_from_bytes
from email.policy import HTTP
from pathlib import Path

from tests.support.processes import TOOLS, free_port, running, wait_for
from tests.support.proxy import serving

CORE = Path(__file__).with_name("homeassistant_core")
PLAYERS = [f"media_player.{n}" for n in ("kitchen", "xiaoai", "unplugged", "amplifier", "flaky")]
VOICE = "tts.test_voice"


def _sounds(records):
    return [r | {"audio": b64decode(r["audio"])} if "audio" in r else r for r in records]


class Core:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.base = f"http://127.0.0.1:{self.port}"
        self._heard = folder / "heard.jsonl"

    @contextmanager
    def online(self):
        python = TOOLS.parent / "homeassistant" / "bin" / "python"
        assert python.exists(), "Home Assistant is not installed; run scripts/homeassistant.sh"
        shutil.copytree(CORE / "custom_components", self.folder / "custom_components")
        log, ready = self.folder / "core.log", self.folder / "ready.json"
        with running(python, CORE / "start.py", self.folder, self.port, log=log) as process:
            wait_for(lambda: ready.exists() or process.poll() is not None, seconds=240)
            assert ready.exists(), log.read_text()
            self.token, self.guest_token = json.loads(ready.read_text())
            yield self
        assert "Beyond loopback" not in log.read_text()

    def forget(self):
        self._heard.write_text("")
        shutil.rmtree(self.folder / "media", ignore_errors=True)

    def heard(self):
        return _sounds(map(json.loads, self._heard.read_text().splitlines()))

    def stored(self):
        """The uploads, and any speech that it has kept."""
        found = (*self.folder.glob("media/**/*.*"), *self.folder.glob("tts/*"))
        return sorted(str(path.relative_to(self.folder)) for path in found)


class StandIn:
    token, guest_token = "eyJvd25lcg.b3duZXI.c2lnbmVk", "eyJndWVzdA.Z3Vlc3Q.c2lnbmVk"

    @contextmanager
    def online(self):
        with serving(self) as self.base:
            yield self

    def forget(self):
        self._heard, self._files = [], {}

    def heard(self):
        return _sounds(self._heard)

    def stored(self):
        return sorted(self._files)

    def __call__(self, call):
        token = call.headers.get("authorization", "").removeprefix("Bearer ")
        path = call.path.removeprefix("/api/")
        uploads = path == "media_source/local_source/upload"
        if token != self.token and (uploads or token != self.guest_token):
            return 401, b"401: Unauthorized"
        if uploads:
            return self._upload(call)
        if path.startswith("services/"):
            return self._service(path.removeprefix("services/"), json.loads(call.body))
        states = {
            f"states/{name}": {"entity_id": name, "state": "idle"} for name in (*PLAYERS, VOICE)
        }
        states["states/media_player.unplugged"]["state"] = "unavailable"
        if path == "states":
            return _json(list(states.values()))
        return _json(states[path]) if path in states else _said(404, "Entity not found.")

    def _upload(self, call):
        head = f"Content-Type: {call.headers['content-type']}\r\n\r\n".encode()
        folder, file = message_from_bytes(head + call.body, policy=HTTP).iter_parts()
        root, _, place = folder.get_content().partition("/local/")
        if root != "media-source://media_source" or file.get_content_maintype() != "audio":
            return 400, b"400: Bad Request"
        self._files[f"media/{place}/{file.get_filename()}"] = file.get_content()
        return _json({"media_content_id": f"{folder.get_content()}/{file.get_filename()}"})

    def _service(self, name, data):
        entity = data.get("media_player_entity_id") or data.get("entity_id")
        if name == "xiaomi_miot/intelligent_speaker?return_response":
            response = {"code": 0} if entity == "media_player.xiaoai" else {"result": None}
            heard = {"entity": entity, "text": data["text"][:200], "execute": data["execute"]}
            self._heard += [heard] * ("code" in response)
            return _json({"changed_states": [], "service_response": response})
        if name == "persistent_notification/create":
            return _json([])
        if name == "tts/speak":
            sound = {"announce": True, "text": data["message"]}
            sound["language"] = data.get("language", "en")
        elif name == "media_player/play_media":
            audio = self._files["media/" + data["media_content_id"].partition("/local/")[2]]
            sound = {"announce": data.get("announce", False), "audio": b64encode(audio).decode()}
        else:
            return 400, b"400: Bad Request"
        if entity == "media_player.amplifier":
            return _said(400, f"Entity {entity} does not support action media_player.play_media")
        if entity in PLAYERS and entity != "media_player.unplugged":
            self._heard.append({"entity": entity, **sound})
        return _said(500, "The speaker did not confirm") if "flaky" in entity else _json([])


def _json(value, status=200):
    return status, json.dumps(value).encode(), {"Content-Type": "application/json"}


def _said(status, message):
    return _json({"message": message}, status)
