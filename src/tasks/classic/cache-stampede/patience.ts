// A query of 3 s is too slow to try, and a shorter one would race the host. So nginx's timers are read.

import { posix } from "node:path";
import * as kit from "../../kit.ts";
import { demand, readMany } from "../../kit.ts";

const SLOW_QUERY_MS = 3000;
/** nginx's default for each is long enough. */
const TIMERS = ["proxy_cache_lock_timeout", "proxy_cache_lock_age", "proxy_read_timeout"];
const UNIT_MS: Partial<Record<string, number>> = { ms: 1, s: 1000, "": 1000 };

const [MOST_INCLUDES, MOST_CHARACTERS, MOST_DEPTH] = [100, 256 << 10, 16];
const TOO_MUCH = "nginx's settings are too long to check.";
/** A comment, a quoted word, a mark or a plain word. None can fail once it has begun. */
const TOKEN = /#[^\n]*|"[^"]*"?|'[^']*'?|[;{}]|(?:\$\{\w{1,64}\}|[^\s;{}])+/g;

interface Block {
  readonly title: string;
  readonly parent?: Block;
  readonly depth: number;
  readonly directives: Map<string, string>;
}

/** Every block of the configuration, with its includes in place. */
async function blocksOf(look: kit.Look, main: string): Promise<Block[]> {
  const blocks: Block[] = [];
  let [includes, characters] = [0, 0];
  const include = async (pattern: string, into: Block): Promise<void> => {
    demand(++includes <= MOST_INCLUDES, TOO_MUCH);
    const paths = await expand(look, posix.resolve(posix.dirname(main), pattern));
    for (const { text } of await readMany(look, "nginx's settings", paths)) {
      characters += text.length;
      demand(characters <= MOST_CHARACTERS, TOO_MUCH);
      let [block, words]: [Block, string[]] = [into, []];
      for (const [token] of text.matchAll(TOKEN)) {
        if (token.startsWith("#")) continue;
        if (!/^[;{}]$/.test(token)) {
          words.push(token.replace(/^["']|["']$/g, ""));
          continue;
        }
        const [name = "", value = ""] = words;
        if (token === "{") {
          block = { title: words.join(" "), parent: block, depth: block.depth + 1, directives: new Map() };
          demand(block.depth <= MOST_DEPTH, TOO_MUCH);
          blocks.push(block);
        } else if (token === "}") block = block.parent ?? block;
        else if (name === "include") await include(value, block);
        else block.directives.set(name, words.slice(1).join(" "));
        words = [];
      }
    }
  };
  await include(main, { title: "", depth: 0, directives: new Map() });
  return blocks;
}

async function expand({ files }: kit.Look, pattern: string): Promise<string[]> {
  if (pattern.includes("\0")) return [];
  const { dir, base } = posix.parse(pattern);
  const [prefix = "", suffix] = base.split("*", 2);
  if (suffix === undefined) return [pattern];
  const isMatch = (name: string) => !name.startsWith(".") && name.startsWith(prefix) && name.endsWith(suffix);
  return ((await files.list(dir)) ?? []).filter(isMatch).map((name) => posix.join(dir, name));
}

const inherited = (block: Block | undefined, name: string): string | undefined =>
  block && (block.directives.get(name) ?? inherited(block.parent, name));

/** A time in minutes or more, or one that cannot be read, is not. */
function isShort(time = ""): boolean {
  const [, seconds = "0", count, unit = ""] = /^(?:(\d{1,9})s ?)?(\d{1,9})(ms|s)?$/.exec(time) ?? [];
  return Number(seconds) * 1000 + Number(count) * (UNIT_MS[unit] ?? 1) < SLOW_QUERY_MS;
}

export async function demandPatience(look: kit.Look, nginx: number): Promise<void> {
  const main = / -c (\/\S+)/.exec((await kit.argumentsOf(look, nginx)).join(" "))?.[1] ?? "/etc/nginx/nginx.conf";
  const caching = (await blocksOf(look, main)).filter(
    (block) => block.directives.has("proxy_pass") && (inherited(block, "proxy_cache") ?? "off") !== "off",
  );
  const isHasty = (block: Block) => TIMERS.some((timer) => isShort(inherited(block, timer)));
  // Where no location names the products, any one may be theirs.
  const named = caching.filter(({ title }) => title.includes("product"));
  const givesUp = named.length > 0 ? named.some(isHasty) : caching.length > 0 && caching.every(isHasty);
  demand(!givesUp, "nginx stops waiting before a slow query has ended.");
}
