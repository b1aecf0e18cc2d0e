// From an answer as a model or an editor leaves it to the one shape that is scored.
import type { z } from "zod";
import { ANSWER_PATH, type Answer, LiveAnswer, MOST_ITEMS } from "../protocol/diagnosis.ts";
import { GymError, messageOf, parse } from "../protocol/errors.ts";
import { isNoFault } from "../protocol/step.ts";

export const MOST_ANSWER_BYTES = 256 * 1024;

/** An answer, or why there is none, in words for the agent. */
export type Reading = { readonly answer: Answer } | { readonly answer?: undefined; readonly problem: string };

export type AnswerForm = z.ZodType<Answer>;

class Unreadable extends Error {}

/** `given` is an object, JSON text, or the bytes of a file. */
export function readAnswer(given: unknown, form: AnswerForm = LiveAnswer): Reading {
  const isFile = given instanceof Uint8Array;
  try {
    return { answer: answerIn(isFile ? decoded(given) : given, form) };
  } catch (error) {
    if (!(error instanceof Unreadable || error instanceof GymError)) throw error;
    return { problem: `${isFile ? ANSWER_PATH : "The answer"} cannot be used: ${error.message}`.toWellFormed() };
  }
}

function decoded(bytes: Uint8Array): string {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString("hex");
  return new TextDecoder({ fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8").decode(bytes);
}

function answerIn(given: unknown, form: AnswerForm): Answer {
  let value = given;
  // Tool calls quote JSON once more.
  for (let depth = 0; depth < 2 && typeof value === "string"; depth++) value = valueIn(value);
  const fields = fieldsOf(value);
  if (!fields) throw new Unreadable("it must be a JSON object.");
  // One item too many is enough to be refused for it.
  const listed = (name: string): unknown[] => [fields[name] ?? []].flat().slice(0, MOST_ITEMS + 1);
  const causes = listed("causes").map((cause) => {
    const parts = fieldsOf(cause);
    return typeof parts?.kind === "string" ? { ...parts, kind: parts.kind.trim().toLowerCase() } : (parts ?? cause);
  });
  const answer = parse(form, { ...fields, causes, affected: listed("affected"), evidence: listed("evidence") }, "it");
  const stances = [answer.causes.length > 0, answer.no_fault, answer.not_enough_evidence].filter(Boolean).length;
  if (stances !== 1) {
    const choice = '"causes" with a cause in it, "no_fault": true, and "not_enough_evidence": true';
    throw new Unreadable(`it must have exactly one of ${choice}. It has ${stances || "none"}.`);
  }
  return answer;
}

function valueIn(given: string): unknown {
  if (given.length > MOST_ANSWER_BYTES) throw new Unreadable(`it is over the limit of ${MOST_ANSWER_BYTES} bytes.`);
  const text = given.replace(/\r\n?/g, "\n").trim();
  if (text === "") throw new Unreadable("it is empty.");
  if (isNoFault(text)) return { no_fault: true };
  if (/^["']?not[ _-]enough[ _-]evidence\.?["']?$/i.test(text)) return { not_enough_evidence: true };
  try {
    return JSON.parse(/^["{]/.test(text) ? text : unfenced(text));
  } catch (error) {
    throw new Unreadable(error instanceof Unreadable ? error.message : `it is not JSON. ${messageOf(error)}`);
  }
}

function unfenced(text: string): string {
  const [, block, , second] = text.split(/^[ \t]*(?:`{3,}|~{3,})[ \w]*$/m);
  if (second !== undefined) throw new Unreadable("it holds more than one code block.");
  return block ?? text.replace(/^`{1,3}(?:json)?|`{1,3}$/gi, "");
}

/** By names in snake case, and without the nulls. */
function fieldsOf(value: unknown): Record<string, unknown> | undefined {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  const fields = new Map<string, unknown>();
  for (const [given, field] of Object.entries(value)) {
    const name = given
      .trim()
      .replace(/(?<=[a-z])(?=[A-Z])|[ -]/g, "_")
      .toLowerCase();
    if (fields.has(name)) throw new Unreadable(`it has the field ${JSON.stringify(name.slice(0, 80))} twice.`);
    if (field !== null) fields.set(name, field);
  }
  return Object.fromEntries(fields);
}
