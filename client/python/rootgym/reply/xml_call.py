"""Calls whose values stand unescaped between tags."""

import re

from ..javascript import parse_json
from .cursor import SPACE, Cursor, pattern, token
from .format_error import END_IN_DOUBT, MALFORMED, FormatError
from .markup import NAME, PREFIX
from .tool_call import ToolCall


def _named(tag: str) -> str:
    return f"""<{PREFIX}(?:{tag})(?:=| name=)["']?({NAME})["']?(?: string="(?:true|false)")?>"""


# Qwen3-Coder's <function=bash>, and <invoke name="bash">.
_ELEMENTS = (
    token(_named("function|invoke")),
    token(_named("parameter")),
    pattern(f"</{PREFIX}parameter>"),
    token(f"</{PREFIX}(?:function|invoke)>"),
)
# GLM's name and pairs, which only a <tool_call> sets apart from prose.
_PAIRS = (
    token(f"({NAME})(?={SPACE}(?:<arg_key>|</tool_call>))"),
    token(f"<arg_key>({NAME})</arg_key>{SPACE}<arg_value>"),
    pattern("</arg_value>"),
    token("</tool_call>"),
)
_ANOTHER_VALUE = pattern(f"{_named('parameter')}|<arg_value>")


def read_xml_call(cursor: Cursor, wrapped: bool) -> list[ToolCall]:
    head, key, value_end, end = _PAIRS if wrapped and cursor.peek(_PAIRS[0]) else _ELEMENTS
    name = cursor.take(head)
    if not name:
        return []
    values: dict[str, object] = {}
    while not cursor.take(end):
        parameter = cursor.take(key)
        if not parameter:
            raise FormatError(END_IN_DOUBT if values and cursor.find(value_end) else MALFORMED)
        value = re.sub(r"\A\r?\n|\r?\n\Z", "", cursor.until(value_end))
        if parameter[1] in values or _ANOTHER_VALUE.search(value):
            raise FormatError(END_IN_DOUBT)
        # The tools' own parameters are text. Any others may be the parts of a diagnosis.
        parsed = None if parameter[1] in ("command", "answer") else parse_json(value)
        values[parameter[1]] = value if parsed is None else parsed
    return [ToolCall(name[1], values)]
