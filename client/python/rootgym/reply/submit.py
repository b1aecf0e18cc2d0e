import re
from collections.abc import Mapping

from ..javascript import stringify, trim
from .cursor import pattern

_NO_FAULT = pattern(r"""["']?no[ _-]fault\.?["']?""", re.IGNORECASE)
_QUOTED_JSON = r"'\{(?:[^']|'\\'')*'"
_SUBMIT = pattern(rf'submit\b[ \t]*({_NO_FAULT.pattern}|{_QUOTED_JSON}|["{{].*)?', re.IGNORECASE)
# Prose may begin with the word and a quotation, so only an object may follow it here.
BARE_SUBMIT = pattern(rf"submit\b[ \t]*({_NO_FAULT.pattern}|\{{.*)?", re.IGNORECASE)


def is_submit(command: str) -> bool:
    return bool(_SUBMIT.fullmatch(trim(command)))


def submission(answer: object) -> str:
    """The command that a call of the tool `submit` stands for."""
    if isinstance(answer, Mapping):
        return f"submit {stringify(dict(answer))}"
    text = trim(answer) if isinstance(answer, str) else ""
    if _NO_FAULT.fullmatch(text):
        return "submit no fault"
    return f"submit {text if text.startswith('{') else stringify(text)}" if text else "submit"
