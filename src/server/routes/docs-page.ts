import type { z } from "zod";
import { ERROR_CODES } from "../../protocol/errors.ts";
import { jsonSchema } from "../../protocol/http.ts";
import type { TaskInfo } from "../../protocol/task-info.ts";
import { METADATA } from "./info.ts";
import type { Route } from "./route.ts";

type Schema = z.core.JSONSchema.JSONSchema;

/** The page needs nothing but its own style sheet, and the browser is told to load nothing else. */
export const DOCS_POLICY = "default-src 'none'; style-src 'unsafe-inline'";

const STYLE = `
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
  h2 { margin-top: 2.5rem; }
  table { width: 100%; border-collapse: collapse; margin: 1rem 0; font-size: 0.9rem; }
  th, td { padding: 0.3rem 0.6rem; text-align: left; vertical-align: top; border-bottom: 1px solid #8884; }
  td:first-child, pre { font-family: ui-monospace, monospace; }
  pre { padding: 0.8rem; overflow-x: auto; background: #8882; }`;

const SOCKET_FRAMES = `{"type":"reset","data":{"seed":7}}
{"type":"step","data":{"command":"sv status /etc/service/*"}}
{"type":"state"}
{"type":"step","data":{"command":"submit"}}
{"type":"close"}`;

export function docsPage(routes: readonly Route[], tasks: readonly TaskInfo[]): string {
  const errorRows = Object.entries(ERROR_CODES).map(([code, { status, retryable }]) => [code, status, retryable]);
  const taskRows = tasks.map(({ id, aliases, difficulty, title }) => [id, aliases.join(", "), difficulty, title]);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(METADATA.name)} API</title>
<style>${STYLE}</style>
<h1>${escaped(METADATA.name)}</h1>
<p>${escaped(METADATA.description)}. Also as <a href="openapi.json">OpenAPI</a>.</p>
<h2>WebSocket /ws</h2>
<p>One episode per connection, and one reply per request, in order. The fields are those of the HTTP routes.</p>
<pre>${escaped(SOCKET_FRAMES)}</pre>
${routes.map(section).join("\n")}
<h2>Errors</h2>
${table(["Code", "HTTP status", "Retryable"], errorRows)}
<h2>Tasks</h2>
${table(["Task", "Aliases", "Difficulty", "Complaint"], taskRows)}
</html>`;
}

function section({ method, path, summary, inSession, body, reply }: Route): string {
  return `<h2>${escaped(`${method} ${path}`)}</h2>
<p>${escaped(summary)}.${inSession ? " An <code>X-Session-Id</code> header selects a private episode." : ""}</p>
${body ? table(["Request field", "Type", "Meaning"], fieldRows(jsonSchema(body))) : ""}
${table(["Reply field", "Type", "Meaning"], fieldRows(jsonSchema(reply)))}`;
}

function fieldRows(schema: Schema, prefix = ""): string[][] {
  if (schema.items) return fieldRows(schema.items as Schema, prefix.replace(/\.?$/, "[]."));
  return Object.entries((schema.properties ?? {}) as Record<string, Schema>).flatMap(([name, field]) => [
    [`${prefix}${name}${schema.required?.includes(name) ? "" : "?"}`, typeName(field), field.description ?? ""],
    ...fieldRows(field, `${prefix}${name}.`),
  ]);
}

function typeName(schema: Schema): string {
  if (schema.anyOf) return schema.anyOf.map(typeName).join(" | ");
  const values = schema.const === undefined ? schema.enum : [schema.const];
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  return [schema.type ?? "any"].flat().join(" | ");
}

function table(headings: string[], rows: unknown[][]): string {
  const row = (tag: string, cells: unknown[]) =>
    `<tr>${cells.map((cell) => `<${tag}>${escaped(String(cell))}</${tag}>`).join("")}</tr>`;
  return `<table>${row("th", headings)}${rows.map((cells) => row("td", cells)).join("")}</table>`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
