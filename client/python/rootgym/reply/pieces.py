from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..javascript import trim
from .block import NEVER_CLOSED, SHELL_LABELS, read_block
from .cursor import Cursor, pattern, token
from .format_error import END_IN_DOUBT, FormatError
from .markup import PREFIX
from .written_calls import BARE_CALL, TAGGED_CALL, read_written_calls

_NEXT = pattern(rf"(`+)|({TAGGED_CALL})|(?<![^\n])[ \t]*(?:{BARE_CALL})")
# Models also open a fence at the end of a sentence.
_LABEL = pattern(r" ?([\w-]*)[ \t\r]*(?:\n|\Z)")
_INLINE_CODE = pattern(r"[^`\n]+`+")
_CALL_LABELS = ("", "json", "xml", "tool_call", "tool_code")
_CALL = token(f"{TAGGED_CALL}|{BARE_CALL}")
_FENCE = token("```+")
_END = token(r"\Z")
_VALUE_END = pattern(rf'</{PREFIX}(?:parameter|function|invoke|arg_value)>|<\|"\|>')


class Piece(NamedTuple):
    """A stretch of a reply that may be meant to run."""

    kind: Literal["calls", "labelled", "unlabelled"]
    commands: list[str]


def pieces_of(text: str) -> Iterator[Piece]:
    """Reads from left to right, so that what one piece quotes is never taken for another."""
    cursor = Cursor(text)
    after_calls: int | None = None

    def refuse_stray_end(end: int) -> None:
        if after_calls is not None and _VALUE_END.search(text, after_calls, end):
            raise FormatError(END_IN_DOUBT)

    while found := cursor.find(_NEXT):
        ticks, tag = found.groups()
        piece = _read_fenced(cursor, ticks) if ticks else _read_unfenced(cursor, found.start(), tagged=bool(tag))
        if piece and piece.kind == "calls":
            refuse_stray_end(found.start())
            after_calls = cursor.at
        if piece:
            yield piece
    refuse_stray_end(len(text))


def _read_unfenced(cursor: Cursor, start: int, *, tagged: bool) -> Piece:
    cursor.at = start
    commands = read_written_calls(cursor)
    if not tagged and not cursor.peek(_END):
        raise FormatError("It went on after its tool call. End with the call.")
    return Piece("calls", commands)


def _read_fenced(cursor: Cursor, ticks: str) -> Piece | None:
    start = cursor.at - len(ticks)
    opening = None if len(ticks) < 3 else cursor.take(_LABEL)
    if not opening:
        cursor.take(_INLINE_CODE)
        return None
    label = opening[1].lower()
    if label in _CALL_LABELS and cursor.peek(_CALL):
        commands = read_written_calls(cursor)
        if not cursor.take(_FENCE):
            raise FormatError(NEVER_CLOSED)
        return Piece("calls", commands)
    before = cursor.text[cursor.text.rfind("\n", 0, start) + 1 : start]
    code = read_block(cursor, ticks, label, "" if trim(before) else before)
    if label and label not in SHELL_LABELS:
        return None
    return Piece("labelled" if label else "unlabelled", [code])
