// The JSON files here say what has been released. They only grow: see docs/development.md.
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { TASKS } from "../../src/tasks/catalogue/built-in.ts";
import { splitNamed } from "../../src/tasks/catalogue/split.ts";
import { SPLITS } from "../../src/tasks/catalogue/splits.ts";
import { useGym } from "../support/server.ts";
import { digestOfRows, digestsOf } from "./digests.ts";
import incidents from "./incidents.json";
import surface from "./surface.json";
import { exportedValues, flags, pythonExports, wireFields } from "./surface.ts";

const serve = useGym();

describe("incidents", () => {
  test.each(TASKS.all.map((task) => [`${task.info.id} v${task.info.version}`, task]))(
    "%s gives those that are pinned for it",
    (name, task) => expect(digestsOf(task)).toEqual(incidents.tasks[name]),
  );

  test("no task is gone", () => {
    const ids = TASKS.all.map(({ info }) => info.id);
    expect(Object.keys(incidents.tasks).filter((name) => !ids.includes(name.split(" ")[0]))).toEqual([]);
  });

  test.each(incidents.splits)("the first $rows rows of $name stay", ({ name, rows, digest }) => {
    expect(digestOfRows(splitNamed(SPLITS, name), rows)).toBe(digest);
  });
});

describe("nothing that was released is gone", () => {
  test.each(Object.entries({ exportedValues, pythonExports, flags, wireFields }))("%s", async (part, list) => {
    const present = new Set(await list());
    expect(surface[part].length).toBeGreaterThan(0);
    expect(surface[part].filter((name) => !present.has(name))).toEqual([]);
  });

  test("exportedTypes", () => {
    const folder = `node_modules/.released-${process.pid}`;
    mkdirSync(folder);
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const lines = surface.exportedTypes.map((line, at) => {
      const [file, name] = line.split(" ");
      return `import type { ${name} as Type${at} } from "../../dist/api/${file}.js";`;
    });
    writeFileSync(`${folder}/types.mts`, lines.join("\n"));
    const flags = ["--ignoreConfig", "--noEmit", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
    const tsc = spawnSync("node", ["node_modules/typescript/bin/tsc", ...flags, `${folder}/types.mts`]);
    expect([String(tsc.stdout), tsc.status]).toEqual(["", 0]);
  });

  test("routes", async () => {
    const { url } = await serve();
    const answersOf = async (route: string) => {
      const [method, path] = route.split(" ");
      const response = await fetch(url + path, { method, redirect: "manual" });
      await response.body?.cancel();
      return [404, 405].includes(response.status) ? [route] : [];
    };
    expect(await answersOf("GET /never-released")).toHaveLength(1);
    expect((await Promise.all(surface.routes.map(answersOf))).flat()).toEqual([]);
  });
});
