"""Calls whose arguments are JSON."""

from .cursor import SPACE, Cursor, token
from .format_error import MALFORMED, FormatError
from .json_value import read_json
from .markup import BAR, NAME
from .tool_call import ToolCall


def _member(keys: str) -> str:
    return f'"(?:{keys})"{SPACE}:{SPACE}'


_OUR_TOOL = rf'{_member("name")}"(?:functions\.)?(?:bash|submit)"'
_OBJECT = rf"(?:\[{SPACE})?\{{{SPACE}"

#: How a call begins that no tag announces. Other JSON is a quotation.
JSON_CALL = (
    f"{_OBJECT}(?:{_OUR_TOOL}"
    f'|{_member("name")}"{NAME}"{SPACE},{SPACE}{_member("arguments")}'
    rf"|{_member('arguments|parameters')}\{{{SPACE}{_member('command|answer')}"
    f"|{_member('type|id|function|tool_calls')}(?![ \t\r\n]).{{0,160}}?{_OUR_TOOL})"
)

# Heads that name the tool: Llama's, Kimi's, DeepSeek's and Harmony's.
_HEADS = (
    f"<function=({NAME})>?"
    rf"|<\|tool_call_begin\|>{SPACE}({NAME}){SPACE}<\|tool_call_argument_begin\|>"
    f"|<{BAR}tool▁call▁begin{BAR}>({NAME})<{BAR}tool▁sep{BAR}>"
    rf"|to=({NAME})(?:[ <][\w <|>]{{0,60}})?<\|message\|>"
)
_HEAD = token(rf"(?:{_HEADS})(?={SPACE}\{{)")
# Mistral's is the bare name, so it needs its [TOOL_CALLS].
_WRAPPED_HEAD = token(rf"(?:{_HEADS}|({NAME})(?:\[CALL_ID\]\w{{1,40}})?(?:\[ARGS\])?)(?={SPACE}\{{)")
_FENCED_HEAD = token(f"<{BAR}tool▁call▁begin{BAR}>function<{BAR}tool▁sep{BAR}>({NAME}){SPACE}```(?:json)?")
_FENCE = token("```")
_START = token(f"(?={JSON_CALL})")
_WRAPPED_START = token(f"(?={_OBJECT})")


def read_json_calls(cursor: Cursor, wrapped: bool) -> list[ToolCall]:
    fenced = cursor.take(_FENCED_HEAD)
    head = fenced or cursor.take(_WRAPPED_HEAD if wrapped else _HEAD)
    if not head and not cursor.peek(_WRAPPED_START if wrapped else _START):
        return []
    value = read_json(cursor)
    if value is None:
        raise FormatError(MALFORMED)
    if fenced:
        cursor.need(_FENCE)
    if head:
        return [ToolCall("".join(head.groups("")), value)]
    if isinstance(value, dict) and value.get("tool_calls") is not None:
        value = value["tool_calls"]
    return [_call_in(each) for each in (value if isinstance(value, list) and value else [value])]


def _call_in(value: object) -> ToolCall:
    call = value["function"] if isinstance(value, dict) and isinstance(value.get("function"), dict) else value
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise FormatError(MALFORMED)
    name = call.pop("name")
    given = (call[key] for key in ("arguments", "parameters", "args") if call.get(key) is not None)
    # With no key for the arguments, they stand beside the name.
    return ToolCall(name, next(given, call))
