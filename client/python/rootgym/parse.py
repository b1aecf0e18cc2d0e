"""From a model's reply to the commands that it means. Prose and reasoning are never run."""

import re
from collections.abc import Mapping, Sequence

from .javascript import byte_length, trim
from .reply.format_error import UNFINISHED, FormatError
from .reply.pieces import pieces_of
from .reply.reasoning import refuse_quoted_tags, without_reasoning
from .reply.shell import is_unfinished
from .reply.submit import BARE_SUBMIT, is_submit, submission
from .reply.tool_call import ToolCall, as_text, commands_of

__all__ = ["FormatError", "parse_reply", "runnable", "submission"]


def parse_reply(
    content: str,
    max_command_bytes: int,
    *,
    tool_calls: Sequence[Mapping[str, object]] = (),
    cut_off: bool = False,
) -> list[str]:
    """A reply's commands in order, or a FormatError. A tool call is `{name, arguments}`."""
    if cut_off:
        raise FormatError("It was cut off at the token limit. Be briefer.")
    if tool_calls:
        calls = (ToolCall(str(call.get("name")), call.get("arguments")) for call in tool_calls)
        commands = [command for call in calls for command in commands_of(call)]
    else:
        refuse_quoted_tags(content)
        commands = _read_text(without_reasoning(content))
    for command in commands:
        runnable(command, max_command_bytes)
        if not is_submit(command) and is_unfinished(command):
            raise FormatError(UNFINISHED)
    return commands


def runnable(command: object, max_bytes: int) -> str:
    """The command, or a FormatError if no server would take it."""
    text = as_text(command)
    if not trim(text):
        raise FormatError("Its command was empty.")
    if byte_length(text) > max_bytes:
        raise FormatError(f"Its command was over {max_bytes} bytes long.")
    return text


def _read_text(answer: str) -> list[str]:
    if not answer:
        raise FormatError("It was empty, or held only reasoning.")
    if bare := BARE_SUBMIT.fullmatch(trim(re.sub(r"\A[`*]{1,3}|[`*.]{1,3}\Z", "", answer))):
        return [submission(bare[1])]
    found: dict[str, list[str]] = {"calls": [], "labelled": [], "unlabelled": []}
    for kind, commands in pieces_of(answer):
        found[kind] += commands
    written = found["calls"]
    # An unlabelled block beside a labelled one or a call is a quotation.
    blocks = found["labelled" if written or found["labelled"] else "unlabelled"]
    if len(blocks) > 1:
        raise FormatError(f"It held {len(blocks)} code blocks, and a step takes one.")
    if blocks and written and blocks[0] not in written:
        raise FormatError("It held a code block and a tool call that differ. Give one of them.")
    if not written and not blocks:
        raise FormatError("It held no command.")
    return written or blocks
