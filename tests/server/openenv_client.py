"""Plays through OpenEnv's own clients and prints what they saw, as JSON.

Usage: openenv_client.py URL INCIDENT_JSON REPAIR_JSON

The server must have room for just one episode. One run plays every scenario, since importing OpenEnv takes seconds.
"""

import asyncio
import json
import sys
from collections.abc import Awaitable
from dataclasses import asdict, dataclass
from typing import Any

from openenv.core.generic_client import GenericEnvClient
from openenv.core.mcp_client import MCPToolClient

Report = dict[str, Any]
SUBMIT = {"command": "submit"}


@dataclass(frozen=True)
class Setup:
    url: str
    incident: dict[str, Any]
    repair: list[str]


@dataclass(frozen=True)
class Submit:
    """The MCP client sends any action that has `model_dump`."""

    def model_dump(self) -> dict[str, str]:
        return SUBMIT


async def refusal(request: Awaitable[object]) -> str:
    try:
        return f"not refused: {await request}"
    except RuntimeError as error:
        return str(error)


async def solve(setup: Setup) -> Report:
    async with GenericEnvClient(base_url=setup.url) as env:
        first = await env.reset(**setup.incident, episode_id="e1", prompt=[{"role": "user"}], split=None)
        mistake = await refusal(env.step({"cmd": "ls"}))
        for command in setup.repair:
            await env.step({"command": command})
        last = await env.step(SUBMIT)
        return {"first": asdict(first), "mistake": mistake, "last": asdict(last), "state": await env.state()}


async def solve_with_tools(setup: Setup) -> Report:
    async with MCPToolClient(base_url=setup.url) as env:
        await env.reset(**setup.incident)
        tools = [tool.name for tool in await env.list_tools()]
        greeting = await env.call_tool("bash", command="echo $((6 * 7))")
        mistake = await refusal(env.call_tool("reset"))
        for command in setup.repair:
            await env.call_tool("bash", command=command)
        farewell = await env.call_tool("submit")
        last = await env.step(Submit())
        seen = {"tools": tools, "greeting": greeting, "mistake": mistake, "farewell": farewell}
        return {**seen, "reward": last.reward, "done": last.done}


async def crowd(setup: Setup) -> Report:
    async with GenericEnvClient(base_url=setup.url) as second:
        async with GenericEnvClient(base_url=setup.url) as first:
            await first.reset(**setup.incident)
            refused = await refusal(second.reset(**setup.incident))
            await first.step(SUBMIT)
        return {"refused": refused, "retried": asdict(await second.reset(**setup.incident))}


async def reconnect(setup: Setup) -> Report:
    async with GenericEnvClient(base_url=setup.url) as env:
        await env.reset(**setup.incident)
        await env.disconnect()
        await env.connect()
        return {"refused": await refusal(env.step(SUBMIT))}


async def main(url: str, incident: str, repair: str) -> None:
    setup = Setup(url, json.loads(incident), json.loads(repair))
    print(json.dumps({play.__name__: await play(setup) for play in (solve, solve_with_tools, crowd, reconnect)}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
