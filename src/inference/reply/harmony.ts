// gpt-oss writes a reply as messages, each on a channel. That of analysis is its reasoning.
import { NAME } from "./markup.ts";

const TO = `(?: ?to=(${NAME}))?`;
const HEADER = new RegExp(`^${TO} ?<\\|channel\\|>(\\w{1,20})${TO}[\\w <|>]{0,60}?<\\|message\\|>`);
const BOUNDARY = /<\|(?:end|call|return)\|>(?:[ \n]{0,9}<\|start\|>assistant)?|<\|start\|>assistant/;
const STRIPPED = /^(?:analysis[A-Z]|commentary to=)|assistant(?:final|commentary to=)/;
const STRIPPED_HEADER = new RegExp(
  `(?:^|assistant)(analysis|commentary|final)(?:( to=${NAME}?) ?(?:json|code)?(?=\\{))?`,
  "g",
);

/** Puts back the special tokens of a server that dropped them, as in "analysisWe look.assistantfinalDone." */
export function withHarmonyTokens(content: string): string {
  if (content.includes("<|channel|>") || !STRIPPED.test(content)) return content;
  return content.replace(STRIPPED_HEADER, "<|end|><|channel|>$1$2<|message|>").replace(/^<\|end\|>/, "");
}

/** The other channels' messages. A call keeps as much of its header as names the tool. */
export function withoutAnalysis(content: string): string {
  if (!content.includes("<|channel|>")) return content;
  const kept = content.split(BOUNDARY).map((message) => {
    const [header, before, channel, after] = HEADER.exec(message.trimStart()) ?? [];
    // With no header, it may be analysis whose header was in the prompt.
    if (header === undefined || (channel !== "final" && channel !== "commentary")) return "";
    const tool = before ?? after;
    const [body] = message.trimStart().slice(header.length).split("<|channel|>", 1);
    return (tool ? `to=${tool}<|message|>` : "") + body;
  });
  return kept.filter(Boolean).join("\n");
}
