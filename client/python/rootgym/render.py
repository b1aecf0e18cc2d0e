"""What a model reads. Nothing here looks at a reward or a verdict."""

import re
from collections.abc import Mapping
from typing import Any

from .javascript import trim
from .prompt import REPLY_FORMATS, Message, ReplyFormat

Observation = Mapping[str, Any]


def render_opening(first: Observation, reply_format: ReplyFormat) -> list[Message]:
    return [
        {"role": "system", "content": f"{first['system_prompt']}\n\n{REPLY_FORMATS[reply_format]}"},
        {"role": "user", "content": f"Ticket:\n{trim(first['ticket'])}\n\nYour shell starts in {first['cwd']}."},
    ]


def render_turn(command: str, output: Observation, result: str, reply_format: ReplyFormat) -> list[Message]:
    """A step as if the model had asked for it."""
    if reply_format == "text":
        fence = "`" * (max(map(len, re.findall("`{3,}", command)), default=2) + 1)
        asked = f"{fence}bash\n{command}\n{fence}"
        return [{"role": "assistant", "content": asked}, {"role": "user", "content": result}]
    name = f"c{output['step']:08}"
    call = {"id": name, "type": "function", "function": {"name": "bash", "arguments": {"command": command}}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": result, "tool_call_id": name},
    ]


def render_problem(problem: str, reply_format: ReplyFormat) -> str:
    return f"Nothing was run, because your reply could not be used. {problem}\n\n{REPLY_FORMATS[reply_format]}"


class Results:
    """Renders the steps of one episode, and points out a command that fails again."""

    def __init__(self) -> None:
        self._failures: dict[str, int] = {}

    def render(self, command: str, output: Observation) -> str:
        lines = [f"exit code: {output['exit_code']}", f"directory: {output['cwd']}"]
        lines.append(f"steps left: {output['steps_left']}")
        streams = [f"{name}:\n" + output[name].removesuffix("\n") for name in ("stdout", "stderr") if output[name]]
        lines += streams or ["(no output)"]
        if output["timed_out"]:
            lines.append("[The command ran out of time and was stopped.]")
        if output["truncated"]:
            lines.append("[The output was too long, and its middle was cut.]")
        if step := self._failed_before(trim(command), output):
            lines.append(f"[You repeated a command that already failed at step {step}. Try something different.]")
        return "\n".join(lines)

    def _failed_before(self, command: str, output: Observation) -> int | None:
        before = self._failures.pop(command, None)
        if output["exit_code"] == 0 and not output["timed_out"]:
            return None
        self._failures[command] = output["step"]
        return before
