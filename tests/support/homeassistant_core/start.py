"""Runs Home Assistant's core, in its own Python: start.py CONFIG_FOLDER PORT.

`hass` would add the default integrations, which scan the network and call out. This sets up only
what the channel talks to, and writes the users' tokens to ready.json once it answers.
"""

import asyncio
import json
import logging
import signal
import sys
from datetime import timedelta
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.auth.const import GROUP_ID_ADMIN, GROUP_ID_USER
from homeassistant.auth.models import TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN
from homeassistant.components.http.config import async_get_and_load_store
from homeassistant.components.network import util as network
from homeassistant.setup import async_setup_component

LOOPBACK = "127.0.0.1"
INTEGRATIONS = ("homeassistant", "persistent_notification", "api", "media_source", "xiaomi_miot")


def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host != LOOPBACK:
        logging.critical("Beyond loopback: %s %s", event, host)
        raise PermissionError(host)


async def token(hass, name, group):
    user = await hass.auth.async_create_user(name, group_ids=[group])
    refresh = await hass.auth.async_create_refresh_token(
        user,
        client_name="Fold",
        token_type=TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
        access_token_expiration=timedelta(days=1),
    )
    return hass.auth.async_create_access_token(refresh)


async def main(folder, port):
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    hass.config.internal_url = f"http://{LOOPBACK}:{port}"
    hass.config.media_dirs = {"local": str(folder / "media")}
    config = {"http": {"server_host": [LOOPBACK], "server_port": port}}
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    for domain in INTEGRATIONS:
        assert await async_setup_component(hass, domain, config), domain
    # Unconfirmed, the port and host would go back to the defaults after five minutes.
    await (await async_get_and_load_store(hass)).async_promote_pending()
    await hass.async_start()
    await hass.async_block_till_done()

    tokens = [await token(hass, "Owner", GROUP_ID_ADMIN), await token(hass, "Guest", GROUP_ID_USER)]
    (folder / "ready").write_text(json.dumps(tokens))
    (folder / "ready").rename(folder / "ready.json")
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    await stop.wait()
    await hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    # The core learns its own address by asking for a route to a public one.
    network.async_get_source_ip = lambda target: LOOPBACK
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
