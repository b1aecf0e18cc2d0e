import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { DEFAULT_SETTINGS, type ModelSettings } from "../../src/inference/settings.ts";

export interface SentMessage {
  readonly role: string;
  readonly content: string;
  readonly tool_call_id?: string;
  readonly tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

export interface Received {
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: { messages: SentMessage[]; tools?: { function: { name: string } }[] } & Record<string, unknown>;
}

/** Answers one request. */
export type Answer = (response: ServerResponse, request: Received) => unknown;

export interface ScriptedEndpoint {
  readonly url: string;
  readonly requests: Received[];
  readonly settings: ModelSettings;
}

/** An OpenAI-compatible server on loopback, for the length of a test. It gives its answers in order, and repeats the last. */
export async function startEndpoint(...script: Answer[]): Promise<ScriptedEndpoint> {
  const requests: Received[] = [];
  const server = createServer(async (request, response) => {
    const received = {
      url: request.url ?? "",
      headers: request.headers,
      body: (await json(request)) as Received["body"],
    };
    const answer = script[requests.length] ?? script.at(-1);
    requests.push(received);
    await answer?.(response, received);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { url, requests, settings: { ...DEFAULT_SETTINGS, model: "scripted", baseUrl: url } };
}

/** A body that is a string is sent as it is. */
export function responds(status: number, body: unknown, headers: Record<string, string> = {}): Answer {
  return (response) => {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  };
}

/** An error in OpenAI's shape. */
export function refuses(status: number, error: Record<string, unknown>, headers?: Record<string, string>): Answer {
  return responds(status, { error: { message: "Refused.", ...error } }, headers);
}

export function completes(message: Record<string, unknown>, finish_reason = "stop"): Answer {
  return responds(200, {
    id: "reply",
    object: "chat.completion",
    created: 0,
    model: "scripted",
    choices: [{ index: 0, message: { role: "assistant", ...message }, finish_reason }],
    usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
  });
}

export function says(content: string): Answer {
  return completes({ content });
}

/** Answers with a command in a code block. */
export function writes(command: string): Answer {
  return says(`\`\`\`\`bash\n${command}\n\`\`\`\``);
}

/** Answers with a tool call for each command. */
export function calls(...commands: string[]): Answer {
  return (response, request) => {
    const tool_calls = commands.map((command, at) => ({
      id: `call_${request.body.messages.length}_${at}`,
      type: "function",
      function:
        command === "submit"
          ? { name: "submit", arguments: "{}" }
          : { name: "bash", arguments: JSON.stringify({ command }) },
    }));
    return completes({ content: null, tool_calls }, "tool_calls")(response, request);
  };
}

/** A loopback URL that nothing listens on. */
export async function deadUrl(): Promise<string> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}
