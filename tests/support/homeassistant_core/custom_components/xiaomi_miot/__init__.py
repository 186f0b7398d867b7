"""A stand-in for Xiaomi Miot's `intelligent_speaker`: its fields, and its ways of answering."""

import probatio
from custom_components.rooms import hear
from homeassistant.core import SupportsResponse
from homeassistant.helpers import config_validation as cv

FIELDS = {
    probatio.Required("entity_id"): cv.entity_ids,
    probatio.Required("text"): cv.string,
    probatio.Optional("execute", default=False): cv.boolean,
}


async def async_setup(hass, config):
    async def speak(call):
        if call.data["entity_id"] != ["media_player.xiaoai"]:
            return {"result": None}
        heard = {"text": call.data["text"][:200], "execute": call.data["execute"]}
        hear(hass, "media_player.xiaoai", **heard)
        return {"code": 0}

    hass.services.async_register(
        "xiaomi_miot",
        "intelligent_speaker",
        speak,
        probatio.Schema(FIELDS),
        SupportsResponse.OPTIONAL,
    )
    return True
