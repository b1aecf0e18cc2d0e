import { ANSWER_PATH, FAULT_KINDS, MOST_ITEMS } from "../../protocol/fault-kinds.ts";
import { button, field, fill, h, select } from "../dom.ts";
import { Draft } from "../memory.ts";
import { confirm } from "../parts.ts";

type Fields = Record<string, string>;

interface Written {
  readonly ticket: string;
  readonly causes: Fields[];
  readonly rest: Fields;
}

export interface Asked {
  /** Tells one incident's draft from another's. */
  readonly ticket: string;
  readonly isRecorded: boolean;
  readonly hosts: readonly string[];
}

const RECORDED_KINDS = {
  release: "a commit with a bug went live",
  setting: "a setting or a flag was changed",
  data: "an import changed a table",
  dependency: "a partner began to answer differently",
  outage: "a service, a store or a partner was down",
  flood: "too much traffic came in",
};
const TIME = "2025-03-04 14:05";

const isFilled = (fields: Fields): boolean => Object.values(fields).some((value) => value.trim() !== "");
const listOf = (text = "", separator: RegExp): string[] => text.split(separator).flatMap((item) => item.trim() || []);

/** A diagnosis, field by field. The server reads it as it reads an agent's, and so says what is wrong with it. */
export class AnswerForm {
  readonly element: HTMLElement;
  readonly #draft = new Draft<Written>("answer");
  readonly #written: Written;
  readonly #causes = h("div", "causes-asked");
  readonly #more = button("Add a cause", () => this.#change(() => this.#written.causes.push({})));

  constructor(private readonly asked: Asked) {
    const kept = this.#draft.read();
    this.#written = kept?.ticket === asked.ticket ? kept : { ticket: asked.ticket, causes: [{}], rest: {} };
    const { rest } = this.#written;
    this.element = h(
      "section",
      { class: "answer", "aria-label": "Your diagnosis" },
      h("h2", "label", "Your diagnosis"),
      this.#causes,
      this.#more,
      field("Services that suffer", this.#bound(h("input"), rest, "affected"), "With commas between them."),
      field(
        "Evidence",
        this.#bound(h("textarea", { rows: 3 }), rest, "evidence"),
        "What you saw, quoted. One on each line.",
      ),
      field("Explanation", this.#bound(h("textarea", { rows: 3 }), rest, "explanation")),
      h("p", "soft", "If you leave all this empty, ", h("code", {}, ANSWER_PATH), " is handed in."),
    );
    this.#change(() => {});
  }

  /** As JSON, or nothing if no field is filled. */
  get answer(): string | undefined {
    const { causes, rest } = this.#written;
    if (![...causes, rest].some(isFilled)) return undefined;
    const given = (cause: Fields) =>
      Object.entries(cause).flatMap(([name, text]) => (text.trim() ? [[name, text.trim()]] : []));
    return JSON.stringify({
      causes: causes.filter(isFilled).map((cause) => Object.fromEntries(given(cause))),
      affected: listOf(rest.affected, /,/),
      evidence: listOf(rest.evidence, /\n/),
      explanation: rest.explanation ?? "",
    });
  }

  /** The first field that a cause needs and lacks. */
  get gap(): HTMLInputElement | HTMLSelectElement | undefined {
    const sets = [...this.#causes.children].filter((_, at) => isFilled(this.#written.causes[at] ?? {}));
    return sets
      .flatMap((set) => [...set.querySelectorAll<HTMLInputElement | HTMLSelectElement>("[required]")])
      .find(({ value }) => value === "");
  }

  forget(): void {
    this.#draft.write(undefined);
  }

  #change(edit: () => unknown): void {
    edit();
    const { causes } = this.#written;
    this.#draft.write(this.#written);
    this.#more.hidden = causes.length >= MOST_ITEMS;
    fill(
      this.#causes,
      causes.map((cause, at) => this.#cause(cause, at)),
    );
  }

  #cause(cause: Fields, at: number): HTMLElement {
    const { isRecorded, hosts } = this.asked;
    const text = (name: string, required: boolean, placeholder?: string) =>
      this.#bound(h("input", { required, placeholder, autocapitalize: "off", spellcheck: "false" }), cause, name);
    const choice = (name: string, options: readonly (readonly [string, string])[]) =>
      this.#bound(
        Object.assign(select({ "": "Choose", ...Object.fromEntries(options) }), { required: true }),
        cause,
        name,
      );
    const kinds = Object.entries(isRecorded ? RECORDED_KINDS : FAULT_KINDS);
    // What is written in one cannot be had back.
    const remove = button(
      "Remove",
      () => (isFilled(cause) ? confirm("Remove this cause?", "What you wrote in it is lost.", "Remove", drop) : drop()),
      "link",
    );
    const drop = (): void => this.#change(() => this.#written.causes.splice(at, 1));
    return h(
      "fieldset",
      {},
      h("legend", {}, `Cause ${at + 1} `, this.#written.causes.length > 1 && remove),
      hosts.length > 1 &&
        field(
          "Host",
          choice(
            "host",
            hosts.map((host) => [host, host]),
          ),
        ),
      field(
        "Component",
        text("component", true, isRecorded ? "The service, as the records name it" : "The service or program"),
      ),
      field(
        "Kind",
        choice(
          "kind",
          kinds.map(([kind, meaning]) => [kind, `${kind}: ${meaning}`]),
        ),
      ),
      isRecorded
        ? [
            field("Commit or change", text("where", false, "Its id"), "For a release, a setting or an import."),
            field("Start, in UTC", text("start", true, TIME)),
            field("End, in UTC", text("end", false, "Empty if it goes on")),
          ]
        : field("Where", text("where", true, "The file's full path, or the setting")),
    );
  }

  #bound<Control extends HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>(
    control: Control,
    fields: Fields,
    name: string,
  ): Control {
    control.value = fields[name] ?? "";
    control.addEventListener("input", () => {
      fields[name] = control.value;
      this.#draft.write(this.#written);
    });
    return control;
  }
}
