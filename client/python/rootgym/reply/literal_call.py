"""Calls as code: Python's bash(command="ls") or its printed dict, and Gemma's call:bash{command:<|"|>ls<|"|>}."""

import re

from .cursor import SPACE, Cursor, pattern, token
from .format_error import MALFORMED, FormatError
from .json_value import read_json
from .markup import NAME
from .tool_call import ToolCall


def _dict_head(name: str) -> str:
    """Some chat templates show a model its earlier calls so, and it copies them."""
    return SPACE.join([r"\{", "'name':", f"'{name}',", "'arguments':", r"\{"])


#: How a call begins that no tag announces.
PYTHON_CALL = (
    rf"""(?:\[{SPACE})?(?:functions\.)?(?:bash|submit)\({SPACE}(?:\w{{1,80}} ?=|r?["')])|{_dict_head(NAME)}"""
)

_START = token(f"(?={PYTHON_CALL})")
_WRAPPED_START = token(rf"(?=(?:\[{SPACE})?{NAME}\()")
_LIST = token(r"\[")
_LIST_END = token(r"\]")
_COMMA = token(",")
_PYTHON = (token(rf"({NAME})\("), token(r"(\w{1,80}) ?="), token(r"\)"))
_DICT = (token(_dict_head(f"({NAME})")), token(r"'(\w{1,80})':"), token(rf"\}}{SPACE}\}}"))
_GEMMA = (token(rf"call:({NAME})\{{"), token(r"(\w{1,80}):"), token(r"\}"))
_GEMMA_QUOTE = token(r'<\|"\|>')
_GEMMA_UNQUOTE = pattern(r'<\|"\|>')
_QUOTE = token("(r?)(\"\"\"|'''|\"|')")
_IN_STRING = pattern(r"""\\.|["']""")
_SCALAR = token(r"[Tt]rue|[Ff]alse|None|null|-?[\d.]{1,30}")
_ESCAPE = pattern(r"\\(.)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", "'": "'", '"': '"'}


def read_literal_calls(cursor: Cursor, wrapped: bool) -> list[ToolCall]:
    if wrapped and cursor.peek(_GEMMA[0]):
        return [_read_call(cursor, *_GEMMA)]
    if cursor.peek(_DICT[0]):
        return [_read_call(cursor, *_DICT)]
    if not cursor.peek(_WRAPPED_START if wrapped else _START):
        return []
    if not cursor.take(_LIST):
        return [_read_call(cursor, *_PYTHON)]
    calls = []
    while not cursor.take(_LIST_END):
        calls.append(_read_call(cursor, *_PYTHON))
        if not cursor.peek(_LIST_END):
            cursor.need(_COMMA)
    return calls


def _read_call(cursor: Cursor, head: re.Pattern[str], key: re.Pattern[str], end: re.Pattern[str]) -> ToolCall:
    name = cursor.need(head)[1]
    values: dict[str, object] = {}
    while not cursor.take(end):
        # Each tool has one parameter, so a value needs no key.
        keyed = cursor.take(key)
        parameter = keyed[1] if keyed else "answer" if name.endswith("submit") else "command"
        if parameter in values:
            raise FormatError(MALFORMED)
        values[parameter] = _read_value(cursor)
        if not cursor.peek(end):
            cursor.need(_COMMA)
    return ToolCall(name, values)


def _read_value(cursor: Cursor) -> object:
    if cursor.take(_GEMMA_QUOTE):
        return cursor.until(_GEMMA_UNQUOTE)
    if opening := cursor.take(_QUOTE):
        return _read_string(cursor, opening[2], raw=opening[1] == "r")
    # No parameter takes one, so its value does not matter.
    if cursor.take(_SCALAR):
        return None
    if (value := read_json(cursor)) is None:
        raise FormatError(MALFORMED)
    return value


def _read_string(cursor: Cursor, quote: str, *, raw: bool) -> str:
    start = cursor.at
    while found := cursor.find(_IN_STRING):
        if cursor.text.startswith(quote, found.start()):
            cursor.at = found.start() + len(quote)
            text = cursor.text[start : found.start()]
            return text if raw else _ESCAPE.sub(_unescaped, text)
    raise FormatError(MALFORMED)


def _unescaped(written: re.Match[str]) -> str:
    # Python reads a control character where sed or grep was meant to read \1 or \b.
    if written[1] in "01234567abfvxuUN":
        raise FormatError(f"Its tool call held {written[0]}, which has two meanings. Double the backslash.")
    return _ESCAPES.get(written[1], written[0])
