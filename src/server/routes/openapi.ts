import type { z } from "zod";
import { HttpError, jsonSchema, SessionId } from "../../protocol/http.ts";
import { METADATA } from "./info.ts";
import type { Route } from "./route.ts";

export function openApi(routes: readonly Route[]): object {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operation(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: METADATA.name, description: METADATA.description, version: METADATA.version },
    paths,
  };
}

function operation({ path, summary, inSession, body, reply, mediaType, answerFailure }: Route): object {
  return {
    operationId: path.slice(1).replaceAll("/", "_"),
    summary,
    parameters: inSession ? [{ name: "X-Session-Id", in: "header", schema: jsonSchema(SessionId) }] : [],
    requestBody: body && { required: !body.safeParse({}).success, content: content(body) },
    responses: {
      200: { description: "The reply", content: content(reply, mediaType) },
      default: answerFailure
        ? undefined
        : { description: "An error. It is never a score", content: content(HttpError) },
    },
  };
}

function content(schema: z.ZodType, mediaType = "application/json"): object {
  return { [mediaType]: { schema: jsonSchema(schema) } };
}
