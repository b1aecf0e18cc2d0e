import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { missingPackages, type Packages } from "./tools.ts";

/** What a build takes of the host, beyond what all do. */
export interface Needs {
  /** It runs image/build.sh. */
  readonly installsDebian?: boolean;
  readonly writesDisk?: boolean;
}

const FOR_ALL = { gcc: "gcc", mmdebstrap: "mmdebstrap", "libc6-dev": "/usr/include/stdio.h" };
const TRIAL_TIMEOUT_MS = 60_000;

/** What the host lacks for such a build, in words that follow "needs". Undefined if nothing. */
export function lackFor({ installsDebian, writesDisk }: Needs): string | undefined {
  const isRoot = process.geteuid?.() === 0;
  // The choice that image/build.sh makes.
  const mode = !installsDebian || isRoot ? undefined : isBookworm() ? "fakechroot" : "unshare";
  const packages: Packages = {
    ...FOR_ALL,
    ...(writesDisk && { e2fsprogs: "mke2fs", ...(!isRoot && { fakeroot: "fakeroot" }) }),
    ...(mode === "fakechroot" && { fakeroot: "fakeroot", fakechroot: "fakechroot" }),
    ...(mode === "unshare" && { uidmap: "newuidmap" }),
  };
  const missing = missingPackages(packages);
  if (missing.length > 0) return `apt-get install ${missing.join(" ")}`;
  return mode === "unshare" ? lackOfNamespace() : undefined;
}

function isBookworm(): boolean {
  const path = "/etc/os-release";
  return existsSync(path) && /^VERSION_CODENAME="?bookworm"?$/m.test(readFileSync(path, "utf8"));
}

/** Tried with mmdebstrap itself, since AppArmor may allow one program a namespace and not another. */
function lackOfNamespace(): string | undefined {
  const trial = spawnSync("mmdebstrap", ["--unshare-helper", "true"], { encoding: "utf8", timeout: TRIAL_TIMEOUT_MS });
  if (trial.status === 0) return undefined;
  const said = (trial.error?.message ?? trial.stderr)
    .trim()
    .replace(/^[EWI]: /gm, "")
    .replaceAll("\n", "; ");
  return (
    `a user namespace, which mmdebstrap could not make (${said}). The system must allow them, and /etc/subuid and ` +
    "/etc/subgid must give this user 65,536 ids, as `usermod --add-subuids` and `--add-subgids` do. " +
    "Or run `rootgym build` elsewhere, and give its folder as --cache-dir"
  );
}
