"""Media players that fetch what they are given, as a speaker does, and a voice for them.

Each sound is a line of heard.jsonl. The voice's "audio" is its language and text, as JSON.
"""

import json
from base64 import b64encode
from pathlib import Path

import aiohttp
from homeassistant.components import media_player, media_source, tts
from homeassistant.exceptions import HomeAssistantError


def hear(hass, entity, **sound):
    with Path(hass.config.path("heard.jsonl")).open("a") as file:
        file.write(json.dumps({"entity": entity, **sound}) + "\n")


class Player(media_player.MediaPlayerEntity):
    _attr_state = media_player.MediaPlayerState.IDLE

    def __init__(self, name):
        self._attr_name, self._attr_available = name, name != "unplugged"
        if name != "amplifier":
            self._attr_supported_features = media_player.MediaPlayerEntityFeature.PLAY_MEDIA

    async def async_play_media(self, media_type, media_id, announce=False, **_):
        found = await media_source.async_resolve_media(self.hass, media_id, self.entity_id)
        url = media_player.async_process_play_media_url(self.hass, found.url)
        async with aiohttp.request("GET", url, raise_for_status=True) as response:
            data = await response.read()
        spoken = media_id.startswith("media-source://tts/")
        sound = json.loads(data) if spoken else {"audio": b64encode(data).decode()}
        hear(self.hass, self.entity_id, announce=announce, **sound)
        if self.name == "flaky":
            raise HomeAssistantError("The speaker did not confirm")


class Voice(tts.TextToSpeechEntity):
    _attr_name = "test voice"
    _attr_default_language = "en"
    _attr_supported_languages = ("en", "zh-CN")

    async def async_get_tts_audio(self, message, language, options):
        return "mp3", json.dumps({"text": message, "language": language}).encode()


async def async_setup(hass, config):
    names = ("kitchen", "xiaoai", "unplugged", "amplifier", "flaky")
    await hass.data[media_player.DATA_COMPONENT].async_add_entities(map(Player, names))
    await hass.data[tts.DATA_COMPONENT].async_add_entities([Voice()])
    return True
