import { readDotenv } from "./dotenv.ts";

/** Every variable that is read. .env.example describes them. */
export const VARIABLE_NAMES = [
  "MODEL_NAME",
  "API_BASE_URL",
  "API_KEY",
  "HF_TOKEN",
  "OPENAI_BASE_URL",
  "OPENAI_API_KEY",
  "TEMPERATURE",
  "MAX_TOKENS",
  "REASONING_EFFORT",
  "EXTRA_BODY",
  "TASK_NAME",
  "MAX_STEPS",
  "JUDGE_BASE_URL",
  "JUDGE_API_KEY",
] as const;

export type VariableName = (typeof VARIABLE_NAMES)[number];

export interface Variable {
  readonly name: VariableName;
  readonly value: string;
}

export interface Range {
  readonly least: number;
  readonly most: number;
  readonly whole: boolean;
}

type Layer = ReadonlyMap<string, string | undefined>;

/** The environment, over a .env file. Nothing is copied into `process.env`, so no child process inherits a key. */
export class Variables {
  readonly #layers: readonly Layer[];

  /** Earlier layers win. */
  constructor(...layers: Layer[]) {
    this.#layers = layers;
  }

  /** Reads `dotenv`, or else the .env of the current directory if there is one. */
  static load(dotenv?: string, environment: NodeJS.ProcessEnv = process.env): Variables {
    const file = readDotenv(dotenv ?? ".env", VARIABLE_NAMES, dotenv !== undefined);
    return new Variables(new Map(VARIABLE_NAMES.map((name) => [name, environment[name]])), file);
  }

  /** The first of `names` that is set, in the first layer that sets any. */
  first(...names: VariableName[]): Variable | undefined {
    return this.#layers.flatMap((layer) => setIn(layer, names))[0];
  }

  /** Those of `names` that are set, starting with any written in the same place as `anchor`. */
  beside(anchor: string, names: VariableName[]): Variable[] {
    const home = this.#layers.find((layer) => layer.get(anchor)?.trim());
    const neighbours = home ? setIn(home, names).map(({ name }) => name) : [];
    return [...new Set([...neighbours, ...names])].flatMap((name) => this.first(name) ?? []);
  }

  text(name: VariableName): string | undefined {
    return this.first(name)?.value;
  }

  number(name: VariableName, range: Range): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const number = numberIn(range, text);
    if (number === undefined) throw new Error(`${name} is ${JSON.stringify(text)}. ${expectation(range)}`);
    return number;
  }
}

/** A blank value counts as unset. */
function setIn(layer: Layer, names: VariableName[]): Variable[] {
  return names.map((name) => ({ name, value: layer.get(name)?.trim() ?? "" })).filter(({ value }) => value !== "");
}

export function numberIn({ least, most, whole }: Range, text: string): number | undefined {
  const wellFormed = (whole ? /^\d+$/ : /^(\d+\.?\d*|\.\d+)$/).test(text);
  return wellFormed && Number(text) >= least && Number(text) <= most ? Number(text) : undefined;
}

export function expectation({ least, most, whole }: Range): string {
  return `Expected a ${whole ? "whole number" : "number, with a point for decimals,"} from ${least} to ${most}.`;
}
