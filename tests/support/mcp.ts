import { type CallToolResult, Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";

/** The official client, connected for one test. A modern one speaks the revision of July 2026, which has no sessions. */
export async function mcpClient(url: string, era: "legacy" | "modern" = "legacy") {
  const options = era === "modern" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
  const client = new Client({ name: "test", version: "1" }, options);
  const transport = new StreamableHTTPClientTransport(new URL(url));
  onTestFinished(() => client.close());
  await client.connect(transport);
  return { client, transport };
}

export const textOf = (result?: CallToolResult): string =>
  (result?.content ?? []).map((part) => (part.type === "text" ? part.text : "")).join("\n");
