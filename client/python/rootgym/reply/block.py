from ..javascript import trim
from .cursor import Cursor, pattern
from .format_error import UNFINISHED, FormatError
from .shell import Shell
from .submit import is_submit

SHELL_LABELS = ("bash", "sh", "shell")
NEVER_CLOSED = "Its code block was never closed."

_LINE = pattern(r"([^\n]*)\n?")
_FENCE = pattern(r"(`{3,})([\w-]*)")


def read_block(cursor: Cursor, fence: str, label: str, indent: str) -> str:
    """The code of the block whose opening line the cursor has just passed. A fence that it quotes does not end it."""
    is_shell = label in SHELL_LABELS
    shell = Shell()
    code: list[str] = []
    follows = is_shell or not label
    while cursor.at < len(cursor.text):
        written = cursor.need(_LINE)[1].removesuffix("\r")
        inner = _FENCE.fullmatch(trim(written))
        # An unlabelled block may be a quotation, whose apostrophes open nothing.
        if inner and len(inner[1]) >= len(fence) and not (shell.in_text if is_shell else shell.in_document):
            if not inner[2]:
                return "\n".join(code)
            if follows:
                break
        # A block indented under a list item would otherwise break its here-documents.
        line = written.removeprefix(indent)
        if not code and is_submit(line):
            follows = False
        if follows:
            shell.read(line)
        code.append(line)
    raise FormatError(UNFINISHED if shell.in_text else NEVER_CLOSED)
