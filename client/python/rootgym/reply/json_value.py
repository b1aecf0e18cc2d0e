from ..javascript import parse_json
from .cursor import Cursor, pattern, token

# Python's parser gives up on deep values, and both must agree.
_MOST_DEPTH = 200

_START = token(r'(?=[{\["])')
_SYNTAX = pattern(r'\\[^\n]|["{}\[\]\n\r\t]')
_ESCAPED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def read_json(cursor: Cursor) -> object:
    """The object, list or string at the cursor, if it is whole. Models leave line breaks in strings unescaped."""
    if not cursor.take(_START):
        return None
    parts: list[str] = []
    start, depth, in_string = cursor.at, 0, False
    while depth <= _MOST_DEPTH and (match := cursor.find(_SYNTAX)):
        found = match[0]
        if found == '"':
            in_string = not in_string
        elif not in_string:
            depth += (found in "{[") - (found in "}]")
        elif found in _ESCAPED:
            parts += [cursor.text[start : cursor.at - 1], _ESCAPED[found]]
            start = cursor.at
        if not in_string and depth == 0:
            return parse_json("".join(parts) + cursor.text[start : cursor.at])
    return None
