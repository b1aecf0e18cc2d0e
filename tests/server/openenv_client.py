"""Plays through OpenEnv's own clients and prints what they saw, as JSON.

Usage: openenv_client.py ORIGIN TOKEN INCIDENT_JSON REPAIR_JSON

The server must have room for just one episode. One run plays every scenario, since importing OpenEnv takes seconds.
"""

import asyncio
import inspect
import json
import sys
from collections.abc import Awaitable
from dataclasses import asdict, dataclass
from typing import Any

from openenv.core.containers.runtime.providers import LocalDockerProvider
from openenv.core.generic_client import GenericEnvClient
from openenv.core.mcp_client import MCPToolClient

Report = dict[str, Any]
SUBMIT = {"command": "submit"}


@dataclass(frozen=True)
class Setup:
    origin: str
    token: str
    incident: dict[str, Any]
    repair: list[str]

    @property
    def url(self) -> str:
        return f"{self.origin}/t/{self.token}"


@dataclass(frozen=True)
class Submit:
    """The MCP client sends any action that has `model_dump`."""

    def model_dump(self) -> dict[str, str]:
        return SUBMIT


async def refusal(request: Awaitable[object]) -> str:
    try:
        return f"not refused: {await request}"
    except (RuntimeError, ConnectionError) as error:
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


async def post_tools(setup: Setup) -> Report:
    env = MCPToolClient(base_url=setup.url)
    env.use_production_mode = True
    async with env:
        return {"greeting": await env.call_tool("bash", command="echo $((6 * 7))")}


async def knock(setup: Setup) -> Report:
    # What from_docker_image waits on. The provider's constructor wants Docker, and this method does not.
    LocalDockerProvider.wait_for_ready(object.__new__(LocalDockerProvider), setup.origin, timeout_s=30)
    report: Report = {
        "bare": await refusal(GenericEnvClient(base_url=setup.origin).connect()),
        "wrong": await refusal(GenericEnvClient(base_url=f"{setup.url}x").connect()),
        "bearer": "it takes no headers",
    }
    if "headers" in inspect.signature(GenericEnvClient).parameters:
        async with GenericEnvClient(base_url=setup.origin, headers={"Authorization": f"Bearer {setup.token}"}) as env:
            report["bearer"] = {"step_count": (await env.state())["step_count"]}
    return report


async def main(origin: str, token: str, incident: str, repair: str) -> None:
    setup = Setup(origin, token, json.loads(incident), json.loads(repair))
    plays = (solve, solve_with_tools, crowd, reconnect, post_tools, knock)
    print(json.dumps({play.__name__: await play(setup) for play in plays}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
