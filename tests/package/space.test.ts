import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guestSize } from "../../src/sandbox/backends/vm.ts";
import { CHECKOUT, freshClone } from "../support/export.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { INCIDENT, ServeProcess } from "../support/server.ts";
import { run } from "./programs.ts";

const exportSpace = (args: string[], cwd: string, checkout = CHECKOUT) =>
  run(["npm", "--prefix", checkout, "run", "space", "--", ...args], cwd);

async function space(checkout = CHECKOUT) {
  const scratch = scratchDirectory();
  await exportSpace(["space"], scratch, checkout);
  const folder = join(scratch, "space");
  return { folder, read: (name: string) => readFileSync(join(folder, name), "utf8") };
}

test("the folder has Docker's front matter, and all that its Dockerfile copies", async () => {
  const { folder, read } = await space();
  const frontMatter = /^---\n(.*?)\n---\n/s.exec(read("README.md"))?.[1]?.split("\n");
  const port = /^EXPOSE (\d+)$/m.exec(read("Dockerfile"))?.[1];
  expect(frontMatter).toEqual(expect.arrayContaining(["sdk: docker", `app_port: ${port}`, "  - openenv"]));
  const copied = [...read("Dockerfile").matchAll(/^COPY (?!--from)(.+) \S+$/gm)].flatMap(([, list = ""]) =>
    list.split(" "),
  );
  expect(copied).toContain("src");
  expect(readdirSync(folder)).toEqual(expect.arrayContaining(copied));
});

test("no secret of the checkout is copied", async () => {
  const clone = freshClone(scratchDirectory());
  for (const name of [".env", "src/.env", "notes.txt"]) writeFileSync(join(clone, name), "HF_TOKEN=secret");
  const { folder } = await space(clone);
  expect(readdirSync(folder, { recursive: true }).join("\n")).not.toMatch(/\.env$|notes\.txt|^\.git$/m);
});

test("its sources compile, and its command serves the public from a vm, telling visitors apart behind proxies", async () => {
  const { folder, read } = await space();
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"));
  await run(["node", "scripts/prepare.mjs"], folder);
  const [name, ...flags]: string[] = JSON.parse(read("Dockerfile").replaceAll("\\\n", "").split("\nCMD ").at(-1) ?? "");
  expect(name).toBe("serve");
  const server = new ServeProcess([...flags, "--host", "127.0.0.1"], {}, join(folder, "dist/cli/main.js"));
  const { url } = await server.listening();
  expect(server.stdout).toMatch(/public.*vm sandbox/s);
  const episodes = Number(/up to (\d+) episodes/.exec(server.stdout)?.[1]);
  expect(episodes).toBeLessThanOrEqual(guestSize({ vmCpus: 2, vmMemory: 4096 }, false).capacity);
  expect(await (await fetch(url)).text()).toContain('src="web/main.js"');
  expect(await (await fetch(`${url}/web/info`)).json()).toMatchObject({ spoilers: true, isPublic: true });

  const from = (visitor: string) => ({ "x-forwarded-for": `${visitor}, 10.1.2.3`, "content-type": "application/json" });
  await fetch(`${url}/reset`, { method: "POST", headers: from("203.0.113.1"), body: JSON.stringify(INCIDENT) });
  const stateOf = async (visitor: string) => (await fetch(`${url}/state`, { headers: from(visitor) })).json();
  expect(await stateOf("203.0.113.1")).toMatchObject({ task_name: INCIDENT.task });
  expect(await stateOf("203.0.113.2")).toMatchObject({ task_name: null });
});

test.each([
  [[], /Usage: npm run space/],
  [["one", "two"], /Usage: npm run space/],
  [["mine"], /mine is not empty/],
  [["mine/README.md"], /README.md is not a directory/],
  [["mine/README.md/below"], /Cannot write the Space: ENOTDIR/],
])("%j is refused, and nothing is touched", async (args, complaint) => {
  const scratch = scratchDirectory();
  mkdirSync(join(scratch, "mine"));
  writeFileSync(join(scratch, "mine/README.md"), "my own");
  await expect(exportSpace(args, scratch)).rejects.toThrow(complaint);
  expect(readdirSync(scratch, { recursive: true })).toEqual(["mine", "mine/README.md"]);
  expect(readFileSync(join(scratch, "mine/README.md"), "utf8")).toBe("my own");
});

test("a directory among the sources is refused", async () => {
  const clone = freshClone(scratchDirectory());
  await expect(exportSpace(["src/space"], clone, clone)).rejects.toThrow(/inside src/);
  expect(existsSync(join(clone, "src/space"))).toBe(false);
});
