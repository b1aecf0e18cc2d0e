export type Value = string | number | null;

/** A query or a part of one. Text can get into it only from the source, and all else is a parameter. */
export class Sql {
  constructor(
    readonly text: string,
    readonly values: readonly Value[] = [],
  ) {}
}

export function sql(texts: TemplateStringsArray, ...parts: (Value | Sql)[]): Sql {
  const pieces = parts.map((part) => (part instanceof Sql ? part : new Sql("?", [part])));
  const text = texts.map((text, at) => text + (pieces[at]?.text ?? "")).join("");
  return new Sql(
    text,
    pieces.flatMap(({ values }) => values),
  );
}

/** Those of the conditions that are there. */
export function allOf(...conditions: unknown[]): Sql {
  const present = conditions.filter((condition) => condition instanceof Sql);
  return present.reduce((all, condition) => sql`${all} AND (${condition})`, sql`1`);
}

/** Without regard to case, and with no character that is special. */
export const holds = (column: Sql, text: string): Sql =>
  sql`${column} LIKE ${`%${text.replace(/[\\%_]/g, "\\$&")}%`} ESCAPE '\\'`;
