// The tags and special tokens that model families put around their calls, as sources of patterns.

const DSML = "[｜|‖]{1,2}DSML[｜|‖]{1,2} ?";

/** What may precede a tag's name, as in <minimax:tool_call>. */
export const PREFIX = `(?:${DSML}|\\w{1,20}:)?`;

export const NAME = "[\\w.:-]{1,80}";

const WRAPPER = `(?:${PREFIX}(?:tool_calls?|function_calls?)|${DSML}calls|TOOLCALL|tools)>`;

export const OPENER = [
  `<${WRAPPER}`,
  "<\\|(?:tool_call|tool_call_start|tool_calls_section_begin|python_tag|python_start)\\|>",
  "<\\|tool_call>",
  "<｜tool▁calls▁begin｜>",
  "\\[TOOL_CALLS\\]",
  "functools(?=\\[\\{)",
].join("|");

export const CLOSER = [
  `</${WRAPPER}`,
  "</function>",
  "<\\|(?:tool_call_end|tool_calls_section_end|python_end|call|eom_id|eot_id)\\|>",
  "<tool_call\\|>",
  "<｜tool▁calls?▁end｜>",
].join("|");
