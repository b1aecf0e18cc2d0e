import type { Answer, Diagnosis, FaultKind } from "../../protocol/diagnosis.ts";
import { quote } from "../../sandbox/shell/script.ts";

/** One value, or several that are all right. The verdict shows the first. */
export type AnyOf<T extends string = string> = T | readonly T[];

export const all = <T extends string>(given: AnyOf<T> = []): readonly T[] =>
  typeof given === "string" ? [given] : given;

const first = <T extends string>(given: AnyOf<T>): T => all(given)[0] as T;

/** One thing that is wrong with a machine. */
export interface RootCause {
  /** Where an incident has several machines: the one that an answer must name. */
  readonly host?: AnyOf;
  readonly component: AnyOf;
  readonly kind: AnyOf<FaultKind>;
  /** Paths, and names of settings or objects. A path that ends in a slash takes in all below it. */
  readonly where: AnyOf;
  /** Short text that the machine shows to whoever finds it. */
  readonly signal: string;
  /** A harmless command that prints the signal. Unless given, the first `where` is listed and printed. */
  readonly shownBy?: string;
  /** For a place that could be guessed: the faulty value, which the answer must then mention too. */
  readonly detail?: AnyOf;
  /** What is wrong there, in a sentence. */
  readonly why: string;
}

/** The truth about one incident. With no causes, nothing is wrong. */
export interface Key {
  readonly causes: readonly RootCause[];
  /** The services that suffer. */
  readonly affected: readonly AnyOf[];
  /** Places that have a part in it and are no cause, such as the disk that fills. To name one is free. */
  readonly involved?: readonly string[];
}

/** As the verdict shows it. */
export function published({ causes, affected }: Key): Diagnosis["key"] {
  return {
    causes: causes.map((one) => ({
      ...(one.host && { host: first(one.host) }),
      component: first(one.component),
      kind: first(one.kind),
      where: first(one.where),
    })),
    affected: affected.map(first),
    signals: causes.map(({ signal }) => signal),
    explanation: causes.map(({ why }) => why).join(" ") || "Nothing was wrong with the machine.",
  };
}

export function rightAnswer(key: Key): Answer {
  const { signals, ...told } = published(key);
  return { ...told, evidence: signals, not_enough_evidence: false, no_fault: key.causes.length === 0 };
}

/** Steps that show every signal, whatever root's shell has been taught. */
export function surveyOf({ causes }: Key, hostname?: string): string[] {
  const show = (path: string): string => {
    const word = /^[\w./-]+$/.test(path) ? path : quote(path);
    return `ls -ld ${word}; [ ! -f ${word} ] || cat ${word}`;
  };
  const steps = causes.map(({ host, shownBy, where }) => {
    const step = `/usr/bin/env -i HOME=/root PATH=/usr/sbin:/usr/bin /bin/bash -c ${quote(shownBy ?? show(first(where)))}`;
    return host && first(host) !== hostname ? `ssh ${first(host)} ${quote(step)}` : step;
  });
  return [...new Set(steps)];
}
