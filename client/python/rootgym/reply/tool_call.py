import re
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from ..javascript import parse_json, quote, trim
from .cursor import Cursor, pattern, token
from .format_error import FormatError
from .json_value import read_json
from .markup import CLOSER
from .submit import submission

# Servers leave Harmony's namespace and header, or Kimi's counter, on a name.
_TOOL = pattern(
    r"(?:functions[./])?(bash|submit)(?::\d+)?(?: ?<\|(?:channel|constrain)\|>[\w <|>]{0,60})?", re.IGNORECASE
)
_LEFT_OVER = token(CLOSER)
_END = token(r"\Z")
_MOST_WRAPPINGS = 3
_BAD_SUBMIT = "The arguments of submit must be one JSON object."


class ToolCall(NamedTuple):
    name: str
    arguments: object


def commands_of(call: ToolCall) -> list[str]:
    """A call's command, or several if a server ran the arguments of several calls together."""
    named = _TOOL.fullmatch(trim(call.name))
    if not named:
        raise FormatError(f"There is no tool named {quote(call.name, 80)}.")
    tool = named[1].lower()
    objects = _objects_in(call.arguments, tool, _MOST_WRAPPINGS) or [{}]
    # Streaming servers send the same arguments twice.
    distinct = [command for command, _ in groupby(map(_bash_command if tool == "bash" else _submit_command, objects))]
    if tool == "submit" and len(distinct) > 1:
        raise FormatError(_BAD_SUBMIT)
    return distinct


def as_text(command: object) -> str:
    if not isinstance(command, str):
        raise FormatError('The arguments of bash must be a JSON object with a string "command".')
    return command


def _bash_command(values: object) -> str:
    return as_text(values.get("command") if isinstance(values, Mapping) else None)


def _submit_command(values: object) -> str:
    if not isinstance(values, Mapping):
        raise FormatError(_BAD_SUBMIT)
    # A model may also give a diagnosis as the arguments themselves.
    return submission(values if "causes" in values else values.get("answer"))


def _objects_in(given: object, tool: str, wrappings: int) -> list[object]:
    """The arguments out of their wrappings, without empty ones. What cannot be read is left as it is."""
    if given is None:
        return []
    if wrappings == 0:
        return [given]
    if isinstance(given, str) and (values := _values_in(given)) is not None:
        return [each for value in values for each in _objects_in(value, tool, wrappings - 1)]
    if not isinstance(given, Mapping):
        return [given]
    keys = [key for key in given if key != "name" or given[key] != tool]
    if len(keys) == 1 and keys[0] in ("arguments", "parameters", "input"):
        return _objects_in(given[keys[0]], tool, wrappings - 1)
    return [given] if keys else []


def _values_in(text: str) -> list[object] | None:
    if trim(text) == "null":
        return []
    if (whole := parse_json(text)) is not None:
        return [whole]
    cursor = Cursor(text)
    values: list[object] = []
    while not cursor.peek(_END):
        if cursor.take(_LEFT_OVER):
            continue
        if (value := read_json(cursor)) is None:
            return None
        values.append(value)
    return values
