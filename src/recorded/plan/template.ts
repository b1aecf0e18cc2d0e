// A file of the shop, with the places that commits rewrite. The first column of a line says what it is:
//
//   @ topic: symptoms; flag NAME   a place begins. Its bugs may need a flag, or `with TOPIC` another place's risky form
//   =                              a sound form
//   ~                              a risky form, which is harmless by itself
//   ! and ?                        a bug, and a bug that only test worlds have
//   +                              a further line of the form
//
// `{{name}}` is a blank, and `$name` a variable that commits rename.
import { SYMPTOMS, type Symptom } from "../ticket.ts";

export interface Place {
  readonly topic: string;
  /** All that a bug here can do to a shopper, which follows from where the place's result goes. */
  readonly symptoms: readonly Symptom[];
  readonly flag?: string;
  readonly partner?: string;
  readonly forms: Record<Mark, string[]>;
}

type Mark = "=" | "~" | "!" | "?";

export type Template = readonly (string | Place)[];

export const SYNONYMS: Readonly<Record<string, readonly string[]>> = {
  item: ["item", "product", "article"],
  line: ["line", "entry", "position"],
  row: ["row", "record", "stored"],
  reply: ["reply", "answer", "response"],
  amount: ["amount", "cents", "due"],
  found: ["found", "matches", "hits"],
};

export function templateOf(text: string): Template {
  const parts: (string | Place)[] = [];
  let forms: string[] = [];
  for (const line of text.split("\n")) {
    const [mark = "", code, place] = [line[0], ` ${line.slice(1)}`, parts.at(-1)];
    if (mark === "@") parts.push(placeOf(line));
    else if (typeof place !== "object" || !/[=~!?+]/.test(mark)) parts.push(line);
    else if (mark === "+") forms.push(`${forms.pop()}\n${code}`);
    else {
      forms = place.forms[mark as Mark];
      forms.push(code);
    }
  }
  return parts;
}

function placeOf(header: string): Place {
  const [, topic, words, flag, partner] = /^@ ([^:]+)(?:: ([\w ]+))?(?:; flag (\w+)|; with (.+))?$/.exec(header) ?? [];
  const symptoms = words?.split(" ") ?? [];
  if (!topic || symptoms.some((symptom) => !(symptom in SYMPTOMS))) throw new Error(`"${header}" begins no place.`);
  return { topic, symptoms: symptoms as Symptom[], flag, partner, forms: { "=": [], "~": [], "!": [], "?": [] } };
}
