"""gpt-oss writes a reply as messages, each on a channel. That of analysis is its reasoning."""

from ..javascript import WHITESPACE
from .cursor import pattern
from .markup import NAME

_TO = f"(?: ?to=({NAME}))?"
_HEADER = pattern(rf"{_TO} ?<\|channel\|>(\w{{1,20}}){_TO}[\w <|>]{{0,60}}?<\|message\|>")
_BOUNDARY = pattern(r"<\|(?:end|call|return)\|>(?:[ \n]{0,9}<\|start\|>assistant)?|<\|start\|>assistant")
_STRIPPED = pattern(r"\A(?:analysis[A-Z]|commentary to=)|assistant(?:final|commentary to=)")
_STRIPPED_HEADER = pattern(rf"(?:\A|assistant)(analysis|commentary|final)(?:( to={NAME}?) ?(?:json|code)?(?=\{{))?")


def with_harmony_tokens(content: str) -> str:
    """Puts back the special tokens of a server that dropped them, as in "analysisWe look.assistantfinalDone"."""
    if "<|channel|>" in content or not _STRIPPED.search(content):
        return content
    return _STRIPPED_HEADER.sub(r"<|end|><|channel|>\1\2<|message|>", content).removeprefix("<|end|>")


def without_analysis(content: str) -> str:
    """The other channels' messages. A call keeps as much of its header as names the tool."""
    if "<|channel|>" not in content:
        return content
    return "\n".join(filter(None, (_kept(message.lstrip(WHITESPACE)) for message in _BOUNDARY.split(content))))


def _kept(message: str) -> str:
    header = _HEADER.match(message)
    # With no header, it may be analysis whose header was in the prompt.
    if not header or header[2] not in ("final", "commentary"):
        return ""
    tool = header[1] or header[3]
    return (f"to={tool}<|message|>" if tool else "") + message[header.end() :].partition("<|channel|>")[0]
