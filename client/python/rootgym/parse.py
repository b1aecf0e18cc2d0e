"""From a model's reply to the commands that it means. Prose and reasoning are never run."""

import re
from collections.abc import Iterator, Mapping, Sequence

from .javascript import WHITESPACE, byte_length, parse_json, quote, stringify, trim

_ANY_CASE = re.ASCII | re.IGNORECASE
_NO_FAULT = re.compile(r"""["']?no[ _-]fault\.?["']?""", _ANY_CASE)
_SUBMIT = re.compile(rf"submit\b[ \t]*({_NO_FAULT.pattern}|\{{.*)?", _ANY_CASE | re.DOTALL)
# Models also open a fence at the end of a sentence.
_OPENING_FENCE = re.compile(r"([^`]*)(`{3,}) ?([\w-]*)", re.ASCII)


class FormatError(Exception):
    """Something the model did wrong, in words for the model."""


def parse_reply(
    content: str,
    max_command_bytes: int,
    *,
    tool_calls: Sequence[Mapping[str, object]] = (),
    cut_off: bool = False,
) -> list[str]:
    """A reply's commands in order, or a FormatError. A tool call is `{name, arguments}`."""
    if cut_off:
        raise FormatError("It was cut off at the token limit. Be briefer.")
    commands = [_read_call(str(call.get("name")), call.get("arguments")) for call in tool_calls]
    return [runnable(command, max_command_bytes) for command in commands or _read_text(_without_reasoning(content))]


def runnable(command: object, max_bytes: int) -> str:
    """The command, or a FormatError if no server would take it."""
    text = _as_text(command)
    if not trim(text):
        raise FormatError("Its command was empty.")
    if byte_length(text) > max_bytes:
        raise FormatError(f"Its command was over {max_bytes} bytes long.")
    return text


def submission(answer: object) -> str:
    """The command that a call of the tool `submit` stands for."""
    if isinstance(answer, Mapping):
        return f"submit {stringify(dict(answer))}"
    text = trim(answer) if isinstance(answer, str) else ""
    if _NO_FAULT.fullmatch(text):
        return "submit no fault"
    return f"submit {text if text.startswith('{') else stringify(text)}" if text else "submit"


def _as_text(command: object) -> str:
    if not isinstance(command, str):
        raise FormatError('The arguments of bash must be a JSON object with a string "command".')
    return command


def _without_reasoning(content: str) -> str:
    answer = re.split(r"</think(?:ing)?>", content, flags=_ANY_CASE)[-1]
    return trim(re.split(r"<think(?:ing)?>", answer, flags=_ANY_CASE)[0])


def _read_call(name: str, arguments: object) -> str:
    given = parse_json(arguments) if isinstance(arguments, str) else arguments
    values = given if isinstance(given, Mapping) else {}
    if name == "submit":
        # A model may also give a diagnosis as the arguments themselves.
        return submission(values if "causes" in values else values.get("answer"))
    if name != "bash":
        raise FormatError(f"There is no tool named {quote(name, 80)}.")
    return _as_text(values.get("command"))


def _read_text(answer: str) -> list[str]:
    if not answer:
        raise FormatError("It was empty, or held only reasoning.")
    if bare := _SUBMIT.fullmatch(trim(re.sub(r"\A[`*]{1,3}|[`*.]{1,3}\Z", "", answer))):
        return [submission(bare[1])]
    blocks = list(_code_blocks(answer))
    # An unlabelled block beside a labelled one is a quotation.
    commands = [code for label, code in blocks if label in ("bash", "sh", "shell")]
    commands = commands or [code for label, code in blocks if not label]
    if len(commands) > 1:
        raise FormatError(f"It held {len(commands)} code blocks, and a step takes one.")
    return commands or _read_written_calls(answer)


def _code_blocks(answer: str) -> Iterator[tuple[str, str]]:
    lines = iter(re.split(r"\r?\n", answer))
    for first in lines:
        opening = _OPENING_FENCE.fullmatch(first.rstrip(WHITESPACE))
        if not opening:
            continue
        before, fence, label = opening.groups()
        # A block indented under a list item would otherwise break its here-documents.
        indent = "" if trim(before) else before
        code = []
        for line in lines:
            if fence in line and not trim(line).strip("`"):
                break
            code.append(line.removeprefix(indent))
        else:
            raise FormatError("Its code block was never closed.")
        yield label.lower(), "\n".join(code)


def _read_written_calls(answer: str) -> list[str]:
    """Tool calls that came as text: in tags, or as bare JSON."""
    tagged = [rest.partition("</tool_call>")[0] for rest in answer.split("<tool_call>")[1:]]
    commands = []
    for text in tagged or [answer]:
        call = parse_json(text)
        if not isinstance(call, dict) or not isinstance(call.get("name"), str):
            raise FormatError("It held no command.")
        arguments = call.get("arguments")
        commands.append(_read_call(call["name"], call.get("parameters") if arguments is None else arguments))
    return commands
