import re

from .format_error import MALFORMED, FormatError

SPACE = r"[ \t\r\n]*"


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(source, re.ASCII | re.DOTALL | flags)


def token(source: str) -> re.Pattern[str]:
    """A pattern that may follow white space."""
    return pattern(f"{SPACE}(?:{source})")


class Cursor:
    """A place in a text. It only moves forward, which keeps reading linear."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def peek(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        return wanted.match(self.text, self.at)

    def take(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        if match := wanted.match(self.text, self.at):
            self.at = match.end()
        return match

    def find(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        """Takes the next match, however far ahead."""
        if match := wanted.search(self.text, self.at):
            self.at = match.end()
        return match

    def need(self, wanted: re.Pattern[str]) -> re.Match[str]:
        if match := self.take(wanted):
            return match
        raise FormatError(MALFORMED)

    def until(self, wanted: re.Pattern[str]) -> str:
        """The text up to a pattern, which is passed too."""
        start = self.at
        if match := self.find(wanted):
            return self.text[start : match.start()]
        raise FormatError(MALFORMED)
