"""JavaScript's reading of text where Python's differs, so that both parsers take a reply the same way."""

import json
import re
from typing import NoReturn

WHITESPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def byte_length(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))


def parse_json(text: str) -> object:
    """None for what is not JSON."""
    try:
        return json.loads(text, parse_int=float, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return None


def quote(text: str, most_units: int) -> str:
    """The start of a text as a JSON string."""
    start = text.encode("utf-16-le", "surrogatepass")[: 2 * most_units].decode("utf-16-le", "surrogatepass")
    return stringify(start)


def stringify(value: object) -> str:
    """Compact JSON. Lone surrogates are escaped, since tokenizers refuse them."""
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    except (ValueError, RecursionError):
        return "{}"
    return re.sub("[\ud800-\udfff]", lambda lone: f"\\u{ord(lone[0]):x}", text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
