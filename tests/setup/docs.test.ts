import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const PAGES = ["README.md", ...readdirSync("docs", { recursive: true }).map((name) => join("docs", String(name)))];

const proseOf = (path: string): string => readFileSync(path, "utf8").replace(/^```.*?^```/gms, "");

/** As GitHub makes them. */
const anchorsOf = (path: string): string[] =>
  [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads to a file, and to a heading in it", () => {
  const links = PAGES.filter((page) => page.endsWith(".md")).flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(
    links.filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))),
  ).toEqual([]);
});
