// What programs are written against, each part as a flat list of names.
import { readFileSync } from "node:fs";
import { z } from "zod";
import { ERROR_CODES, WireError } from "../../src/protocol/errors.ts";
import { ReplyFrame, RequestFrame } from "../../src/protocol/frames.ts";
import { ResetRequest } from "../../src/protocol/reset.ts";
import { State } from "../../src/protocol/state.ts";
import { Action, StepResult } from "../../src/protocol/step.ts";
import { EPISODE_ROUTES } from "../../src/server/routes/episodes.ts";
import { INFO_ROUTES } from "../../src/server/routes/info.ts";
import { SPLIT_ROUTES } from "../../src/server/routes/splits.ts";
import { TOOLS } from "../../src/server/sessions/tools.ts";
import { runCli } from "../support/cli.ts";

const ENTRIES = { rootgym: "index", "rootgym/client": "client", "rootgym/kit": "kit" };

/** With the methods of each class, and the members of each namespace. */
export async function exportedValues(): Promise<string[]> {
  const membersOf = (value): string[] => {
    if (value[Symbol.toStringTag] === "Module") return Object.keys(value);
    if (typeof value !== "function" || !String(value).startsWith("class")) return [];
    const own = [value, value.prototype].flatMap((holder) => Object.getOwnPropertyNames(holder));
    return own.filter((name) => !["length", "name", "prototype", "constructor"].includes(name));
  };
  const lists = Object.entries(ENTRIES).map(async ([entry, file]) =>
    Object.entries(await import(`../../src/api/${file}.ts`)).flatMap(([name, value]) =>
      [name, ...membersOf(value).map((member) => `${name}.${member}`)].map((path) => `${entry} ${path}`),
    ),
  );
  return (await Promise.all(lists)).flat();
}

export function pythonExports(): string[] {
  return ["rootgym", "rootgym/trl"].flatMap((folder) => {
    const list = /__all__ = \[(.*?)\]/s.exec(readFileSync(`client/python/${folder}/__init__.py`, "utf8"))?.[1] ?? "";
    return (list.match(/\w+/g) ?? []).map((name) => `${folder.replace("/", ".")} ${name}`);
  });
}

export async function flags(): Promise<string[]> {
  const help = async (command: string) => (await runCli(`${command} --help`.trim(), ".")).stdout;
  const commands = (await help("")).split("Commands:")[1].match(/(?<=^ {2})(?!help)[\w-]+/gm) ?? [];
  const found = [];
  for (const command of commands) {
    const names = (await help(command)).match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm) ?? [];
    found.push(...names.map((name) => `${command} ${name}`));
  }
  return found;
}

/** Each property, and each value of an enum, by its path. */
function fieldsOf(path: string, schema): string[] {
  if (!schema || typeof schema !== "object") return [];
  const alternatives = [...(schema.anyOf ?? []), ...(schema.oneOf ?? []), ...(schema.allOf ?? []), schema.items];
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, part]) => [
      `${path}.${name}`,
      ...fieldsOf(`${path}.${name}`, part),
    ]),
    ...(schema.enum ?? []).map((value: string) => `${path}=${value}`),
    ...alternatives.flatMap((part) => fieldsOf(path, part)),
  ];
}

export function wireFields(): string[] {
  const shapes = { ResetRequest, Action, StepResult, State, RequestFrame, ReplyFrame, WireError };
  const ofRoutes = [...EPISODE_ROUTES, ...INFO_ROUTES, ...SPLIT_ROUTES].flatMap(({ method, path, body, reply }) => [
    [`${method} ${path} body`, body],
    [`${method} ${path} reply`, reply],
  ]);
  const distinct = ofRoutes.filter(([, shape]) => shape && !Object.values(shapes).includes(shape));
  return [
    ...[...Object.entries(shapes), ...distinct].flatMap(([name, shape]) =>
      fieldsOf(name, z.toJSONSchema(shape, { io: "input", unrepresentable: "any" })),
    ),
    ...TOOLS.flatMap(({ name, inputSchema }) => fieldsOf(`tool ${name}`, inputSchema)),
    ...Object.entries(ERROR_CODES).map(([code, { status }]) => `error ${code} ${status}`),
  ];
}
