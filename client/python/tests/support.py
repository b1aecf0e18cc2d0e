"""What tests/python/package.test.ts has started, and ways to break the path to it."""

import asyncio
import json
import logging
import os
from contextlib import suppress
from urllib.parse import urlsplit

from rootgym import Patience

if "TEST_GYM" not in os.environ:
    raise SystemExit("These tests need their servers. docs/development.md has the commands.")
_GYM = json.loads(os.environ["TEST_GYM"])

URL: str = _GYM["url"]
#: A server with one slot and a token.
SMALL_URL: str = _GYM.get("small_url", "")
INCIDENT = {"task": "ssh-strictmodes", "seed": 7}
REPAIR: list[str] = _GYM["repair"]
HARM = "rm /etc/ssh/ssh_host_ed25519_key"
SOLVED, IDLE, HARMED = 0.99, 0.5, 0.01

NO_RETRIES = Patience(retries=0)

logging.getLogger("rootgym").setLevel(logging.ERROR)


def block(command: str) -> str:
    return f"```bash\n{command}\n```"


class Relay:
    """A TCP relay to URL."""

    def __init__(self) -> None:
        #: How many of the next connections to drop.
        self.to_refuse = 0
        self.is_silent = False
        #: Set whenever a client sends something.
        self.heard = asyncio.Event()
        #: The client's side of each connection, oldest first.
        self.clients: list[asyncio.StreamWriter] = []

    async def open(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def cut(self, at: int = -1) -> None:
        self.clients[at].transport.abort()

    async def close(self) -> None:
        self._server.close()
        for client in self.clients:
            client.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.clients.append(writer)
        if self.to_refuse > 0:
            self.to_refuse -= 1
            writer.transport.abort()
            return
        target = urlsplit(URL)
        far_reader, far_writer = await asyncio.open_connection(target.hostname, target.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._pump(reader, far_writer, True), self._pump(far_reader, writer, False))

    async def _pump(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_outward: bool) -> None:
        try:
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    if is_outward:
                        self.heard.set()
                    if is_outward or not self.is_silent:
                        writer.write(data)
        finally:
            writer.close()
