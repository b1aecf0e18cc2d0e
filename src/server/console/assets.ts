import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import type { FastifyReply, FastifyRequest } from "fastify";
import { built } from "./built.ts";

const MEDIA_TYPES: Partial<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

/** A file of the built console. It is read when it is first asked for. */
class Asset {
  #content: { readonly plain: Buffer; readonly zipped: Buffer; readonly tag: string } | undefined;

  constructor(
    private readonly path: string,
    private readonly mediaType: string,
  ) {}

  send({ headers }: FastifyRequest, reply: FastifyReply): FastifyReply {
    this.#content ??= prepare(readFileSync(this.path));
    const { plain, zipped, tag } = this.#content;
    reply.headers({ "cache-control": "no-cache", etag: tag, vary: "Origin, Accept-Encoding" });
    if (headers["if-none-match"] === tag) return reply.code(304).send();
    if (!/\bgzip\b(?!;\s*q=0(?!\.))/.test(headers["accept-encoding"] ?? ""))
      return reply.type(this.mediaType).send(plain);
    return reply.type(this.mediaType).header("content-encoding", "gzip").send(zipped);
  }
}

function prepare(plain: Buffer) {
  return { plain, zipped: gzipSync(plain), tag: `W/"${createHash("sha256").update(plain).digest("base64url")}"` };
}

/** By file name. No request ever names a path. */
export function consoleAssets(): ReadonlyMap<string, Asset> {
  const folder = built("web");
  return new Map(
    readdirSync(folder).flatMap((name) => {
      const mediaType = MEDIA_TYPES[extname(name)];
      return mediaType ? [[name, new Asset(join(folder, name), mediaType)] as const] : [];
    }),
  );
}
