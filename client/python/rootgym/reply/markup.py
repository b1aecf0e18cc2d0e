"""The tags and special tokens that model families put around their calls, as sources of patterns."""

#: DeepSeek's tokens have a full-width bar.
BAR = "\uff5c"

_DSML = f"[{BAR}|‖]{{1,2}}DSML[{BAR}|‖]{{1,2}} ?"

#: What may precede a tag's name, as in <minimax:tool_call>.
PREFIX = rf"(?:{_DSML}|\w{{1,20}}:)?"

NAME = r"[\w.:-]{1,80}"

_WRAPPER = f"(?:{PREFIX}(?:tool_calls?|function_calls?)|{_DSML}calls|TOOLCALL|tools)>"

OPENER = (
    f"<{_WRAPPER}"
    r"|<\|(?:tool_call|tool_call_start|tool_calls_section_begin|python_tag|python_start)\|>"
    r"|<\|tool_call>"
    f"|<{BAR}tool▁calls▁begin{BAR}>"
    r"|\[TOOL_CALLS\]"
    r"|functools(?=\[\{)"
)

CLOSER = (
    f"</{_WRAPPER}"
    "|</function>"
    r"|<\|(?:tool_call_end|tool_calls_section_end|python_end|call|eom_id|eot_id)\|>"
    r"|<tool_call\|>"
    f"|<{BAR}tool▁calls?▁end{BAR}>"
)
