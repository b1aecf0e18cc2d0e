import re
from collections import deque

from .cursor import Cursor, pattern

_SYNTAX = pattern(r"""\\.?|\$?\(\(|\$[({'$]|<<<?|["'()}]|(?<![^ \t;&|(])#""")
_IN_QUOTES = {"'": pattern("'"), "$'": pattern(r"\\.|'"), '"': pattern(r'\\.|\$\(\(|\$[({$]|"')}
# A bracket after the word makes it a shift, as in a[1<<2].
_DELIMITER = pattern(
    r"""(-?)[ \t]*((?:'[^']{0,99}'|"[^"]{0,99}"|\\[^\n]|[^ \t;&|<>()'"`\\\]]){1,99})(?![^ \t;&|<>()`])"""
)
_CLOSERS = {"'": "'", "$'": "'", '"': '"', "(": ")", "((": ")", "${": "}"}


class Shell:
    """Follows a command line by line, far enough to tell code from the text that it quotes."""

    def __init__(self) -> None:
        # What is open, innermost last. Each parenthesis of arithmetic is a "((".
        self._open = [""]
        self._documents: deque[tuple[str, bool]] = deque()
        self._in_body = False

    @property
    def in_document(self) -> bool:
        return bool(self._documents)

    @property
    def in_text(self) -> bool:
        return self.in_document or self._open[-1] in _IN_QUOTES

    def read(self, line: str) -> None:
        if self._in_body:
            end, tabbed = self._documents[0]
            if (line.lstrip("\t") if tabbed else line) == end:
                self._documents.popleft()
            self._in_body = self.in_document
            return
        cursor = Cursor(line)
        while match := cursor.find(_IN_QUOTES.get(self._open[-1], _SYNTAX)):
            found = match[0]
            if found == "\\":
                return
            in_code = self._open[-1] in ("", "(")
            if found == "#" and in_code:
                break
            if found == "<<" and in_code:
                self._expect_document(cursor)
            else:
                self._nest(found)
        self._in_body = self.in_document and self._open[-1] not in _IN_QUOTES

    def _expect_document(self, cursor: Cursor) -> None:
        if word := cursor.take(_DELIMITER):
            self._documents.append((re.sub(r"""['"\\]""", "", word[2]), word[1] == "-"))

    def _nest(self, found: str) -> None:
        inner = self._open[-1]
        if found == _CLOSERS.get(inner):
            self._open.pop()
        elif found in ("((", "$(("):
            self._open += ["((", "(("]
        elif found == "$(":
            self._open.append("(")
        elif found == "(" and inner != "${":
            self._open.append(inner if inner == "((" else found)
        elif found == "${" or found in _IN_QUOTES:
            self._open.append(found)


def is_unfinished(command: str) -> bool:
    """Bash would run the start of such a command, or write half of a file."""
    shell = Shell()
    for line in command.split("\n"):
        shell.read(line)
    return shell.in_text
