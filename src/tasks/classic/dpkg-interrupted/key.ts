import * as kit from "../../kit.ts";
import { packages } from "../../kit.ts";
import type { Facts } from "./facts.ts";
import type { Fault } from "./faults.ts";

export function keyOf(facts: Facts, database: Fault, script: Fault, stall: Fault): kit.Key {
  const { name, app, hook, snapshot, home } = facts;
  const [torn, leftover] = [kit.nth(database.specs, 0), kit.nth(stall.specs, 0)];
  const isLock = leftover.path.endsWith(".busy");
  return {
    causes: [
      {
        component: ["dpkg", "apt"],
        kind: ["package", "data", "setting"],
        where: [torn.path, torn.path.replace(/(updates\/).*/, "$1")],
        signal: kit.lastLine(torn),
        why: "dpkg refuses to go on with this part of its database.",
      },
      scriptFaultOf(facts, kit.nth(script.specs, script.specs.length - 1)),
      {
        component: ["snapshot-settings", "snapshot", "apt", "hook"],
        kind: isLock ? ["lock", "data"] : ["data", "setting"],
        where: leftover.path,
        signal: isLock ? ".busy" : ".serial",
        why: `The hook that apt runs first fails on ${isLock ? "a lock that was left behind" : "its counter, which is empty or behind"}.`,
      },
    ],
    affected: [["apt", "apt-get", "dpkg"], name],
    involved: [
      `${packages.DATABASE}/status`,
      packages.infoPath(app, "postinst"),
      name,
      `${home}/index`,
      hook,
      snapshot,
    ],
  };
}

function scriptFaultOf({ name, app, helper, data, oldHome, config }: Facts, { path }: kit.FileSpec): kit.RootCause {
  const [component, fails] = [[name, "dpkg"], `${name} cannot be configured, since`];
  if (path === data)
    return {
      component,
      kind: ["setting", "data"],
      where: data,
      signal: oldHome,
      why: `${fails} the link to its data leads nowhere.`,
    };
  if (path === config)
    return {
      component,
      kind: ["setting", "data", "package"],
      where: config,
      signal: "<<<<<<< ours",
      why: `${fails} its settings are half merged.`,
    };
  return {
    component: [...component, helper.name],
    kind: "package",
    where: [helper.name, `/opt/${helper.name}/bin/${helper.name}`],
    signal: helper.name,
    shownBy: `cat ${packages.infoPath(app, "postinst")}`,
    why: `${fails} the package ${helper.name}, a dependency of its postinst, is missing.`,
  };
}
