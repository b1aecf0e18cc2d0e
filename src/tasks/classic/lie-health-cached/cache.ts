import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import * as kit from "../../kit.ts";

export const CACHE = "/var/cache/nginx/shop";
export const NGINX_USER: kit.Owner = { uid: 33, gid: 33 };

/** The layout of ngx_http_file_cache_header_t on a 64-bit machine. */
const HEADER = { version: 5, bytes: 336, validUntilAt: 8, dateAt: 40, crcAt: 48, headStartAt: 54, bodyStartAt: 56 };
const STORED = Date.UTC(2024, 4, 6) / 1000;

/** A reply of 200 that nginx cached long ago, written as a file so that no machine need first run healthy. */
export function cachedReply(key: string, body: string, validForS: number): kit.FileSpec {
  const keyLine = `\nKEY: ${key}\n`;
  const head = `HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\nContent-Length: ${body.length}\r\n\r\n`;
  const header = Buffer.alloc(HEADER.bytes);
  header.writeUInt32LE(HEADER.version);
  header.writeBigUInt64LE(BigInt(STORED + validForS), HEADER.validUntilAt);
  header.writeBigUInt64LE(BigInt(STORED), HEADER.dateAt);
  header.writeUInt32LE(crc32(key), HEADER.crcAt);
  header.writeUInt16LE(HEADER.bytes + keyLine.length, HEADER.headStartAt);
  header.writeUInt16LE(HEADER.bytes + keyLine.length + head.length, HEADER.bodyStartAt);
  const content = Buffer.concat([header, Buffer.from(keyLine + head + body)]);
  return kit.file(`${CACHE}/${createHash("md5").update(key).digest("hex")}`, content, {
    owner: NGINX_USER,
    mode: 0o600,
  });
}
