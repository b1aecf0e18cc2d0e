import type { ObserveOptions } from "../machine.ts";
import { validId } from "./arguments.ts";
import type { CgroupName } from "./cgroup-settings.ts";
import { counted, type Field } from "./stream/message.ts";

/** All that a program inherits. Nothing comes from the server's own environment. */
const BASE_ENVIRONMENT = {
  PATH: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
  HOME: "/root",
  LANG: "C.UTF-8",
};

export const ROOT_LOGIN = { USER: "root", LOGNAME: "root", SHELL: "/bin/bash" };

export type Place = "machine" | "observer";

/** A program, as init/spawn.h takes it. */
export function program(place: Place, cgroup: CgroupName, argv: readonly string[], options: ObserveOptions): Field[] {
  const { uid = 0, gid = uid, cwd = place === "observer" ? "/tmp" : "/", env, files = {} } = options;
  const environment = Object.entries({ ...BASE_ENVIRONMENT, ...env }).map(([name, value]) => `${name}=${value}`);
  const ids = [uid, gid].map(validId);
  return [place, cgroup, ...ids, cwd, ...counted(argv), ...counted(environment), ...Object.entries(files).flat()];
}
