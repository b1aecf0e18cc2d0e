import { plain } from "../../plain-text.ts";

/** HTML that is ours. Anything else that goes into a page is escaped on the way. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content == null) return "";
  if (typeof content === "object") return content.map(sourceOf).join("");
  return plain(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(parts.map((part, at) => part + sourceOf(contents[at])).join(""));
}

/** For a script element, which only a `<` can end. */
export function jsonMarkup(value: object): Markup {
  return new Markup(JSON.stringify(value).replaceAll("<", "\\u003c"));
}
