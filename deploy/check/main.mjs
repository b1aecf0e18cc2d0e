// Builds the Dockerfile and the Space with no Docker engine, and runs them as users will. Needs root; takes minutes.
// Given a directory, it keeps the layers there for the next run. Otherwise it keeps nothing.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fail, ROOT } from "../../scripts/commands.mjs";
import { FOR_MACHINES, installSystemPackages } from "../../scripts/system-packages.mjs";
import { Buildah } from "./buildah.mjs";
import { Container } from "./runc.mjs";

/** @typedef {import("./buildah.mjs").Image} Image */

/** How long OpenEnv's launcher waits for /health, and for a container to stop. */
const START_S = 30;
const STOP_S = 10;
const SIGTERM_STATUS = 143;

/**
 * @param {string} what
 * @param {Image} image
 * @param {import("./runc.mjs").RunOptions} options
 * @param {(container: Container) => Promise<string>} check gives its measurements
 */
async function withContainer(what, image, options, check) {
  const container = new Container(image, options, scratch);
  try {
    console.log(`ok      ${what}: ${await check(container)}`);
  } catch (error) {
    console.log(`FAILED  ${what}, at a load average of ${loadavg()[0]}: ${error}\n${container.log}`);
    process.exitCode = 1;
  } finally {
    await container.kill("KILL");
  }
}

/**
 * Waits for a condition, and gives the seconds that it took.
 * @param {number} limitS
 * @param {string} what
 * @param {() => boolean} holds
 */
async function secondsUntil(limitS, what, holds) {
  const start = performance.now();
  const elapsed = () => (performance.now() - start) / 1000;
  while (!holds()) {
    assert(elapsed() < limitS, `not ${what} after ${limitS} s`);
    await sleep(250);
  }
  return `${what} in ${elapsed().toFixed(1)} s`;
}

/**
 * @param {Container} container
 * @param {number} status
 */
async function stop(container, status) {
  const exited = container.kill("TERM");
  const stopped = await secondsUntil(STOP_S, "stopped", () => !container.isRunning);
  assert.equal(await exited, status);
  return stopped;
}

/**
 * The image's own command becomes healthy, says `terms` at start-up, scores a repair 1 and stops cleanly.
 * @param {Image} image
 * @param {RegExp} terms
 */
function serves({ config }, terms) {
  return async (/** @type {Container} */ container) => {
    const healthy = await secondsUntil(START_S, "healthy", () => {
      assert(container.isRunning, "the container has exited");
      // Each health check starts Node, which would take cores from the guest's boot.
      return container.log.includes("is serving") && container.exec(...config.Healthcheck.Test.slice(1)).status === 0;
    });
    assert.match(container.log, terms);
    const oracle = ["ssh-strictmodes", "--seed=7", "--agent=oracle", "--json", "--url=http://127.0.0.1:8000"];
    const { stdout, stderr } = container.exec("rootgym", "run-task", ...oracle);
    assert.equal(JSON.parse(stdout).score, 1, stdout + stderr);
    return `${healthy}, an episode solved, ${await stop(container, 0)}`;
  };
}

/** @param {Container} container */
async function stopsWhileStarting(container) {
  const hasGuest = () => container.exec("sh", "-c", "grep -q ^qemu /proc/[0-9]*/comm").status === 0;
  await secondsUntil(START_S, "booting", hasGuest);
  return stop(container, SIGTERM_STATUS);
}

const [kept, ...extra] = process.argv.slice(2);
if (kept?.startsWith("-") || extra.length > 0) fail("Usage: npm run check-container [-- <directory for layers>]");
if (process.geteuid?.() !== 0) fail("Checking the container needs root.");
installSystemPackages({ ...FOR_MACHINES, buildah: "/usr/bin/buildah", runc: "/usr/sbin/runc" });

const scratch = mkdtempSync(join(tmpdir(), "rootgym-container-"));
const layers = kept ? resolve(process.env.INIT_CWD ?? ".", kept) : join(scratch, "layers");
mkdirSync(layers, { recursive: true });
const buildah = new Buildah(layers);
try {
  buildah.makeBase();
  buildah.assertUnprivileged();
  const image = buildah.build(ROOT, "rootgym");
  execFileSync(process.execPath, [join(ROOT, "deploy/space/export.mjs"), join(scratch, "space")]);
  const space = buildah.build(join(scratch, "space"), "space");

  await withContainer("any uid, no capabilities", image, { uid: 4711 }, serves(image, /vm sandbox/));
  await withContainer("read-only root", image, { uid: 65_532, readOnly: true }, serves(image, /vm sandbox/));
  await withContainer("root, no capabilities", image, { uid: 0 }, serves(image, /vm sandbox/));
  await withContainer("privileged root", image, { uid: 0, privileged: true }, serves(image, /native sandbox/));
  await withContainer("the Space", space, {}, serves(space, /public.*vm sandbox/s));
  await withContainer("SIGTERM during start-up", image, {}, stopsWhileStarting);
} catch (error) {
  console.log(`FAILED  the build: ${error}`);
  process.exitCode = 1;
} finally {
  buildah.unmount();
  rmSync(scratch, { recursive: true });
}
