"""What a model is told. tests/vectors.json holds this, the parser and the rendering to the TypeScript originals."""

from typing import Any, Literal, NotRequired, TypedDict

PROMPT_VERSION = 4

ReplyFormat = Literal["tools", "text"]


class Message(TypedDict):
    role: str
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


REPLY_FORMATS: dict[ReplyFormat, str] = {
    "tools": "Act in every reply, by calling a tool: `bash` to run a command, or `submit` when you are done.",
    "text": (
        "Act in every reply, by ending it with exactly one bash code block that holds your next command:\n\n"
        "```bash\nuptime\n```\n\n"
        "When you are done, the block holds only the word submit."
    ),
}

TOOLS: list[dict[str, Any]] = [
    {
        "name": "bash",
        "description": "Run a command line as root in the machine's persistent shell.",
        "parameters": {
            "type": "object",
            "properties": {"command": {"type": "string", "description": "The bash command line"}},
            "required": ["command"],
        },
    },
    {
        "name": "submit",
        "description": "Hand in your work. This ends the episode, unless the rules say otherwise.",
        "parameters": {
            "type": "object",
            "properties": {
                "answer": {
                    "type": "string",
                    "description": 'Only if the rules ask for one, or "no fault" if nothing was wrong',
                }
            },
        },
    },
]
