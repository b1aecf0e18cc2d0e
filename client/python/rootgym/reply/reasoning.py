import re

from ..javascript import trim
from .cursor import pattern
from .format_error import FormatError
from .harmony import with_harmony_tokens, without_analysis
from .markup import BAR
from .pieces import pieces_of

_OPENS = pattern(r"<(?:seed:)?think(?:ing)?>|\[THINK\]|◁think▷|<\|channel>thought", re.IGNORECASE)
_CLOSES = pattern(r"</(?:seed:)?think(?:ing)?>|\[/THINK\]|◁/think▷|<channel\|>", re.IGNORECASE)
_END_OF_TURN = pattern(rf"(?:<\|(?:im_end|eot_id|eom_id|endoftext)\|>|<{BAR}end▁of▁sentence{BAR}>|</s>)\Z")
_STARTS = pattern(rf"{_OPENS.pattern}|(?:<\|start\|>assistant)?<\|channel\|>analysis", re.IGNORECASE)
_ENDS = pattern(rf"{_CLOSES.pattern}|<\|end\|>", re.IGNORECASE)
_ANY_TAG = pattern(rf"{_OPENS.pattern}|{_CLOSES.pattern}|<\|channel\|>", re.IGNORECASE)


def without_reasoning(content: str) -> str:
    """Keeps what follows the last closing tag, up to any block that was never closed."""
    answer = _CLOSES.split(without_analysis(with_harmony_tokens(trim(content))))[-1]
    return trim(_END_OF_TURN.sub("", trim(_OPENS.split(answer)[0])))


def refuse_quoted_tags(content: str) -> None:
    """Cutting at a tag that a command only quotes would lay bare whatever else it quotes."""
    text = with_harmony_tokens(trim(content))
    end = _ENDS.search(text)
    # With no opening tag, the answer may begin at the start or after the first closing one.
    if (not _STARTS.match(text) and _quotes_tag(text)) or (end and _quotes_tag(text[end.end() :])):
        raise FormatError("Its command held a tag that marks reasoning. Write such a tag in two pieces.")


def _quotes_tag(text: str) -> bool:
    if not _ANY_TAG.search(text):
        return False
    try:
        return any(_ANY_TAG.search(command) for piece in pieces_of(text) for command in piece.commands)
    except FormatError:
        # Reasoning need not be well formed.
        return False
