import asyncio
import re
from collections.abc import Awaitable, Mapping
from contextlib import nullcontext, suppress
from json import JSONDecodeError
from typing import Any

from openenv.core.generic_client import GenericEnvClient
from websockets.exceptions import InvalidStatus, WebSocketException

from .errors import GymError
from .patience import Patience
from .render import Observation
from .server import Server

_SERVER_ERROR = re.compile(r"Server error: (.*) \(code: (\w+)\)", re.DOTALL)


class Connection:
    """OpenEnv's client for the length of one episode, with each wait bounded and each failure a GymError."""

    def __init__(self, server: Server, patience: Patience) -> None:
        self.server = server
        self._patience = patience
        self._reply_s = patience.reset_s
        # The server sends pings. Ours would drop a sound socket whenever the trainer stalls this process.
        self._client = GenericEnvClient(
            base_url=server.url,
            connect_timeout_s=patience.connect_s,
            message_timeout_s=None,
            websocket_ping_interval_s=None,
            mode="simulation",
            headers=server.headers,
        )
        self._turnstile = server.turnstile(patience.burst)
        #: As of the reset.
        self.state: dict[str, Any] = {}
        self._steps_left = 0
        self._is_open = True
        server.episodes += 1

    async def reset(self, options: Mapping[str, object]) -> Observation:
        async with self._turnstile:
            await self._ask(self._client.connect())
            first: Observation = (await self._ask(self._client.reset(**options))).observation
        if "ticket" not in first:
            raise GymError("NOT_FOUND", f"{self.server} is not a rootgym server: its reset gave no ticket")
        # A seed or a task that the server drew is in no observation.
        self.state = await self._ask(self._client.state())
        limits = first["limits"]
        self._reply_s = limits["command_timeout_s"] + limits["grading_timeout_s"] + self._patience.slack_s
        self._steps_left = first["steps_left"]
        return first

    async def step(self, command: str) -> tuple[Observation, float]:
        may_grade = self._steps_left == 1 or command.lstrip().lower().startswith("submit")
        async with self._turnstile if may_grade else nullcontext():
            result = await self._ask(self._client.step({"command": command}))
        self._steps_left = result.observation["steps_left"]
        return result.observation, result.reward

    async def touch(self) -> None:
        """Restarts the server's idle clock, which pings do not."""
        await self._ask(self._client.state())

    async def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.server.episodes -= 1
            with suppress(TimeoutError):
                async with asyncio.timeout(self._patience.connect_s):
                    await self._client.close()

    async def _ask(self, request: Awaitable[Any]) -> Any:
        # OpenEnv's errors quote the URL, and so the token: none is chained.
        try:
            async with asyncio.timeout(self._reply_s):
                return await request
        except TimeoutError:
            raise GymError("EPISODE_LOST", f"{self.server} did not reply within {self._reply_s:g} s") from None
        except RuntimeError as error:
            if said := _SERVER_ERROR.fullmatch(str(error)):
                # OpenEnv's client replaces a closed socket unasked, and the new one has no episode.
                if said[2] == "EXECUTION_ERROR":
                    raise self._dropped("the episode went with it") from None
                raise GymError(said[2], said[1]) from None
            raise
        except OSError as error:
            cause = error.__cause__ or error
            if isinstance(cause, InvalidStatus):
                raise self.server.refusal(cause.response.status_code) from None
            raise self.server.unreachable(cause) from None
        except (WebSocketException, JSONDecodeError) as error:
            raise self._dropped(str(error)) from None

    def _dropped(self, detail: str) -> GymError:
        return GymError("EPISODE_LOST", f"The connection to {self.server} failed: {detail}")
