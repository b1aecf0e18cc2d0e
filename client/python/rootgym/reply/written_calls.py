"""A server with no parser for a model's tool calls passes them on as text."""

from .cursor import Cursor, pattern, token
from .format_error import MALFORMED, FormatError
from .json_call import JSON_CALL, read_json_calls
from .literal_call import PYTHON_CALL, read_literal_calls
from .markup import BAR, CLOSER, NAME, OPENER, PREFIX
from .tool_call import ToolCall, commands_of
from .xml_call import read_xml_call

#: Where a call begins with a tag or a special token.
TAGGED_CALL = (
    f"{OPENER}"
    f"|<{PREFIX}(?:function|invoke)(?:=| name=)"
    rf"|<\|tool_call_begin\|>|<{BAR}tool▁call▁begin{BAR}>"
    rf"|to={NAME}(?:[ <][\w <|>]{{0,60}})?<\|message\|>"
)
BARE_CALL = f"{JSON_CALL}|{PYTHON_CALL}"

_OPENS = token(OPENER)
_CLOSES = token(CLOSER)
_FENCE = token("```")
_SEPARATOR = pattern(r"[ \t]*[;,]")
_CLEAN_END = pattern(r"(?<=>)|[ \t\r]*(?:\n|\Z|```)")
_MORE_JSON = token("[{}]")


def read_written_calls(cursor: Cursor) -> list[str]:
    """The commands of the calls that follow one another at the cursor. There are none if the tags wrap a code block."""
    calls: list[ToolCall] = []
    while True:
        wrapped = False
        while cursor.take(_OPENS):
            wrapped = True
        read = read_literal_calls(cursor, wrapped) or read_json_calls(cursor, wrapped) or read_xml_call(cursor, wrapped)
        if not read:
            if wrapped and cursor.peek(_FENCE):
                break
            # Whatever clings to a call may be the rest of a value that ended early.
            if wrapped or not calls or not cursor.peek(_CLEAN_END) or cursor.peek(_MORE_JSON):
                raise FormatError(MALFORMED)
            break
        calls += read
        cursor.take(_SEPARATOR)
        while cursor.take(_CLOSES):
            pass
    return [command for call in calls for command in commands_of(call)]
